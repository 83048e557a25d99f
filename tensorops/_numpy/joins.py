"""NumPy's functions that put elements in new places: joins, padding and rolls."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from tensorops._core import call_op, quietly
from tensorops._numpy.arguments import WEAK, Rule, element, is_axes, is_integer, is_real, tensor

# NumPy was the quicker at copying fewer elements than this, and at more parts.
FEWEST_COPIED = 1 << 18
_MOST_PARTS = 64

_ALL = slice(None)
_COPYING_MODES = ("edge", "reflect", "symmetric", "wrap")


def _is_for_numpy(parts: list[Any]) -> bool:
    """Whether NumPy had better do a mere copy: it is small, or in an order that NumPy chooses."""
    return sum([part.size for part in parts]) < FEWEST_COPIED or not all(map(_is_usual, parts))


def _is_usual(part: Any) -> bool:
    return bool(part.ndim and part._in_c_order and part.dtype.isnative)


def _join(function: Rule, layout: Callable[..., tuple[int, list[list[int]]]]) -> Rule:
    """`layout` gives, from the parts' ranks and the axis, the axis and each part's new axes."""

    def join(arrays: Any = None, *args: Any, **kwargs: Any) -> Any:
        axis = [*args, *kwargs.values()]
        if not isinstance(arrays, list | tuple) or len(axis) > 1 or not set(kwargs) <= {"axis"}:
            return NotImplemented
        result = None
        if (
            0 < len(arrays) <= _MOST_PARTS
            and all(map(is_integer, axis))
            and not any(type(part) in WEAK for part in arrays)
        ):
            parts = list(map(tensor, arrays))
            if not _is_for_numpy(parts):
                result = _assembled(parts, *layout([part.ndim for part in parts], *axis))
        return quietly(function, arrays, *args, **kwargs) if result is None else result

    return join


def _assembled(parts: list[Any], axis: int, new_axes: list[list[int]]) -> Any:
    """The parts end to end, once they have gained axes of length 1; None if they do not fit."""
    places, others, end = [], set(), 0
    for part, gained in zip(parts, new_axes, strict=True):
        shape, place = list(part.shape), list[int | slice]([_ALL] * part.ndim)
        for each in gained:
            shape.insert(each, 1)
            place.insert(each, 0)
        if axis >= len(shape):
            return None
        place[axis] = end if axis in gained else slice(end, end + shape[axis])
        end += shape[axis]
        places.append(tuple(place))
        others.add((tuple(shape[:axis]), tuple(shape[axis + 1 :])))
    if len(others) > 1:
        return None
    before, after = others.pop()
    options = (*before, end, *after), tuple(places)
    dtype = np.result_type(*(part.dtype for part in parts))
    return call_op("assemble", tuple(parts), options, None, dtype)


def _concatenated(ranks: list[int], axis: int = 0) -> tuple[int, list[list[int]]]:
    return normalize_axis_index(axis, ranks[0]), [[] for _ in ranks]


def _stacked(ranks: list[int], axis: int = 0) -> tuple[int, list[list[int]]]:
    axis = normalize_axis_index(axis, ranks[0] + 1)
    return axis, [[axis] for _ in ranks]


def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    if mode == "constant":
        value = kwargs.get("constant_values", 0)
        is_usual = set(kwargs) <= {"constant_values"} and (is_real(value) or type(value) is bool)
    else:
        is_usual = mode in _COPYING_MODES and not kwargs
    if not is_usual:
        return NotImplemented
    widths = None if _is_for_numpy([array]) else _widths(array, pad_width, mode)
    if widths is None:
        return quietly(np.pad, array, pad_width, mode, **kwargs)
    shape = tuple(n + sum(pair) for n, pair in zip(array.shape, widths, strict=True))
    inside = [slice(b, b + n) for n, (b, _) in zip(array.shape, widths, strict=True)]
    # An axis's borders span the borders of the axes before it, which are filled by then.
    borders = [
        (axis, side, (*[_ALL] * axis, border, *inside[axis + 1 :]))
        for axis, span in enumerate(inside)
        for side, border in enumerate([slice(span.start), slice(span.stop, None)])
        if widths[axis][side]
    ]
    parts, places = [array], [tuple(inside)]
    if mode == "constant":
        parts += [element(np.asarray(value)[()], array.dtype)] * len(borders)
        places += [place for *_, place in borders]
    result = call_op("assemble", tuple(parts), (shape, tuple(places)), None, array.dtype)
    if mode == "constant":
        return result

    def fill_borders(padded: Any) -> Any:
        for axis, side, place in borders:
            source = _source(mode, inside[axis], widths[axis][side], side == 1)
            padded[place] = padded[(*place[:axis], source, *place[axis + 1 :])]
        return padded

    # Nothing else has the result yet. A write through the trace would flush, and store `array` too.
    return quietly(fill_borders, result)


def _source(mode: str, inside: slice, width: int, is_after: bool) -> slice:
    """Along a padded axis, the elements that a border repeats."""
    width, gap = 1 if mode == "edge" else width, mode == "reflect"
    from_the_end = is_after != (mode == "wrap")
    start = inside.stop - gap - width if from_the_end else inside.start + gap
    if mode == "wrap":
        return slice(start, start + width)
    return slice(start + width - 1, start - 1 if start else None, -1)


def _widths(array: Any, pad_width: Any, mode: str) -> Any:
    """Before and after, for each axis; None unless each border is one slice of the array."""
    widths = np.asarray(pad_width)
    if widths.dtype.kind != "i" or widths.ndim > 2 or not array.size:
        return None
    pairs = np.broadcast_to(widths, (array.ndim, 2)).tolist()
    for pair, length in zip(pairs, array.shape, strict=True):
        most = math.inf if mode in ("constant", "edge") else length - (mode == "reflect")
        if min(pair) < 0 or max(pair) > most:
            return None
    return pairs


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = tensor(a)
    if (a._runs_at_once and not a._is_traced) or not _is_usual(a) or not a.size:
        return quietly(np.roll, a, shift, axis)
    source = a.ravel() if axis is None else a
    shape = source.shape
    steps: Iterable[Any]
    if type(shift) is int and type(axis) is int:
        steps = [(shift, normalize_axis_index(axis, len(shape)))]
    else:
        shift, axis = np.asarray(shift), tuple(axis) if type(axis) is list else axis
        if shift.ndim > 1 or shift.dtype.kind not in "iu" or not is_axes(axis):
            return NotImplemented
        axes = normalize_axis_tuple(0 if axis is None else axis, len(shape), allow_duplicate=True)
        steps = np.broadcast(shift, axes)
    shifts = [0] * len(shape)
    for step, each in steps:
        shifts[each] = (shifts[each] + int(step)) % shape[each]
    result = call_op("roll", (source,), tuple(shifts))
    return result.reshape(a.shape) if axis is None else result


concatenate: Rule = _join(np.concatenate, _concatenated)
stack: Rule = _join(np.stack, _stacked)
hstack: Rule = _join(np.hstack, lambda ranks: (int(ranks[0] > 1), [[] for _ in ranks]))
vstack: Rule = _join(np.vstack, lambda ranks: (0, [[0] * (n == 1) for n in ranks]))
column_stack: Rule = _join(np.column_stack, lambda ranks: (1, [[1] * (n == 1) for n in ranks]))
dstack: Rule = _join(np.dstack, lambda ranks: (2, [[0, 2][n - 1 :] for n in ranks]))
