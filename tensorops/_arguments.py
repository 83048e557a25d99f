"""Arguments and results of fused functions that are not plain arrays, Tensors or containers."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._builder import TensorBuilder
from tensorops._core import (
    Handle,
    Invocation,
    as_array,
    is_foreign,
    is_labelled,
    is_operand,
    is_supported,
    overlaps,
    wrap,
)
from tensorops._stored import Stored

if TYPE_CHECKING:
    from tensorops._types import Array

_PASSED_AS_IS = (int, float, complex, np.generic, bytes, bytearray, range, TensorBuilder)
_ARITHMETIC = ("__array_ufunc__", "__add__", "__mul__")


def array_of(value: Any) -> Array | None:
    """The array for an argument's stand-in; None if a Tensor could not take its place."""
    if isinstance(value, _PASSED_AS_IS) or callable(value) or not is_operand(value):
        return None
    if is_foreign(value) or _has_own_arithmetic(value):
        return None
    try:
        return as_array(value)
    except TypeError:
        if isinstance(value, np.ma.MaskedArray) or "bfloat16" in str(getattr(value, "dtype", "")):
            raise
        return None


def _has_own_arithmetic(value: Any) -> bool:
    kind = type(value)
    if not isinstance(value, np.ndarray):
        return hasattr(kind, "__array_ufunc__") and not (
            is_labelled(value) or isinstance(value, Handle)
        )
    return not np.ma.isMaskedArray(value) and any(
        getattr(kind, name) is not getattr(np.ndarray, name) for name in _ARITHMETIC
    )


def _is_stored(value: Any) -> bool:
    kind = type(value)
    return (
        all(hasattr(kind, name) for name in ("__array__", "__getitem__", "__setitem__"))
        and not any(hasattr(kind, name) for name in _ARITHMETIC)
        and hasattr(value, "shape")
        and is_supported(np.dtype(getattr(value, "dtype", object)))
    )


def admit(call: Invocation, value: Any) -> Any:
    """A stand-in if there can be one. Writes to a mere copy of the data are carried back."""
    if _is_stored(value):
        substitute = Stored(call, value)
        call.stands_for(substitute, value)
        return substitute
    array = array_of(value)
    if array is None:
        return value
    lends_memory = isinstance(value, np.ndarray | memoryview) or hasattr(value, "__dlpack__")
    if not lends_memory and hasattr(value, "__setitem__") and array.size:
        before = as_array(value)
        if not array.flags.writeable or not overlaps(array, before):
            array = array if array.flags.writeable else array.copy("K")
            call.at_end(functools.partial(_write_back, value, before, array))
    return call.stand_in(array, value)


def _write_back(argument: Any, before: Array, after: Array) -> None:
    """Only what changed, so that what others wrote to the rest stays."""
    bits = f"u{after.itemsize}" if after.itemsize <= 8 else "V16"
    changed = after.view(bits) != before.view(bits)
    if not changed.any():
        return
    axes = set(range(changed.ndim))
    places = (np.flatnonzero(changed.any(tuple(axes - {axis}))) for axis in sorted(axes))
    box = tuple(slice(int(found[0]), int(found[-1]) + 1) for found in places)
    target, key = getattr(argument, "iloc", argument), box[0] if len(box) == 1 else box
    target[key] = (
        after[box] if changed[box].all() else np.where(changed[box], after[box], target[key])
    )


def release(call: Invocation, value: Any) -> Any:
    """A dataclass with its fields converted; anything else as it is."""
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    converted, is_argument = value, call.has_argument(value)
    for field in dataclasses.fields(value):
        old = getattr(value, field.name, None)
        if (new := call.result(old)) is not old:
            # An argument keeps its identity. Anything else may be shared, so it is left alone.
            converted = copy.copy(value) if converted is value and not is_argument else converted
            object.__setattr__(converted, field.name, new)
    return converted


def expendable(arguments: Any, keeps_labels: bool) -> Any:
    """A copy that a call may change at will."""
    # deepcopy does the containers, and is told what to put for all else.
    copies: dict[int, Any] = {}
    pending, seen = [arguments], set()
    while pending:
        value = pending.pop()
        if id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, tuple | list | dict):
                pending += value.values() if isinstance(value, dict) else value
            else:
                copies[id(value)] = _copy_of(value, keeps_labels)
    return copy.deepcopy(arguments, copies)


def _copy_of(value: Any, keeps_labels: bool) -> Any:
    if isinstance(value, Handle):
        return wrap(_copy_of(value._values(), keeps_labels))
    array = None if keeps_labels and is_labelled(value) else array_of(value)
    if array is not None:
        return array if array is value and not array.flags.writeable else array.copy("K")
    with contextlib.suppress(Exception):  # such as a lock or a file, which cannot be copied
        return value if callable(value) else copy.deepcopy(value)
    return value
