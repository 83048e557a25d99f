"""Which of a function's locals only its own rewritten code can see."""

import ast
import functools
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tensorops._rewriter.traversal import children, walk

COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_DEFINITIONS = ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_PAUSES = ast.Await, ast.Yield, ast.YieldFrom
_READING_THE_FRAME = {"eval", "exec", "breakpoint", "locals"}
_READING_ANY_FRAME = {"set_trace", "_getframe", "currentframe", "embed", "interact"}
_REACHING_ANY_GLOBAL = {
    *_READING_THE_FRAME, *_READING_ANY_FRAME, "globals", "vars", "__globals__", "f_globals",
    "__main__", "modules", "import_module", "__import__",
}  # fmt: skip
# By package, the functions that look up the names in a text among their caller's locals.
_EVALUATORS = {
    "numexpr": {"evaluate", "re_evaluate", "validate"},
    "pandas": {"eval", "query"},
    "numpy": {"bmat"},
    "patsy": {"dmatrix", "dmatrices"},
    "statsmodels": {"from_formula"},
}
_READING_STRINGS = set().union(*_EVALUATORS.values()) - {"validate"}  # too common a name
_READING_THE_STACK = {"print_stack", "extract_stack", "format_stack", "walk_stack"}
_UNKNOWN = object()
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


def names_in(*nodes: ast.AST) -> set[str]:
    """Whether they are read or written."""
    return {each.id for each in walk(*nodes) if isinstance(each, ast.Name)}


