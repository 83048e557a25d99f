"""Copies of a call's arguments, which alias as the originals do."""

import contextlib
import copy
import functools
import types
from typing import Any

import numpy as np

from tensorops._core import Handle, wrap

_SHARED = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, np.ufunc)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(dict.values(value))
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, types.MethodType):
        return [value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    return [] if isinstance(value, _SHARED) else list(getattr(value, "__dict__", {}).values())


def _span(array: np.ndarray[Any, Any]) -> tuple[int, int]:
    return np.lib.array_utils.byte_bounds(array)


def _copy_arrays(arrays: list[np.ndarray[Any, Any]]) -> dict[int, Any]:
    """Arrays whose memory meets are views of one new buffer."""
    groups: list[list[Any]] = []
    for array in sorted(arrays, key=_span):
        low, high = _span(array)
        if not groups or low >= groups[-1][1]:
            groups.append([low, high])
        groups[-1][1] = max(groups[-1][1], high)
        groups[-1].append(array)
    copies = {}
    for low, high, *members in groups:
        buffer = np.zeros(high - low, np.uint8)
        for array in members:
            copied = np.ndarray(
                array.shape, array.dtype, buffer, array.ctypes.data - low, array.strides
            )
            once = (*(slice(None if step else 1) for step in array.strides), ...)
            np.copyto(copied[once], array[once])
            copied.flags.writeable = array.flags.writeable
            copies[id(array)] = copied
    return copies


def expendable(arguments: Any) -> Any:
    """A copy that a call may change at will. What cannot be copied, such as a lock, is shared."""
    found: dict[int, Any] = {}
    pending = [arguments]
    while pending:
        value = pending.pop()
        if id(value) not in found:
            found[id(value)] = value
            pending += [value._values()] if isinstance(value, Handle) else _parts(value)
    copies = _copy_arrays(
        [
            value
            for value in found.values()
            if type(value) in (np.ndarray, np.memmap) and value.size and not value.dtype.hasobject
        ]
    )
    # The innermost first, so that an object around a lock is copied with the lock shared.
    for key, value in reversed(found.items()):
        if isinstance(value, Handle) and not value._is_scalar:
            copies[key] = wrap(copies.get(id(value._values()), value._values()))
        elif key not in copies:
            copies[key] = _copy_of(value, copies)
    return copies[id(arguments)]


def _copy_of(value: Any, copies: dict[int, Any]) -> Any:
    if not isinstance(value, _SHARED):
        with contextlib.suppress(Exception):
            return copy.deepcopy(value, copies)
    return value
