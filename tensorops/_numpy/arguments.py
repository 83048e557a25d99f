"""Which of NumPy's arguments the rules take, and how they become operands."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tensorops._astype import astype
from tensorops._core import Handle, as_array, call_op, quietly, wrap

Rule = Callable[..., Any]

UNSET: Any = np._NoValue
WEAK = (int, float, complex)

_PLAIN = {*WEAK, bool, str, range, type, type(None), type(UNSET), np.ndarray, np.memmap}
_ALSO_PLAIN: tuple[type, ...] = (Handle, np.generic, np.dtype)


def are_plain(values: Iterable[Any]) -> bool:
    """Whether NumPy would make nothing of them but numbers, ndarrays and options."""
    for value in values:
        if type(value) is list or type(value) is tuple:
            kinds = set(map(type, value)) - _PLAIN
            if kinds and not are_plain(item for item in value if type(item) in kinds):
                return False
        elif type(value) not in _PLAIN and not isinstance(value, _ALSO_PLAIN):
            if np.ma.isMaskedArray(value):
                raise TypeError("a masked array would lose its mask; pass its filled() or its data")
            return False
    return True


def on_plain_arguments(rule: Rule) -> Rule:
    """Other types have meanings that only NumPy knows: bytes, subclasses, labelled arrays."""

    @functools.wraps(rule)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if are_plain(args) and (not kwargs or are_plain(kwargs.values())):
            return rule(*args, **kwargs)
        return NotImplemented

    return guarded


def operand(value: Any) -> Any:
    """A Tensor or a Python number as it is, and anything else as an array."""
    return value if isinstance(value, Handle) or type(value) in WEAK else as_array(value)


def strong(value: Any) -> Any:
    """A Tensor as it is, and anything else as an array."""
    return value if isinstance(value, Handle) else as_array(value)


def tensor(value: Any) -> Any:
    """The value as a Tensor."""
    return value if isinstance(value, Handle) else wrap(as_array(value))


def is_tensor(value: Any) -> bool:
    return isinstance(value, Handle)


def in_c_order(result: Any) -> Any:
    """A new result, for a function that gives C order whatever its operands have."""
    return result if tensor(result)._in_c_order else result.copy("C")


def copy_as(x: Any, dtype: Any) -> Any:
    """As ndarray.astype. A small astype has a ufunc's order, which differs on broadcast axes."""
    if tensor(x)._in_c_order:
        return astype(x, dtype)
    copy = call_op("copy_", (x,), (), None, np.dtype(dtype).newbyteorder("="))
    return copy if copy.dtype == dtype else quietly(np.asarray, copy, dtype)


def element(value: Any, dtype: Any) -> Any:
    """A 0-d array of what NumPy would assign, with NumPy's error if it would not."""
    cell = np.empty((), dtype)
    cell.fill(value)
    return cell


def is_integer(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def is_real(value: Any) -> bool:
    return type(value) in (int, float) or isinstance(value, np.integer | np.floating)


def is_flag(value: Any) -> bool:
    return type(value) is bool


def is_axes(axis: Any) -> bool:
    return axis is None or all(map(is_integer, axis if type(axis) is tuple else [axis]))


def is_numpys_own(value: Any) -> bool:
    """False for bfloat16, which NumPy's Python functions do not take for a float."""
    return not hasattr(value, "dtype") or value.dtype.type.__module__ == "numpy"
