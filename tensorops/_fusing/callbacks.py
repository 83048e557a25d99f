"""The functions that only call what they are given, and so may be given it fused."""

import functools
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from tensorops._core import is_exact
from tensorops._fusing.decorator import Fused, fuse
from tensorops._fusing.routines import is_users

# By the start of a module's name: the callback's place among the arguments, by qualified name.
_PLACES = {
    "threading": {"Thread": 1, "Thread.__init__": 1},
    "concurrent.futures": {"Executor.map": 0, "ThreadPoolExecutor.submit": 0},
    "multiprocessing.pool": {
        f"Pool.{name}": 0
        for name in ("apply", "apply_async", "imap", "imap_unordered", "map", "starmap")
    },
    "asyncio": {"to_thread": 0, "BaseEventLoop.run_in_executor": 1},
    "matplotlib.animation": {"FuncAnimation": 1},
    "builtins": {"map": 0, "filter": 0, "max": -1, "min": -1, "sorted": -1},
    "_functools": {"reduce": 0},
    "numpy": {"apply_along_axis": 0},
    "pandas": dict.fromkeys(
        ["DataFrame.apply", "NDFrame.pipe", "GroupBy.apply", "SeriesGroupBy.apply"], 0
    ),
}
_KEYWORDS = {
    "threading": {"target"},
    "matplotlib.animation": {"func", "init_func"},
    "builtins": {"key"},
}
_PLACES["concurrent.futures"] |= {"ProcessPoolExecutor.map": 0, "ProcessPoolExecutor.submit": 0}
_SOLVERS = ("scipy.optimize.", "scipy.integrate.")
_DISPATCHER: Any = type(np.sum)
_IN_ORDER = (*_SOLVERS, "numpy", "pandas")
_SOLVERS_KEYWORDS = {"f", "fprime", "fun", "func", "hess", "hessp", "jac"}


def is_users_function(value: Any) -> bool:
    """Whether it is a function, a method or a partial that the user wrote, and is not fused."""
    while isinstance(value, functools.partial):
        value = value.func
    value = getattr(value, "__func__", value)
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def fuse_callbacks(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> tuple[tuple[Any, ...], dict[str, Any] | None]:
    """The arguments, with the callbacks fused if the function is one of those."""
    plain = getattr(function, "__func__", function) if callable(function) else None
    plain = function._implementation if isinstance(function, _DISPATCHER) else plain
    if not isinstance(plain, FunctionType | BuiltinFunctionType | type):
        return args, kwargs
    module = str(plain.__module__)
    if module.startswith(_SOLVERS) and not isinstance(plain, type):  # which may only hold it
        place, keywords = 0, _SOLVERS_KEYWORDS
    else:
        places = next((found for start, found in _PLACES.items() if module.startswith(start)), {})
        if plain.__qualname__ not in places:
            return args, kwargs
        place, keywords = places[plain.__qualname__], _KEYWORDS.get(module, set())

    def fused(value: Any) -> Any:
        # Calls that come in a fixed order may share a count of what fusing gains.
        if is_users_function(value):
            return Fused(value, False, is_exact(), module.startswith(_IN_ORDER))
        # Another thread does not inherit the exactness of this call.
        return fuse(value, exact=True) if isinstance(value, Fused) and is_exact() else value

    args = tuple(fused(value) if index == place else value for index, value in enumerate(args))
    return args, {
        key: fused(value) if key in keywords else value for key, value in (kwargs or {}).items()
    }
