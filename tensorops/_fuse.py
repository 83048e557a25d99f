"""The ``fuse`` decorator."""

from __future__ import annotations

import copy
import functools
import sys
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops import _dask
from tensorops._builder import TensorBuilder
from tensorops._call import Call, array_of, as_tensor
from tensorops._core import Handle, Job, Trace, wrap
from tensorops._tree import leaves, map_leaves

if TYPE_CHECKING:
    from collections.abc import Callable

_PLAIN = {np.ndarray, float, int}


class Fused:
    """A function whose elementwise ops run in as few passes over memory as they can."""

    __wrapped__: Callable[..., Any]
    __qualname__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for leaf in leaves((args, kwargs) if kwargs else args):
            if type(leaf) in _PLAIN:
                continue
            if isinstance(leaf, Handle) and leaf._is_traced:
                args, kwargs = map_leaves(as_tensor, (args, kwargs))
                return self.__wrapped__(*args, **kwargs)
            if _dask.is_dask(leaf):
                return _dask.elementwise(self.__wrapped__, args, kwargs)
        call = Call(Trace())
        return call.leave(call.run(self.__wrapped__, args, kwargs))

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """List the passes over memory that a call makes.

        The function runs on copies of the arrays, so no argument changes.

        Returns
        -------
        str
            Each pass's shapes and instructions.
        """
        # deepcopy does the containers, and is told what to put for each leaf.
        copies = {id(leaf): _expendable(leaf) for leaf in leaves((args, kwargs))}
        trace = Trace(logging=True)
        Call(trace).run(self.__wrapped__, *copy.deepcopy((args, kwargs), copies))
        passes = [_describe(n, job) for n, (job, _) in enumerate(trace.log, 1)]
        return "\n".join(passes) or "no passes"

    def __get__(self, instance: Any, owner: type | None = None) -> Fused:
        bind = getattr(self.__wrapped__, "__get__", None)
        bound = self.__wrapped__ if bind is None else bind(instance, owner)
        return self if bound is self.__wrapped__ else Fused(bound)

    def __repr__(self) -> str:
        return f"fuse({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        if found is not self:
            return fuse, (self.__wrapped__,)
        return (fuse, (self._function,)) if self.__module__ == "__main__" else self.__qualname__

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        """The function under a name that pickle can find, and that cloudpickle sends by value."""
        old: Any = self.__wrapped__
        new = types.FunctionType(
            old.__code__, old.__globals__, None, old.__defaults__, old.__closure__
        )
        new.__kwdefaults__, new.__qualname__ = old.__kwdefaults__, f"{self.__qualname__}._function"
        new.__module__ = self.__module__
        return new


def _expendable(value: Any) -> Any:
    array = value._values() if isinstance(value, Handle) else array_of(value)
    if array is not None:
        return wrap(array.copy("K") if array.flags.writeable else array)
    return copy.copy(value) if isinstance(value, np.ndarray | TensorBuilder | bytearray) else value


def _describe(number: int, job: Job) -> str:
    shapes = [array.shape for array in job.arrays]
    inputs = job.program.inputs
    title = f"pass {number}: {', '.join(map(str, shapes[:inputs])) or 'scalars'}"
    title += f" -> {', '.join(map(str, shapes[inputs:]))}"
    return "\n  ".join([title, *job.program.listing()])


def fuse(function: Callable[..., Any]) -> Fused:
    """Run a function's elementwise ops and trailing reductions in as few passes as possible.

    The body runs on every call, on lazy stand-ins for its array arguments. The
    result is, bit for bit, that of the plain function called on Tensors.

    Parameters
    ----------
    function : callable
        It must not write to an argument's memory under another name.

    Returns
    -------
    callable
        It returns ndarrays unless an argument was a Tensor, and Dask arrays if
        one was that. Its ``explain`` method lists the passes.
    """
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    return function if isinstance(function, Fused) else Fused(function)


fuse.__module__ = "tensorops"  # which pickles name
