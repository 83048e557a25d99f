"""NumPy's functions that are a few ops."""

import itertools
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from tensorops._core import Handle, call_op, empty_beside, functions, quietly
from tensorops._rules.simple import TABLE as _SIMPLE
from tensorops._rules.simple import Rule, operand, tensor


def _along(axis: int, start: int | None, stop: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


def _is_for_numpy(parts: list[Any]) -> bool:
    """Whether NumPy had better do a mere copy: it is small, or in an order that NumPy chooses."""
    return all(part._runs_at_once for part in parts) or not all(
        part._in_c_order and part.dtype.isnative for part in parts
    )


def _owner(parts: list[Any]) -> Any:
    return max(parts, key=lambda part: part._is_traced)


def _diff(a: Any, n: int = 1, axis: int = -1, *ends: Any, **named_ends: Any) -> Any:
    if ends or named_ends or n < 0 or not a.ndim:
        return NotImplemented
    axis = normalize_axis_index(axis, a.ndim)
    for _ in range(n):
        later, earlier = a[_along(axis, 1, None)], a[_along(axis, None, -1)]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not isinstance(a, Handle) or _is_for_numpy([a]) or not a.size:  # type: ignore[attr-defined]
        return quietly(np.roll, a, shift, axis)
    source = tensor(a).ravel() if axis is None else tensor(a)
    axes = normalize_axis_tuple(0 if axis is None else axis, source.ndim, allow_duplicate=True)
    if np.ndim(shift) > 1:
        return NotImplemented
    shifts = [0] * source.ndim
    for steps, each in np.broadcast(shift, axes):
        shifts[each] = (shifts[each] + int(steps)) % source.shape[each]
    result = call_op("roll", (source,), tuple(shifts))
    return result.reshape(a.shape) if axis is None else result


def _concatenate(arrays: Any, axis: Any = 0, out: Any = None, **named: Any) -> Any:
    if out is not None or named or not isinstance(arrays, list | tuple):
        return NotImplemented
    if any(type(part) in (int, float, complex) for part in arrays):
        return NotImplemented
    parts = [tensor(part).ravel() if axis is None else tensor(part) for part in arrays]
    if _is_for_numpy(parts) or not parts[0].ndim:
        return quietly(np.concatenate, arrays, axis)
    axis = normalize_axis_index(axis or 0, parts[0].ndim)
    shapes = {(part.ndim, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}
    if len(shapes) > 1:
        return NotImplemented
    (_, before, after), ends = (
        shapes.pop(),
        [0, *itertools.accumulate(p.shape[axis] for p in parts)],
    )
    result = empty_beside(_owner(parts), (*before, ends[-1], *after), np.result_type(*parts))
    for part, (start, stop) in zip(parts, itertools.pairwise(ends), strict=True):
        result[_along(axis, start, stop)] = part
    return result


def _stack(arrays: Any, axis: int = 0, out: Any = None, **named: Any) -> Any:
    if out is not None or named or not isinstance(arrays, list | tuple):
        return NotImplemented
    parts = list(map(tensor, arrays))
    if _is_for_numpy(parts) or not parts[0].ndim or len({part.shape for part in parts}) > 1:
        return quietly(np.stack, arrays, axis)
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return _concatenate([part[(*[slice(None)] * axis, None)] for part in parts], axis)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions, choices = list(map(tensor, condlist)), list(map(operand, [*choicelist, default]))
    if len(conditions) != len(choices) - 1 or {each.dtype for each in conditions} != {
        np.dtype(bool)
    }:
        return NotImplemented
    dtype = np.result_type(*choices)
    result = choices[-1] if hasattr(choices[-1], "dtype") else np.asarray(choices[-1]).astype(dtype)
    for condition, choice in zip(conditions[::-1], choices[-2::-1], strict=True):
        result = functions.where(condition, choice, result, dtype=dtype)
    return result


def _outer(a: Any, b: Any, out: Any = None) -> Any:
    return functions.mul(tensor(a).ravel()[:, None], tensor(b).ravel(), out=out)


def _polyval(p: Any, x: Any) -> Any:
    if isinstance(p, np.poly1d) or isinstance(x, np.poly1d):
        return NotImplemented
    x = tensor(x)
    y = np.zeros_like(x)
    for coefficient in tensor(p):
        y = y * x + coefficient
    return y


def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    a = tensor(a)
    if returned or not isinstance(keepdims, bool):
        return NotImplemented
    if not a.size:
        return quietly(np.average, a, axis, weights, keepdims=keepdims)
    if weights is None:
        return functions.mean(a, axis, keepdims)
    weights = tensor(weights)
    if weights.shape != a.shape:
        if not isinstance(axis, int) or weights.shape != (
            a.shape[normalize_axis_index(axis, a.ndim)],
        ):
            return NotImplemented
        weights = weights[(..., *[None] * (a.ndim - 1 - axis % a.ndim))][(None,) * (axis % a.ndim)]
    dtype = np.result_type(a, weights, *["f8"] * (a.dtype.kind in "biu"))
    total = functions.sum(weights.astype(dtype), axis, keepdims)
    if not total._values().all():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return functions.sum(functions.mul(a, weights, dtype=dtype), axis, keepdims) / total


def _ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    if out is not None or not isinstance(keepdims, bool):
        return NotImplemented
    return functions.max(a, axis, keepdims) - functions.min(a, axis, keepdims)


def _holds_everywhere(truths: Any) -> bool:
    return bool(functions.all(tensor(truths))._values())


def _allclose(*args: Any, **kwargs: Any) -> Any:
    close = _SIMPLE[np.isclose](*args, **kwargs)
    return close if close is NotImplemented else _holds_everywhere(close)


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    try:
        x, y = tensor(a1), tensor(a2)
    except ValueError:  # a ragged list
        return False
    if x.shape != y.shape:
        return False
    return _holds_everywhere((x == y) | ((x != x) & (y != y)) if equal_nan else x == y)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    x = x.astype(float) if x.dtype.kind in "biu" else x
    is_default = ord is None and (axis is None or count in (1, 2))
    if is_default or (count, ord) in ((1, 2), (2, "fro"), (2, "f")):
        parts = [functions.real(x), functions.imag(x)] if x.dtype.kind == "c" else [x]
        squares = [part * part for part in parts]
        total = squares[0] if len(squares) == 1 else operator.add(*squares)
        return functions.sqrt(functions.sum(total, axis, keepdims))
    folds: dict[Any, Rule] = {1: functions.sum, math.inf: functions.max, -math.inf: functions.min}
    if count != 1 or ord not in folds:
        return NotImplemented
    if not x.size:
        return quietly(np.linalg.norm, x, ord, axis, keepdims)
    return folds[ord](abs(x), axis, keepdims)


TABLE: dict[Any, Rule] = {
    np.diff: _diff,
    np.roll: _roll,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.select: _select,
    np.outer: _outer,
    np.polyval: _polyval,
    np.average: _average,
    np.ptp: _ptp,
    np.allclose: _allclose,
    np.array_equal: _array_equal,
    np.linalg.norm: _norm,
}
