"""The ``fuse`` decorator."""

from __future__ import annotations

import copy
import functools
import sys
import types
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, overload

import numpy as np

from tensorops._core import Entry, exactly, map_leaves
from tensorops._fusing.explain import explain
from tensorops._fusing.routines import is_users
from tensorops._fusing.strictness import Strictness
from tensorops._interop.dask import on_chunks
from tensorops._interop.labels import without_labels

if TYPE_CHECKING:
    from collections.abc import Callable

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")
Owner = TypeVar("Owner")
Labels = Literal["keep", "drop"] | None
_OF_THE_FUNCTION = "__code__", "__defaults__", "__kwdefaults__"


class Fused(Entry, Generic[P, R]):
    """A function whose array maths runs in as few passes over memory as it can."""

    _labels: Labels = None

    if TYPE_CHECKING:

        def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    @property
    def __wrapped__(self) -> Callable[P, R]:
        return self._body

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """List, in order, the passes over memory that a call makes and where fusion stops.

        The function runs once, on copies of its arguments and of ``self``. What
        cannot be copied is shared, and the function's other effects happen.
        Small arrays are treated as large ones would be.

        Returns
        -------
        str
            Each pass's shapes and instructions, and each stop's line and cause.
        """
        given: Any = self._body, *self._arguments(args, kwargs)
        return exactly(explain, given, {}) if self._exact else explain(*given)

    @property
    def _options(self) -> dict[str, Any]:
        return {"strict": self._strict, "labels": self._labels, "exact": self._exact}

    def _watcher(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Strictness:
        return Strictness((args, kwargs))

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return args, kwargs

    def _on_chunks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return on_chunks(self._body, args, kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Fused[P, R]: ...
    @overload
    def __get__(
        self: Fused[Concatenate[Owner, Rest], R], instance: Owner, owner: type | None = None
    ) -> Fused[Rest, R]: ...
    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        bind = getattr(type(self._body), "__get__", None)
        bound = self._body if bind is None else bind(self._body, instance, owner)
        if bound is self._body:
            return self
        method: Any = type(self)(bound, self._strict, self._exact)
        method.__doc__, method.__module__ = self.__doc__, self.__module__
        return method

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Tools that reload a module change its functions in place."""
        if name in _OF_THE_FUNCTION:
            setattr(self._body, name, value)
            vars(self).pop("_function", None)
        else:
            super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fused) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        is_method = isinstance(self._body, types.MethodType)
        return self._body if is_method else id(self), *self._options.values()

    def __repr__(self) -> str:
        return f"fuse({self._body!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Fused[P, R]:
        body = copy.deepcopy(self._body, memo)
        return self if body is self._body else fuse(body, **self._options)

    def __reduce__(self) -> str | tuple[Any, ...]:
        again = functools.partial(fuse, **self._options)
        if isinstance(self._body, types.MethodType):
            owner, name = self._body.__self__, self._body.__name__
            if getattr(owner, name, None) == self:
                return getattr, (owner, name)
        found: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        if found is not self:
            return again, (self._body,)
        # A library's function never goes by value, and may be plain in the other process.
        if not isinstance(self._body, types.FunctionType) or not is_users(
            self._body.__code__.co_filename
        ):
            return str(self.__qualname__)
        return _named_or_fused, (self._function, *self._options.values())

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        """The function under a name that pickle can find. cloudpickle may send it by value."""
        old: Any = self._body
        new = types.FunctionType(
            old.__code__, old.__globals__, None, old.__defaults__, old.__closure__
        )
        new.__kwdefaults__, new.__qualname__ = old.__kwdefaults__, f"{self.__qualname__}._function"
        new.__module__, new.__name__, new.__doc__ = self.__module__, old.__name__, old.__doc__
        return new


class _FusedWithoutLabels(Fused[P, R]):
    """With ``labels="drop"``."""

    _labels: Labels = "drop"

    def __init__(self, body: Any, strict: bool, exact: bool) -> None:
        super().__init__(body, strict, exact, joins=False)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        plain, named = self._arguments(args, kwargs)
        return super().__call__(*plain, **named)

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return map_leaves(without_labels, (args, kwargs))


def fused_exactly(function: Any) -> Any:
    """For a callee of cold code, whose bits must be those of the plain call."""
    return function if isinstance(function, Fused) else Fused(function, False, True)


def _plain(value: Any) -> Any:
    return value._body if isinstance(value, Fused) else value


def _is_either_fused(old: Any, new: Any) -> bool:
    return isinstance(old, Fused) or isinstance(new, Fused)


def _follow_autoreload() -> None:
    """IPython's ``%autoreload`` runs a module again, and then updates the objects that it knows."""
    autoreload: Any = sys.modules.get("IPython.extensions.autoreload")
    if autoreload is None or any(test is _is_either_fused for test, _ in autoreload.UPDATE_RULES):
        return

    def update(old: Any, new: Any) -> None:
        autoreload.update_generic(_plain(old), _plain(new))
        vars(old).pop("_function", None)

    autoreload.UPDATE_RULES.append((_is_either_fused, update))


def _named_or_fused(function: Any, strict: bool, labels: Labels, exact: bool = False) -> Any:
    """What a pickle holds: the very object of its module, unless the function came by value."""
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.split(".")[:-1]:
        found = getattr(found, name, None)
    if isinstance(found, Fused) and found._function is function:
        return found
    function.__qualname__ = function.__qualname__.removesuffix("._function")
    return fuse(function, strict=strict, labels=labels, exact=exact)


@overload
def fuse(
    function: Callable[P, R], *, strict: bool = False, labels: Labels = None, exact: bool = False
) -> Fused[P, R]: ...
@overload
def fuse(
    function: None = None, *, strict: bool = False, labels: Labels = None, exact: bool = False
) -> Callable[[Callable[P, R]], Fused[P, R]]: ...
def fuse(
    function: Any = None, *, strict: bool = False, labels: Labels = None, exact: bool = False
) -> Any:
    """Run a function's array maths in as few passes over memory as possible, on every core.

    The fused function does what the plain one does. The functions that it calls
    are fused too.

    Parameters
    ----------
    function : callable, optional
        Any callable. Without it, the result is a decorator.
    strict : bool, optional
        Raise RuntimeError where NumPy or compiled code would compute on an
        argument or on a fused value, or if the function cannot be fused.
    labels : {"keep", "drop"}, optional
        With "drop", pandas and xarray arguments reach the function as ndarrays.
    exact : bool, optional
        Give every bit of the plain function's results, also for functions
        such as ``np.exp`` on large arrays. It holds for all that the call runs.

    Returns
    -------
    callable
        Its ``explain`` method lists the passes, and the places where fusion stops.
    """
    if labels not in (None, "keep", "drop"):
        raise ValueError(f"fuse: labels must be 'keep', 'drop' or None, got {labels!r}")
    if not isinstance(exact, bool | np.bool_):
        raise TypeError(f"fuse: exact must be True or False, got {exact!r}")
    again = functools.partial(fuse, strict=strict, labels=labels, exact=exact)
    if function is None:
        return again
    if isinstance(function, staticmethod | classmethod):
        return type(function)(again(function.__func__))
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    if isinstance(function, Fused):
        if not strict and not exact and labels is None:
            return function
        strict, exact = strict or function._strict, exact or function._exact
        function, labels = function._body, labels or function._labels
    _follow_autoreload()
    fused: Any = (_FusedWithoutLabels if labels == "drop" else Fused)(function, bool(strict), exact)
    # All else is looked up on the function itself.
    fused.__doc__, fused.__module__ = function.__doc__, getattr(function, "__module__", None)
    return fused


fuse.__module__ = "tensorops"  # which pickles name
