"""Find a program as Python would, and run it fused from its first work with NumPy on.

Until then nothing is imported that Python has not loaded already. So the program can set NumPy's
thread limits, can have modules named as standard ones are, and pays nothing without NumPy.
"""

import __future__

import _ast
import contextlib
import gc
import importlib.machinery
import os
import runpy
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_FUTURE_FLAGS = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag
_DEFINITIONS = _ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef, _ast.Lambda
_IMPORTS = _ast.Import, _ast.ImportFrom
_WITHOUT_IMPORTS = _ast.expr, _ast.Assign, _ast.Expr
_WORK = _ast.Call, _ast.For, _ast.While, _ast.comprehension, _ast.BinOp, _ast.AugAssign


class NotFound(Exception):
    """There is no such program. The arguments are the message and the exit code."""


def _set_first_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _is_importable(path: str) -> bool:
    """As a folder or a zip file is."""
    for hook in sys.path_hooks:
        with contextlib.suppress(ImportError):
            return hook(path) is not None
    return False


def _describe(names: "dict[str, Any]", file: str, cached: "str | None", loader: "Any") -> None:
    names.update(__file__=file, __cached__=cached, __loader__=loader)
    if sys.version_info >= (3, 15):
        del names["__cached__"]


def find_script(path: str, names: "dict[str, Any]") -> "tuple[Any, str]":
    """Its source or else its code, and its file name. `names` and ``sys.path`` become Python's."""
    if path == "-":
        _set_first_path("")
        names["__file__"] = "<stdin>"
        return sys.stdin.buffer.read(), "<stdin>"
    # Python tidies the path only on Windows.
    path = os.path.abspath(path) if os.name == "nt" else os.path.join(os.getcwd(), path)
    if _is_importable(path):
        sys.path[: not sys.flags.safe_path] = [path]
        program = sys.modules.pop("__main__")
        try:
            return find_module("__main__", names)
        finally:
            sys.modules["__main__"] = program
    try:
        with open(path, "rb") as file:
            source: Any = file.read()
    except OSError as error:
        raise NotFound(error, 2) from None
    _set_first_path(os.path.dirname(os.path.realpath(path)))
    loader: Any = importlib.machinery.SourceFileLoader("__main__", path)
    if path.endswith(".pyc"):
        loader = importlib.machinery.SourcelessFileLoader("__main__", path)
        source = loader.get_code("__main__")
    _describe(names, path, None, loader)
    return source, path


def find_module(name: str, names: "dict[str, Any]") -> "tuple[Any, str]":
    """As `find_script`."""
    finder: Any = runpy  # which has no public way to find a module without running it
    try:
        _, spec, code = finder._get_module_details(name, finder._Error)
    except finder._Error as error:
        raise NotFound(error, 1) from None
    _describe(names, spec.origin, spec.cached, spec.loader)
    names.update(__package__=spec.parent, __spec__=spec)
    source = spec.loader.get_source(spec.name)
    return code if source is None else source, spec.origin


def _nodes(tree: "Any", skipping: "Any") -> "Iterator[Any]":
    """It does not look inside those kinds."""
    found = [tree]
    for node in found:
        yield node
        for name in () if isinstance(node, skipping) else node._fields:
            child = getattr(node, name, None)
            children = child if type(child) is list else [child]
            found += [each for each in children if isinstance(each, _ast.AST)]


def _may_work(statement: "Any") -> bool:
    return any(isinstance(node, _WORK) for node in _nodes(statement, _DEFINITIONS))