def names_bound_in(*nodes: ast.AST) -> set[str]:
    """Those that they bind or delete in their own scope."""
    found: set[str] = set()
    pending = list(nodes)
    while pending:
        match node := pending.pop():
            case ast.Name(name, ast.Store() | ast.Del()):
                found.add(name)
            case ast.alias(name, other):
                found.add(other or name.partition(".")[0])
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case ast.Lambda():
                pending.append(node.args)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found.add(name)
                pending += [each for each in children(node) if not isinstance(each, ast.stmt)]
            case (
                ast.ExceptHandler(_, str(name))
                | ast.MatchAs(_, str(name))
                | ast.MatchStar(str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                found.add(name)
                pending += children(node)
            case _:
                pending += children(node)
    return found


def is_pattern_of_names(target: ast.expr) -> bool:
    """Whether assigning to it only unpacks, into as many names as it shows."""
    if isinstance(target, ast.Tuple | ast.List):
        return all(map(is_pattern_of_names, target.elts))
    return isinstance(target, ast.Name)


def can_rewrite(node: ast.expr) -> bool:
    """For a comprehension: whether all of it runs at once, and keeps its variables to itself."""
    for each in walk(node):
        if isinstance(each, (*_DEFINITIONS, *_PAUSES, ast.NamedExpr, ast.SetComp)):
            return False
        if isinstance(each, ast.GeneratorExp) and each is not node:
            return False
        match each:
            case (
                ast.DictComp(value=None)
                | ast.ListComp(ast.Starred())
                | ast.GeneratorExp(ast.Starred())
            ):
                return False  # it unpacks its items, as Python 3.15 can
        if isinstance(each, ast.comprehension) and (
            each.is_async or not is_pattern_of_names(each.target)
        ):
            return False
    return True


def frame_reader(body: Iterable[ast.stmt], code: CodeType) -> str | None:
    """The name of something in it that may look at any local."""
    if {*_READING_THE_FRAME, *_READING_ANY_FRAME, "vars", "dir"}.isdisjoint(code.co_names):
        return None
    return _frame_reader_among(walk(*body))


def _frame_reader_among(nodes: Iterable[ast.AST]) -> str | None:
    for node in nodes:
        match node:
            case ast.Name(name) if name in _READING_THE_FRAME or name in _READING_ANY_FRAME:
                return name
            case ast.Attribute(_, name) if name in _READING_ANY_FRAME:
                return name
            case ast.Call(ast.Name("vars" | "dir" as name), []):
                return name
    return None


def looks_at_the_stack(nodes: list[ast.AST]) -> str | None:
    """The name of something among them that needs this very frame, or those of its callers."""
    for node in nodes:
        match node:
            case ast.keyword("stacklevel" | "stack_info" as name) | ast.Name(
                "super" | "__class__" as name
            ):
                return name
            case ast.Name(name) | ast.Attribute(_, name) if name in _READING_THE_STACK:
                return name
    return _frame_reader_among(nodes)


def _meaning(node: ast.AST, known: Mapping[str, object]) -> Any:
    """What a name or a dotted name stands for, as far as can be told without running code."""
    if isinstance(node, ast.Name):
        return known.get(node.id, _UNKNOWN)
    if isinstance(node, ast.Attribute):
        owner = _meaning(node.value, known)
        if type(owner) is ModuleType:
            return vars(owner).get(node.attr, _UNKNOWN)
        if issubclass(type(owner), type):
            return inspect.getattr_static(owner, node.attr, _UNKNOWN)
    return _UNKNOWN


def _may_be_evaluator(node: ast.Name | ast.Attribute, known: Mapping[str, object]) -> bool:
    value = _meaning(node, known)
    while type(value) in (functools.partial, MethodType):
        value = value.__func__ if type(value) is MethodType else value.func
    if type(value) in (FunctionType, BuiltinFunctionType):
        return value.__name__ in _EVALUATORS.get(str(value.__module__).partition(".")[0], ())
    return (node.id if isinstance(node, ast.Name) else node.attr) in _READING_STRINGS


def evaluates_unseen_text(
    body: list[ast.stmt], code: CodeType, known: Mapping[str, object]
) -> bool:
    """Whether it may hand numexpr or the like a text from elsewhere, which can name any local.

    `known` has what its global and free names stand for.
    """
    if _READING_STRINGS.isdisjoint((*code.co_names, *code.co_varnames, *code.co_freevars)) and (
        not any(package in sys.modules for package in _EVALUATORS.keys() - {"numpy"})
    ):
        return False
    harmless: set[ast.AST] = set()
    for node in walk(*body):
        match node:
            case ast.Call(ast.Attribute(_, "eval") as function, [], []):  # a model's, not pandas's
                harmless.add(function)
            case ast.Call(
                ast.Name(name) | ast.Attribute(_, name) as function,
                [ast.Constant() | ast.List() | ast.Tuple(), *_],
            ) if name in _READING_STRINGS:
                harmless.add(function)  # `own_locals` sees a text that is written out
            case ast.BinOp(left, _, right):
                harmless |= {left, right}
            case ast.Attribute(value) | ast.Subscript(value):
                harmless.add(value)
            case ast.alias(name, str()) if name in _READING_STRINGS:
                return True
        if (
            isinstance(node, ast.Name | ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and node not in harmless
            and _may_be_evaluator(node, known)
        ):
            return True
    return False


def _variables(body: list[ast.stmt], code: CodeType) -> set[str]:
    """Its parameters, and the locals that it assigns to.

    From Python 3.12 on, the code also lists its comprehensions' variables, whose names may mean
    a global or a free variable everywhere else.
    """
    variadic = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    found = set(
        code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + variadic.bit_count()]
    )
    declared: set[str] = set()
    pending: list[ast.AST] = list(body)
    while pending:
        match node := pending.pop():
            case ast.Name(name, ast.Store()):
                found.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                declared.update(names)
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case _ if not isinstance(node, _DEFINITIONS):
                pending += children(node)
    listed = {*code.co_varnames, *code.co_cellvars}  # in which private names are mangled
    return {name for name in found - declared if name in listed or name.startswith("@")}


def own_locals(body: list[ast.stmt], code: CodeType, is_users: bool) -> set[str]:
    """Only these may hold a pending value."""
    own, cells = _variables(body, code), set(code.co_cellvars)
    pending: list[ast.AST] = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.GeneratorExp) or (
            isinstance(node, COMPREHENSIONS) and not can_rewrite(node)
        ):
            first, *others = node.generators
            inner = [each for each in children(node) if each is not first]
            own -= names_in(*inner, first.target, *first.ifs, *others)
            pending.append(first.iter)
        elif isinstance(node, _DEFINITIONS) or type(node).__name__ == "TypeAlias":
            own -= cells & (names_in(node) | _declared_nonlocal(node))
        elif isinstance(node, ast.pattern):
            own -= names_in(node)
        else:
            pending += children(node)
    if is_users or not _READING_STRINGS.isdisjoint((*code.co_names, *code.co_freevars)):
        own -= {name for text in _formulas(body) for name in _IDENTIFIER.findall(text)}
    return own


def private_globals(script: CodeType) -> set[str]:
    """Those that no function names, so that no thread or handler of the script's can read them."""
    private, codes = set(script.co_names), [script]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        if not _REACHING_ANY_GLOBAL.isdisjoint(code.co_names):
            return set()
        if code is not script and code.co_qualname not in ("<listcomp>", "<dictcomp>"):
            private.difference_update(code.co_names)
    return private


def _declared_nonlocal(node: ast.AST) -> set[str]:
    return {name for each in walk(node) if isinstance(each, ast.Nonlocal) for name in each.names}


def _formulas(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The strings that other code may evaluate in this frame, as numexpr and pandas do."""
    for node in nodes:
        match node:
            case ast.Name():
                pass
            case ast.Constant(str(text)):
                yield text
            case ast.Expr(ast.Constant()):
                pass
            case ast.Subscript(value, ast.Constant()):
                yield from _formulas([value])
            case ast.Dict(_, values):
                yield from _formulas(values)
            case ast.Call(ast.Name("print"), args):
                yield from _formulas(each for each in args if isinstance(each, ast.Call))
            case ast.Compare(left, _, others):
                yield from _formulas(each for each in (left, *others) if isinstance(each, ast.Call))
            case ast.Raise():
                pass
            case _:
                yield from _formulas(children(node))
