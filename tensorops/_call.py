"""One call of a function on stand-ins for its array arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._builder import TensorBuilder
from tensorops._core import Handle, Trace, as_array, is_operand, is_supported, wrap
from tensorops._tree import CONTAINERS, children, rebuilt, refill

if TYPE_CHECKING:
    from collections.abc import Callable

    from tensorops._types import Array

_PASSED_AS_IS = (int, float, np.generic, bytes, bytearray, range, TensorBuilder, np.matrix)


def array_of(value: Any) -> Array | None:
    """The array for an argument's stand-in; None if a Tensor could not take its place."""
    if type(value) is np.ndarray:
        return value if is_supported(value.dtype) else None
    if isinstance(value, _PASSED_AS_IS) or callable(value) or not is_operand(value):
        return None
    try:
        return as_array(value)
    except TypeError:
        if isinstance(value, np.ma.MaskedArray):
            raise
        return None


class Call:
    """Swaps stand-ins for arrays on the way in, and the other way round on the way out."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.gives_tensors = False
        self._substitutes: dict[int, Any] = {}  # by the id of an argument, which the caller holds
        self._originals: dict[int, Any] = {}  # by the id of a substitute
        self._twins: list[tuple[Any, Any, list[Any]]] = []

    def enter(self, value: Any) -> Any:
        """The argument as the body sees it."""
        key = id(value)
        if key in self._substitutes:
            return self._substitutes[key]
        substitute: Any
        if isinstance(value, CONTAINERS):
            substitute = rebuilt(value, [self.enter(child) for child in children(value)])
            if substitute is not value and not isinstance(value, tuple):
                self._twins.append((value, substitute, _contents(substitute)))
        elif isinstance(value, Handle):
            substitute, self.gives_tensors = wrap(value, self.trace), True
        elif (array := array_of(value)) is not None:
            substitute = wrap(array, self.trace)
        else:
            return value
        self._substitutes[key], self._originals[id(substitute)] = substitute, value
        return substitute

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Run the body and all that it recorded. The result still holds stand-ins."""
        args = list(map(self.enter, args))
        kwargs = kwargs and {name: self.enter(value) for name, value in kwargs.items()}
        try:
            return function(*args, **kwargs)
        except KeyboardInterrupt:
            self.trace.abandon()
            raise
        finally:
            self.trace.finish()
            for original, twin, contents in self._twins:
                if list(map(id, _contents(twin))) != list(map(id, contents)):
                    refill(original, [self._restore(child) for child in children(twin)], twin)

    def _restore(self, value: Any) -> Any:
        return self._originals[id(value)] if id(value) in self._originals else self.leave(value)

    def leave(self, value: Any) -> Any:
        """The result as the caller sees it."""
        original = self._originals.get(id(value))
        if isinstance(value, CONTAINERS):
            if original is not None and not self.gives_tensors:
                return original
            return rebuilt(value, [self.leave(child) for child in children(value)])
        if not isinstance(value, Handle):
            return value
        if self.gives_tensors:
            return original if isinstance(original, Handle) else value
        array = original if isinstance(original, np.ndarray) else value._expose()
        return array if array.ndim else array[()]


def _contents(container: Any) -> list[Any]:
    return [*container, *children(container)] if isinstance(container, dict) else list(container)


def as_tensor(value: Any) -> Any:
    """An argument of a call inside another, whose trace records it all."""
    array = None if isinstance(value, Handle) else array_of(value)
    return value if array is None else wrap(array)
