"""The ``fuse`` decorator."""

from __future__ import annotations

import functools
import sys
import types
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, overload

from tensorops import _arguments, _dask, _labels
from tensorops._core import FusedBase, Invocation, is_labelled, leaves

if TYPE_CHECKING:
    from collections.abc import Callable

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")
Owner = TypeVar("Owner")
Labels = Literal["keep", "drop"] | None


class Fused(FusedBase, Generic[P, R]):
    """A function whose elementwise ops run in as few passes over memory as they can."""

    __wrapped__: Callable[P, R]
    __qualname__: str

    def __init__(self, function: Callable[P, R], strict: bool, labels: Labels) -> None:
        super().__init__(function, strict, labels)
        functools.update_wrapper(self, function)

    if TYPE_CHECKING:

        def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """List, in order, the passes over memory that a call makes and where fusion stops.

        The function runs on copies, so no argument changes. Small arrays are
        treated as large ones would be.

        Returns
        -------
        str
            Each pass's shapes and instructions, and each stop's line and cause.
        """
        return self._journal(*_arguments.expendable((args, kwargs), self._labels == "keep"))

    def _admit(self, call: Invocation, value: Any) -> Any:
        """What the body gets for an argument that is no plain array, Tensor or container."""
        if _dask.is_dask(value):
            call.is_deferred = True
            return value
        if not is_labelled(value):
            return _arguments.admit(call, value)
        if self._labels == "keep":
            call.is_deferred |= _labels.is_pandas(value)
            return _labels.admit(call, value)
        substitute = _arguments.admit(call, value)
        if self._labels is None and substitute is not value:
            _labels.warn_of_dropping(value)
        return substitute

    def _release(self, call: Invocation, value: Any) -> Any:
        """What the caller gets for such a result."""
        return (_labels if is_labelled(value) else _arguments).release(call, value)

    def _defer(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A call that takes no stand-ins. pandas, for one, would not know them for arrays."""
        if any(map(_dask.is_dask, leaves((args, kwargs)))):
            return _dask.elementwise(self.__wrapped__, args, kwargs)
        return self._body(*args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Fused[P, R]: ...
    @overload
    def __get__(
        self: Fused[Concatenate[Owner, Rest], R], instance: Owner, owner: type | None = None
    ) -> Fused[Rest, R]: ...
    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        bind = getattr(self.__wrapped__, "__get__", None)
        bound = self.__wrapped__ if bind is None else bind(instance, owner)
        return self if bound is self.__wrapped__ else Fused(bound, self._strict, self._labels)

    def __repr__(self) -> str:
        return f"fuse({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        again = functools.partial(fuse, strict=self._strict, labels=self._labels)
        if found is not self:
            return again, (self.__wrapped__,)
        return (again, (self._function,)) if self.__module__ == "__main__" else self.__qualname__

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


@overload
def fuse(
    function: Callable[P, R], *, strict: bool = False, labels: Labels = None
) -> Fused[P, R]: ...
@overload
def fuse(
    function: None = None, *, strict: bool = False, labels: Labels = None
) -> Callable[[Callable[P, R]], Fused[P, R]]: ...
def fuse(function: Any = None, *, strict: bool = False, labels: Labels = None) -> Any:
    """Run a function's elementwise ops and reductions in as few passes as possible.

    The body runs on every call, on lazy stand-ins for its array arguments. The
    result is, bit for bit, that of the plain function called on Tensors.

    Parameters
    ----------
    function : callable, optional
        It must not reach an argument's memory under another name. Without it,
        the result is a decorator.
    strict : bool, optional
        Raise RuntimeError where NumPy would compute on a stand-in or take its array.
    labels : {"keep", "drop"}, optional
        Whether pandas and xarray arguments mean what they mean without `fuse`,
        or are taken by position. The default is the latter, with a warning.

    Returns
    -------
    callable
        It returns ndarrays unless an argument was a Tensor, and Dask arrays if
        one was that. Its ``explain`` method lists the passes and the stops.
    """
    if labels not in (None, "keep", "drop"):
        raise ValueError(f"fuse: labels must be 'keep', 'drop' or None, got {labels!r}")
    if function is None:
        return functools.partial(fuse, strict=strict, labels=labels)
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    if not isinstance(function, Fused):
        return Fused(function, strict, labels)
    if not strict and labels is None:
        return function
    return Fused(function.__wrapped__, strict or function._strict, labels or function._labels)


fuse.__module__ = "tensorops"  # which pickles name
