"""Programs for the loop machine. It and its compiler are imported only when one is wanted."""

import ast
import dataclasses
import functools
import importlib
import inspect
import sys
from types import CodeType, FrameType
from typing import Any

from tensorops._core import hooks
from tensorops._fusing.overhead import compiling
from tensorops._rewriter.compiler import class_of, mangled
from tensorops._rewriter.expressions import ColdLoop
from tensorops._rewriter.scopes import names_bound_in
from tensorops._rewriter.traversal import walk

_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_PLAIN = (lambda: None).__code__


@dataclasses.dataclass
class Surroundings:
    """Of a function's loops. `own` are the locals that no other scope or text can name."""

    code: CodeType
    body: list[ast.stmt]
    own: set[str]

    @functools.cached_property
    def scope(self) -> Any:
        code, nodes = self.code, walk(*self.body)
        count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & _VARIADIC).bit_count()
        spelt = functools.partial(mangled, owner=class_of(code))
        variables = {*code.co_varnames[:count], *map(spelt, names_bound_in(*self.body))}
        variables &= {*code.co_varnames, *code.co_cellvars}
        if sys.version_info >= (3, 12):  # the code lists its comprehensions' variables too
            declared = (each.names for each in nodes if isinstance(each, ast.Global))
            variables -= {spelt(name) for names in declared for name in names}
        cells = variables & {*code.co_cellvars} - self.own | {*code.co_freevars}
        quoted = variables - cells - self.own
        return compiler().Scope(
            code, frozenset(variables | cells), frozenset(cells), frozenset(quoted)
        )


@dataclasses.dataclass
class _Loop:
    source: ColdLoop
    surroundings: Surroundings | None  # None at a top level
    unbound: frozenset[str] = frozenset()  # as it has been seen to start
    program: Any = None


_LOOPS: dict[int, _Loop] = {}  # by site


def remember(loops: dict[int, ColdLoop], surroundings: Surroundings | None) -> None:
    """Until `forget` is given their sites."""
    _LOOPS.update({key: _Loop(each, surroundings) for key, each in loops.items()})


def forget(sites: list[int]) -> None:
    """Their code can no longer run."""
    for key in sites:
        _LOOPS.pop(key, None)


@functools.cache
def compiler() -> Any:
    """Import it and the machine."""
    from tensorops._loops import fallbacks, statements

    runs = importlib.import_module("tensorops._core.machine.runs")  # which has no stub

    hooks.run_loop, hooks.run_call, hooks.fallback = (
        runs.run_loop,
        runs.run_call,
        fallbacks.fallback,
    )
    return statements


def _top_level(frame: Any) -> Any:
    """Its scope; or None if its variables are not its globals, as under IPython's ``%timeit``."""
    while frame.f_code.co_name in ("<listcomp>", "<dictcomp>", "<genexpr>"):
        frame = frame.f_back
    code = frame.f_code
    if code.co_flags & inspect.CO_OPTIMIZED or frame.f_locals is not frame.f_globals:
        return None
    future = code.co_flags & ~inspect.CO_COROUTINE
    place = {"co_name": code.co_name, "co_qualname": code.co_qualname}
    plain = _PLAIN.replace(co_filename=code.co_filename, co_flags=_PLAIN.co_flags | future, **place)
    return compiler().Scope(plain)


def _compile(loop: _Loop, frame: FrameType) -> Any:
    node, live, enclosing, hides_a_cell = loop.source
    scope = loop.surroundings.scope if loop.surroundings else _top_level(frame)
    if scope is None:
        return "its variables are neither a function's nor a module's"
    if hides_a_cell:
        return "its variable has the name of one that is shared with another function"
    if isinstance(node, ast.DictComp):
        return "it makes a dict"
    spelt = functools.partial(mangled, owner=class_of(scope.code))
    scope = scope._replace(variables=scope.variables.union(map(spelt, enclosing)))
    if isinstance(node, ast.ListComp):  # whose frame has only the variables that it names
        scope = scope._replace(quoted=frozenset())
    unset = {spelt(name) for name in names_bound_in(node) - live} | loop.unbound
    return compiler().loop_program(node, scope, scope.variables - unset)


def loop_program(site: int, unbound: str) -> Any:
    """Or why there is none. `unbound` may name a variable that the last one counted on."""
    loop = _LOOPS.get(site)
    if loop is None:
        return "its cell has ended"
    if loop.program is None or unbound:
        loop.unbound |= {unbound}
        try:
            with compiling():
                loop.program = _compile(loop, sys._getframe(1))
        except RecursionError:
            return "it is nested too deeply"
    return loop.program


def function_program(surroundings: Surroundings) -> Any:
    """Or None."""
    if surroundings.code.co_flags & _VARIADIC:
        return None
    try:
        program = compiler().function_program(surroundings.body, surroundings.scope)
    except RecursionError:
        return None
    return None if isinstance(program, str) else program