def _sets_environment(code: types.CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return not {"environ", "putenv"}.isdisjoint(code.co_names) or any(map(_sets_environment, inner))


def _wants_numpy_unseen(tree: "Any", code: types.CodeType) -> bool:
    """Whether a call may import NumPy, in a program that does nothing to set it up first."""
    packages = set()
    for node in _nodes(tree, _WITHOUT_IMPORTS):
        if isinstance(node, _ast.Import):
            packages |= {each.name.partition(".")[0] for each in node.names}
        elif isinstance(node, _ast.ImportFrom):
            packages.add((node.module or "").partition(".")[0])
    return not packages <= sys.stdlib_module_names and not _sets_environment(code)


def _naming_imports(tree: "Any") -> "list[Any]":
    """A statement that does nothing. Python compiles calls on imported names in its own way."""
    nodes = _nodes(tree, _DEFINITIONS + _WITHOUT_IMPORTS)
    imports = (node for node in nodes if isinstance(node, _ast.alias))
    names = {(node.asname or node.name).partition(".")[0] for node in imports} - {"*"}
    text = f"if 0: import {', '.join(sorted(names))}" if names else ""
    module: Any = compile(text, "", "exec", _ast.PyCF_ONLY_AST, True)
    return list(module.body)


@contextlib.contextmanager
def standard_modules() -> "Iterator[bool]":
    """For our own imports. It gives whether the program has modules with standard names."""
    first = sys.path[: not sys.flags.safe_path]
    try:
        files = os.listdir(first[0] or ".") if first else []
    except OSError:
        files = []
    taken = {name.removesuffix(".py") for name in files} & sys.stdlib_module_names
    taken -= {name for name in taken & sys.modules.keys() if not _is_inside(name, first[0])}

    def set_aside() -> "dict[str, Any]":
        names = [name for name in sys.modules if name.partition(".")[0] in taken]
        return {name: sys.modules.pop(name) for name in names}

    theirs = set_aside()
    sys.path[: len(first)] = [] if taken else first
    try:
        yield bool(taken)
    finally:
        sys.path[:0] = first if taken else []
        set_aside()
        sys.modules.update(theirs)


def _is_inside(name: str, folder: str) -> bool:
    path = getattr(sys.modules[name], "__file__", None) or ""
    return path.startswith(os.path.join(os.path.abspath(folder), name))


def _run_fused(module: "Any", whole: "Any", flags: int, names: "Any", profiles: bool) -> None:
    with standard_modules() as are_shadowed:
        from tensorops._core import keep_freed_memory
        from tensorops._fusing import cold, profiler, programs

        if are_shadowed:
            cold.compiler()
    keep_freed_memory()
    with profiler.profile() if profiles else contextlib.nullcontext() as report:
        try:
            with programs.fusing():
                exec(programs.compiled_module(module, whole, flags), names)
        finally:
            if report is not None:
                print(report, file=sys.stderr)


def run(source: "Any", path: str, names: "dict[str, Any]", profiles: bool) -> None:
    """Statements run as they are, one at a time, until one may have work for NumPy."""
    if isinstance(source, types.CodeType):
        return exec(source, names)
    whole = compile(source, path, "exec", dont_inherit=True)
    flags = whole.co_flags & _FUTURE_FLAGS
    collects = gc.isenabled()
    gc.disable()  # a large tree would set it off again and again
    with _quietly():
        tree: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST, True)
    if collects:
        gc.enable()
    is_eager, naming = profiles or _wants_numpy_unseen(tree, whole), _naming_imports(tree)
    imports = [n for n, each in enumerate(tree.body) if isinstance(each, _IMPORTS)]
    last_import = max(imports, default=-1)
    for index, statement in enumerate(tree.body):
        # Only the first statement may be a docstring.
        is_text = index and isinstance(getattr(statement, "value", None), _ast.Constant)
        start = [_ast.Pass(lineno=statement.lineno, col_offset=0)] if is_text else []
        if ("numpy" in sys.modules or (is_eager and index > last_import)) and _may_work(statement):
            rest = _ast.Module(tree.body[index:] + naming, [])
            return _run_fused(rest, whole, flags, names, profiles)
        module = _ast.Module([*start, statement, *naming], [])
        with _quietly():
            code = compile(module, path, "exec", flags, True)
        exec(code, names)
    return _run_fused(_ast.Module([], []), whole, flags, names, True) if profiles else None


@contextlib.contextmanager
def _quietly() -> "Iterator[None]":
    """Python has given its warnings of the source already."""
    filters = (sys.modules.get("warnings") or sys.modules["_warnings"]).filters
    filters.insert(0, ("ignore", None, Warning, None, 0))
    try:
        yield
    finally:
        del filters[0]
