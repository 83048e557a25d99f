"""Compile one function's tree in the surroundings that its running code had."""

import __future__

import ast
import contextlib
import inspect
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import Any, TypeVar

Result = TypeVar("Result")

HELPERS = "@fuse"  # the free variable of rewritten code, under a name that no user can spell
# Inner code that holds some of the function's own expressions.
_PARTS = "<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>", "<generic parameters of "
_FUTURE_FLAGS = __future__.annotations.compiler_flag
_NAME = "@function"  # its own name would become a local of the function around it
_NOWHERE = "<fuse>"


@contextlib.contextmanager
def ignoring_warnings(module: str = "") -> Iterator[None]:
    """Those of modules whose names start so.

    catch_warnings would make Python repeat its earlier warnings, and undo other threads' filters.
    """
    ignoring = "ignore", None, Warning, re.compile(module), 0
    filters: Any = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    filters.insert(0, ignoring)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(ignoring)


def unwarned(read: Callable[..., Result], source: Any, *args: Any) -> Result:
    """``read(source, filename, *args)``, for source that Python has warned of already."""
    with ignoring_warnings(_NOWHERE):
        return read(source, _NOWHERE, *args)


def compiled_again(module: ast.Module, path: str, flags: int = 0) -> CodeType:
    """With no warning, and no ``__future__`` feature but those of the flags."""
    code: Any = unwarned(compile, module, "exec", flags, True)
    return _in_file(code, path)


def _in_file(code: CodeType, path: str) -> CodeType:
    constants = [_in_file(c, path) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_filename=path, co_consts=tuple(constants))


def class_of(code: CodeType) -> str | None:
    """The name of the innermost class around it, which mangles its private names."""
    parts = code.co_qualname.split(".")
    outer = [name for name, after in itertools.pairwise(parts) if after != "<locals>"]
    return next((name for name in reversed(outer) if name.isidentifier()), None)


def mangled(name: str, owner: str | None) -> str:
    """As it is spelt inside the class of that name."""
    owner = (owner or "").lstrip("_")
    is_private = owner and name.startswith("__") and not name.endswith("__")
    return f"_{owner}{name}" if is_private else name


def compiled(
    code: CodeType,
    parameters: ast.arguments,
    body: list[ast.stmt],
    imported: Iterable[str] = (),
    free: Iterable[str] | None = None,
) -> CodeType:
    """The code for that body, with the same free variables unless others are given.

    Python compiles calls on `imported` names in a way of their own.
    """
    owner = class_of(code)
    lines = [f"import {name}" for name in imported]
    lines += [f"def outer({', '.join(code.co_freevars if free is None else free)}):"]
    lines += [f" class {'_' * 9}{owner}:"] if owner else []  # mangling ignores those underscores
    lines += ["  async def f(): pass" if _is_async(code) else "  def f(): pass"]
    module = ast.parse("\n".join(lines))
    path: list[ast.FunctionDef] = [module.body[-1]]  # type: ignore[list-item]
    while not isinstance(path[-1].body[0], ast.Pass):
        path.append(path[-1].body[0])  # type: ignore[arg-type]
    outer, function = path[0], path[-1]
    outer.args.args.append(ast.copy_location(ast.arg(HELPERS), outer))
    function.name, function.args, function.body = _NAME, bare(parameters), body
    function.lineno = function.end_lineno = code.co_firstlineno
    found = compiled_again(module, code.co_filename, code.co_flags & _FUTURE_FLAGS)
    for _ in path:
        found = next(c for c in found.co_consts if isinstance(c, CodeType))
    return found.replace(co_name=code.co_name, co_qualname=code.co_qualname, co_flags=code.co_flags)


def as_ordinary(code: CodeType) -> CodeType:
    """For `compiled` to make a function in its place with other parameters, and no ``yield``."""
    pauses = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    special = pauses | inspect.CO_ITERABLE_COROUTINE | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    return code.replace(co_flags=code.co_flags & ~special)


def _is_async(code: CodeType) -> bool:
    return bool(code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR))


def bare(parameters: ast.arguments) -> ast.arguments:
    """Without defaults and annotations, which were evaluated when the function was made."""

    def name_only(parameter: ast.arg) -> ast.arg:
        return ast.copy_location(ast.arg(parameter.arg), parameter)

    return ast.arguments(
        posonlyargs=list(map(name_only, parameters.posonlyargs)),
        args=list(map(name_only, parameters.args)),
        vararg=parameters.vararg and name_only(parameters.vararg),
        kwonlyargs=list(map(name_only, parameters.kwonlyargs)),
        kw_defaults=[None] * len(parameters.kwonlyargs),
        kwarg=parameters.kwarg and name_only(parameters.kwarg),
        defaults=[],
    )


def with_originals(code: CodeType, originals: dict[CodeType, CodeType]) -> CodeType:
    """With the running code's inner functions and classes, whose qualified names are right."""
    constants = [
        originals.get(constant) or with_originals(constant, originals)
        if isinstance(constant, CodeType)
        else constant
        for constant in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants))


def matches(candidate: CodeType, code: CodeType, originals: dict[CodeType, CodeType]) -> bool:
    """Whether it is the running code. This pairs their inner code objects in `originals`."""
    if len(candidate.co_consts) != len(code.co_consts):
        return False
    constants = []
    for ours, theirs in zip(candidate.co_consts, code.co_consts, strict=True):
        if isinstance(ours, CodeType) and isinstance(theirs, CodeType):
            # The others are never rewritten along with the function, so they need not be the same.
            is_part = theirs.co_name.startswith(_PARTS)
            if is_part and not matches(ours, theirs, originals):
                return False
            if ours.co_freevars != theirs.co_freevars:
                return False
            originals[ours], ours = theirs, theirs
        constants.append(ours)
    return candidate.replace(co_consts=tuple(constants), co_flags=code.co_flags) == code
