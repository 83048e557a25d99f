"""``strict=True``: an error where other code would compute on an argument or a fused value."""

import collections
import operator
import weakref
from typing import Any

import numpy as np

from tensorops._core import Cause, Handle, Watcher, overlaps
from tensorops._fusing.stops import arrays_in, describe, running_line


def _owner(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return _owner(array.base) if isinstance(array.base, np.ndarray) else array


def _only_keeps(function: Any, values: tuple[Any, ...]) -> bool:
    """Whether it is a builtin that looks at no element of an array that it is given."""
    if any(function is each for each in (operator.add, operator.iadd, operator.mul)):
        return all(type(value) in (tuple, list, int) for value in values)
    owner = type(getattr(function, "__self__", None))
    return owner in (list, dict, set, collections.deque) or function is setattr or function is id


class Strictness(Watcher):
    """Watches one call."""

    defers_all = is_strict = True

    def __init__(self, arguments: Any) -> None:
        self._arguments = arrays_in(arguments)
        self._results: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._was_refused = self._is_numpys_step = False
        self._complaint: str | None = None

    def made(self, array: np.ndarray[Any, Any]) -> None:
        self._results[id(_owner(array))] = _owner(array)

    def refuse(self) -> None:
        self._was_refused = True

    def defer_to_numpy(self) -> None:
        self._is_numpys_step = True

    def compute(self) -> None:
        self._complaint = None

    def stop(self, cause: Cause, culprit: Any, values: tuple[Any, ...]) -> None:
        was_refused, self._complaint = self._was_refused, None
        self._was_refused &= cause == Cause.STORED  # which comes before an assignment's own stop
        is_the_function = cause == Cause.NOT_REWRITTEN and values[1]
        computes = cause == Cause.COMPUTED_ELSEWHERE and not _only_keeps(culprit, values)
        if self._is_numpys_step:
            computes, self._is_numpys_step = False, cause == Cause.STORED
        if is_the_function or (computes and any(map(self._is_fused, arrays_in(values)))):
            line = running_line()
            where = f" at {line}: {line.text}".removesuffix(": ")
            self._complaint = f"fuse(strict=True): {describe(cause, culprit, values)}{where}"
            if not was_refused:  # or else NumPy is likely to raise the error that the user needs
                self.resume()

    def resume(self) -> None:
        complaint, self._complaint = self._complaint, None
        if complaint is not None:
            raise RuntimeError(complaint)

    def _is_fused(self, value: Any) -> bool:
        if isinstance(value, Handle) and value._is_traced:
            return True
        value = _array_of(value)
        if not isinstance(value, np.ndarray):
            return True
        return id(_owner(value)) in self._results or any(
            isinstance(array, np.ndarray) and overlaps(value, array)
            for array in map(_array_of, self._arguments)
        )


def _array_of(value: Any) -> Any:
    return value._values() if isinstance(value, Handle) else value
