"""Find a function's syntax tree. It is trusted only if it compiles to the code that is running."""

import ast
import contextlib
import copy
import functools
import linecache
import symtable
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from tensorops._rewriter.compiler import as_ordinary, bare, compiled, matches, unwarned
from tensorops._rewriter.traversal import walk


class Source(NamedTuple):
    """A function's tree, and the running code's inner code objects by those that it compiles to."""

    parameters: ast.arguments
    body: list[ast.stmt]
    originals: dict[CodeType, CodeType]
    imported: frozenset[str] = frozenset()


def source_of(code: CodeType, names: dict[str, Any]) -> Source | None:
    """`names` are the function's globals."""
    lines = _lines_of(code, names)
    for node in _candidates(code, lines) if lines else ():
        body = node.body
        if isinstance(body, ast.expr):
            body = [ast.copy_location(ast.Return(body), body)]
        elif "@pytest_ar" in code.co_names:
            body = _as_pytest_has_it(body, lines, code.co_filename)
        for imported in _guesses_at_imports(code, names, lines):
            originals: dict[CodeType, CodeType] = {}
            with contextlib.suppress(SyntaxError):
                if isinstance(node, ast.Lambda):
                    candidate = _compiled_lambda(code, node, imported)
                else:
                    candidate = compiled(code, node.args, body, imported)
                if matches(candidate, code, originals):
                    return Source(node.args, body, originals, imported)
    return None


def _lines_of(code: CodeType, names: dict[str, Any]) -> list[str]:
    typed = getattr(linecache, "_getlines_from_code", None)  # at the prompt, from Python 3.13 on
    lines = linecache.getlines(code.co_filename, names) or (typed(code) if typed else [])
    if not lines and code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        command = sys.orig_argv[len(sys.orig_argv) - len(sys.argv)]
        return command.splitlines(keepends=True)
    return lines


def _compiled_lambda(code: CodeType, node: ast.Lambda, imported: frozenset[str]) -> CodeType:
    """A function with the same body would have its returns in other places."""
    nothing = ast.arguments([], [], None, [], [], None, [])
    made = ast.copy_location(ast.Lambda(bare(node.args), node.body), node)
    body: list[ast.stmt] = [ast.copy_location(ast.Return(made), node)]
    outer = compiled(as_ordinary(code), nothing, body, imported)
    found = next(each for each in outer.co_consts if isinstance(each, CodeType))
    return found.replace(co_qualname=code.co_qualname)


def _candidates(code: CodeType, lines: list[str]) -> Iterator[Any]:
    """The definitions that start on its line."""
    first = code.co_firstlineno
    module = None if code.co_name == "<lambda>" else _parsed(_own_lines(code, lines))
    if module is not None and module.body:
        top = module.body[0]
        nodes: Any = top.body[:1] if isinstance(top, ast.If) else [top]
    else:
        nodes = _definitions(_Lines(lines)).get(first, ())
    for node in nodes:
        is_function = isinstance(node, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef)
        name = getattr(node, "name", "<lambda>")
        if is_function and _first_line(node) == first and name == code.co_name:
            yield node


def _own_lines(code: CodeType, lines: list[str]) -> str:
    """Just its text, at its line and column. Parsing a large module would take far longer."""
    first = code.co_firstlineno
    end = max((line or 0 for _, line, _, _ in code.co_positions()), default=first)
    if first > len(lines):
        return ""
    indent = len(lines[first - 1]) - len(lines[first - 1].lstrip())
    while end < len(lines) and (
        lines[end][: indent + 1].isspace() or lines[end].lstrip().startswith(("#", ")", "]", "}"))
    ):
        end += 1
    start = "\n" * (first - 2) + "if 1:\n" if indent else "\n" * (first - 1)
    return start + "".join(lines[first - 1 : end])


def _parsed(text: str) -> ast.Module | None:
    try:
        module: ast.Module = unwarned(ast.parse, text)
        return module
    except (SyntaxError, ValueError):
        return None


def _first_line(node: Any) -> int:
    return min(int(each.lineno) for each in [node, *getattr(node, "decorator_list", ())])


class _Lines:
    """A key for a file's lines, which takes no time to compare however many they are."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def __hash__(self) -> int:
        return id(self.lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Lines) and other.lines is self.lines


@functools.lru_cache(maxsize=2)
def _definitions(file: _Lines) -> dict[int, list[ast.AST]]:
    """By their first lines."""
    module = _parsed("".join(file.lines))
    found: dict[int, list[ast.AST]] = {}
    for node in walk(module) if module else ():
        if isinstance(node, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef):
            found.setdefault(_first_line(node), []).append(node)
    return found


def _guesses_at_imports(
    code: CodeType, names: dict[str, Any], lines: list[str]
) -> Iterator[frozenset[str]]:
    """Which of its names the module imports. The last answer is exact, but slow to find."""
    used = _names_in(code)
    modules = frozenset(name for name in used if isinstance(names.get(name), ModuleType))
    yield modules
    if modules:
        yield frozenset()
    exact = _imported_names("".join(lines)) & used
    if exact and exact != modules:
        yield exact


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    found = {*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_cellvars}
    return {name for name in found.union(*inner) if name.isidentifier()}


@functools.lru_cache(maxsize=8)
def _imported_names(text: str) -> frozenset[str]:
    try:
        symbols = unwarned(symtable.symtable, text, "exec").get_symbols()
    except (SyntaxError, ValueError):
        return frozenset()
    return frozenset(symbol.get_name() for symbol in symbols if symbol.is_imported())


def _as_pytest_has_it(body: list[ast.stmt], lines: list[str], path: str) -> list[ast.stmt]:
    """pytest compiles a test module with its ``assert`` statements rewritten."""
    module = ast.parse("def f(): pass")
    function: Any = module.body[0]
    function.body = copy.deepcopy(body)
    with warnings.catch_warnings(action="ignore"):
        sys.modules["_pytest.assertion.rewrite"].rewrite_asserts(
            module, "".join(lines).encode(), path
        )
    return list(function.body)
