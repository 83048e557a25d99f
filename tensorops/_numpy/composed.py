"""NumPy's functions that are a few ops."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tensorops._core import Handle, assign, call_op, empty_beside, functions, is_numpy_code, quietly
from tensorops._numpy import simple
from tensorops._numpy.arguments import (
    WEAK,
    in_c_order,
    is_integer,
    is_numpys_own,
    operand,
    tensor,
)  # fmt: skip

_FEWEST_COUNTED = 1 << 15
_MOST_CHOICES = 12  # since each is computed for every element


def diff(a: Any, n: Any = 1, axis: Any = -1, *ends: Any, **named_ends: Any) -> Any:
    if ends or named_ends or not (is_integer(n) and is_integer(axis)) or n < 0 or not a.ndim:
        return NotImplemented
    before = [slice(None)] * (normalize_axis_index(axis, a.ndim) if n else 0)
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not all(isinstance(each, list | tuple | Handle) for each in (condlist, choicelist)):
        return NotImplemented
    conditions, choices = list(map(tensor, condlist)), list(map(operand, [*choicelist, default]))
    if len(conditions) != len(choices) - 1 or {each.dtype.kind for each in conditions} != {"b"}:
        return NotImplemented
    if not all(map(is_numpys_own, choices)):
        return NotImplemented
    dtype = np.result_type(*(getattr(choice, "dtype", choice) for choice in choices))
    # Once the dtype is settled, NumPy casts Python numbers as it does arrays.
    *choices, last = (np.asarray(each) if type(each) in WEAK else each for each in choices)
    if not all(np.can_cast(choice.dtype, dtype, "same_kind") for choice in choices):
        return NotImplemented
    result: Any = last if isinstance(last, Handle) else last.astype(dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = functions.where(condition, choice, result, dtype=dtype)
    return in_c_order(result) if result.ndim else quietly(np.array, result)


def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    a = tensor(a)
    if type(choices) not in (list, tuple) or out is not None or type(mode) is not str:
        return NotImplemented
    count, choices = len(choices), list(map(operand, choices))
    if not (1 < count <= _MOST_CHOICES and a.ndim and a.size and np.can_cast(a.dtype, np.intp)):
        return NotImplemented
    if mode not in ("raise", "clip") or any(
        type(each) is int and not 0 <= each <= 127 for each in choices
    ):
        return NotImplemented
    if mode == "raise" and not _holds_everywhere((a >= 0) & (a < count)):
        return NotImplemented
    return select([a <= number for number in range(count - 1)], choices[:-1], choices[-1])


def _fill_where(destination: Any, mask: Any, values: Any) -> Any:
    """For the values that NumPy takes under any rule of casting."""
    mask, values = tensor(mask), operand(values)
    if not isinstance(destination, Handle) or mask.dtype != bool or not destination.ndim:
        return NotImplemented
    # NumPy reads the mask as it goes, and so would see its own writes to an array of bools.
    if destination.dtype == bool or np.ndim(values) > destination.ndim:
        return NotImplemented
    if type(values) in WEAK:
        if np.result_type(destination.dtype, values) != destination.dtype:
            return NotImplemented
        try:
            values = np.array(values, destination.dtype)
        except OverflowError:  # which NumPy 2.0 lets wrap around
            return NotImplemented
    if values.dtype != destination.dtype:
        return NotImplemented
    call_op("masked_fill_", (values, mask, destination), (), destination, destination.dtype)
    return None


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    is_usual = type(casting) is str and casting in ("same_kind", "unsafe")
    return _fill_where(dst, where, src) if is_usual else NotImplemented


def putmask(a: Any, /, mask: Any, values: Any) -> Any:
    """Values of any other shape would repeat, and not broadcast."""
    is_usual = np.shape(mask) == np.shape(a) and np.shape(values) in ((), np.shape(a))
    return _fill_where(a, mask, values) if is_usual else NotImplemented


def place(arr: Any, mask: Any, vals: Any) -> Any:
    if not np.ndim(vals):
        return putmask(arr, mask, vals)
    mask, vals = tensor(mask), tensor(vals)
    if not (
        isinstance(arr, Handle) and arr.ndim and arr.dtype == vals.dtype and mask.dtype == bool
    ):
        return NotImplemented
    if mask.shape != arr.shape or vals.shape != (int(np.count_nonzero(mask)),):
        return NotImplemented  # they would repeat, or be left over
    if arr.dtype == bool or quietly(np.may_share_memory, arr, vals):
        return NotImplemented
    tensor(arr)[mask] = vals
    return None


def extract(condition: Any, arr: Any) -> Any:
    condition, arr = tensor(condition), tensor(arr)
    is_usual = condition.dtype == bool and arr.ndim and condition.shape == arr.shape
    return arr[condition] if is_usual else NotImplemented


def _spread(x: Any, shape: list[int], spread: list[int], source: list[int]) -> Any:
    """A new array that, seen in the shape `spread`, is x broadcast from the shape `source`."""
    out = empty_beside(x, tuple(shape), x.dtype)
    assign(out.reshape(spread), x.reshape(source))
    return out


def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = tensor(a)
    if type(repeats) is not int or repeats < 1 or not (axis is None or is_integer(axis)):
        return NotImplemented
    if not (a.ndim and a.size and a.dtype.isnative):
        return NotImplemented
    lengths = [a.size] if axis is None else list(a.shape)
    axis = normalize_axis_index(axis or 0, len(lengths))
    before, after = lengths[: axis + 1], lengths[axis + 1 :]
    lengths[axis] *= repeats
    return _spread(a, lengths, [*before, repeats, *after], [*before, 1, *after])


def tile(A: Any, reps: Any) -> Any:
    a, reps = tensor(A), list(reps) if type(reps) in (list, tuple) else [reps]
    if not all(type(count) is int and count > 0 for count in reps) or set(reps) <= {1}:
        return NotImplemented
    if not (a.ndim and a.size and a.dtype.isnative):
        return NotImplemented
    rank = max(a.ndim, len(reps))
    pairs = list(
        zip([1] * (rank - len(reps)) + reps, (1,) * (rank - a.ndim) + a.shape, strict=True)
    )
    spread, source = [n for pair in pairs for n in pair], [n for _, m in pairs for n in (1, m)]
    tiled = _spread(a, [count * length for count, length in pairs], spread, source)
    return tiled[...]  # NumPy's is a view too


def histogram(a: Any, bins: Any = 10, range: Any = None, *others: Any, **named: Any) -> Any:
    """For equal bins. NumPy finds each by a formula, and then corrects that by its edges."""
    a = tensor(a)
    if (
        others
        or named
        or type(bins) is not int
        or a.dtype != np.float64
        or a.size < _FEWEST_COUNTED
    ):
        return NotImplemented
    if not is_numpy_code(a) or not (range is None or {type(end) for end in range} <= {int, float}):
        return NotImplemented
    ends = [functions.min(a), functions.max(a)] if range is None else []
    edges = np.histogram_bin_edges([float(end) for end in ends], bins, range)
    first, last = float(edges[0]), float(edges[-1])
    step = (last - first) / bins
    if not (step > 1e-300 and np.array_equal(edges[:-1], np.arange(bins) * step + first)):
        return NotImplemented
    places = functions.floor((a - first) / (last - first) * bins)
    places = places - (places == bins)
    places = places - (a < places * step + first)
    places = places + ((a >= (places + 1) * step + first) & (places != bins - 1))
    places = functions.where((a >= first) & (a <= last), places, bins).astype(np.intp)
    return np.bincount(places._values().ravel("K"), minlength=bins + 1)[:bins].copy(), edges


def outer(a: Any, b: Any, out: Any = None) -> Any:
    return functions.mul(tensor(a).ravel()[:, None], tensor(b).ravel(), out=out)


def triangle(is_upper: bool, m: Any, k: Any = 0) -> Any:
    m = tensor(m)
    if type(k) is not int or m.ndim < 2 or abs(k) >= m.size or not m._in_c_order:
        return NotImplemented
    rows, columns = m.shape[-2:]
    diagonals = np.arange(1 - rows, columns)
    kept = diagonals >= k if is_upper else diagonals <= k
    mask = np.ndarray((rows, columns), bool, kept, rows - 1, (-1, 1))  # a byte for each diagonal
    return simple.where(mask, m, np.zeros((), m.dtype))


def polyval(p: Any, x: Any) -> Any:
    x = tensor(x)
    y = np.zeros_like(x)
    for coefficient in tensor(p):
        y = y * x + coefficient
    return y


def _holds_everywhere(truths: Any) -> bool:
    return bool(functions.all(tensor(truths))._values())


def allclose(*args: Any, **kwargs: Any) -> Any:
    close = simple.isclose(*args, **kwargs)
    return close if close is NotImplemented else _holds_everywhere(close)


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    try:
        x, y = tensor(a1), tensor(a2)
    except ValueError:  # a ragged list
        return False
    if x.shape != y.shape:
        return False
    return _holds_everywhere((x == y) | ((x != x) & (y != y)) if equal_nan else x == y)
