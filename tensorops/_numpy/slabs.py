"""Run NumPy's own function on slabs of a large array, on every core. So the bits are NumPy's.

Each of the public functions here is given NumPy's, and then its arguments. It gives NotImplemented
if the call is not worth sharing, fails or would warn, and NumPy then makes it in its own way.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import get_num_threads, is_from_a_signal, new_result, share_calls
from tensorops._numpy.arguments import UNSET

Function = Callable[..., Any]
_FEWEST = 1 << 17  # elements. On half as many, the threads' turns at the GIL cost the gain.
_SLAB = 1 << 16  # elements, whose result is still in the cache when it is copied to its place
_COST = 4  # nanoseconds an element. Work that takes longer is timed as it runs.
_LINES = 8  # An FFT takes so many at once, and might round a remainder otherwise.


class _Declined(Exception):
    pass


def _or_declining(attempt: Function) -> Function:
    @functools.wraps(attempt)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        events: Any = {event: "raise" for event, how in np.geterr().items() if how != "ignore"}
        try:
            with np.errstate(**events):
                return attempt(*args, **kwargs)
        except Exception as error:
            if is_from_a_signal(error):
                raise
            return NotImplemented

    return guarded


def _require(*arrays: Any, kinds: str = "biufc") -> None:
    """Only from C order, with gaps or without, is NumPy's result sure to be in C order too."""
    for x in arrays:
        if type(x) is not np.ndarray or x.size < _FEWEST:
            raise _Declined
        steps = [step for step, length in zip(x.strides, x.shape, strict=True) if length > 1]
        if not all(outer > inner for outer, inner in itertools.pairwise([*steps, 0])):
            raise _Declined
        if x.dtype.kind not in kinds or x.shape != arrays[0].shape or get_num_threads() == 1:
            raise _Declined


def _slabs(length: int, size: int) -> list[slice]:
    count = get_num_threads() * max(size // (_SLAB * get_num_threads()), 1)
    step = -(-length // count)
    step += -step % _LINES if step > _LINES else 0
    return [slice(start, start + step) for start in range(0, length, step)]


def _share(work: Function, parts: list[Any], size: int) -> list[Any]:
    results = [None] * len(parts)

    def task(index: int) -> None:
        results[index] = work(parts[index])

    errors = share_calls(task, len(parts), _COST * size)
    if errors:  # a handler's comes first
        raise max(
            errors, key=lambda each: not isinstance(each, Exception) or is_from_a_signal(each)
        )
    return results


def _by_places(function: Function, arrays: list[Any], axis: int = 0, has_out: bool = False) -> Any:
    """The function treats each place along that axis of the arrays by itself."""
    before, length = (slice(None),) * axis, arrays[0].shape[axis]
    sample = function(*(x[(*before, slice(1))] for x in arrays))
    out = new_result((*sample.shape[:axis], length, *sample.shape[axis + 1 :]), sample.dtype)

    def work(slab: slice) -> None:
        *parts, place = (x[(*before, slab)] for x in (*arrays, out))
        if has_out:
            function(*parts, out=place)
        else:
            place[...] = function(*parts)

    _share(work, _slabs(length, out.size), out.size)
    return out


def _along(function: Function, x: Any, axis: Any, has_out: bool = False) -> Any:
    """The function works on lines along that axis."""
    _require(x)
    if type(axis) is not int or not -x.ndim <= axis < x.ndim:
        raise _Declined
    others = [other for other in range(x.ndim) if other != axis % x.ndim and x.shape[other] > 1]
    return _by_places(function, [x], others[0], has_out)


@_or_declining
def along_an_axis(place: int, function: Function, x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a function of lines, whose ``axis`` has that place after the array, or else is -1."""
    axis = args[place] if len(args) > place else kwargs.get("axis", -1)
    has_out = function is getattr(np.fft, function.__name__, None)
    return _along(lambda part, **out: function(part, *args, **kwargs, **out), x, axis, has_out)


@_or_declining
def along_axes(
    function: Function, x: Any, s: None = None, axes: Any = UNSET, norm: Any = None
) -> Any:
    """For an FFT of several axes, which NumPy makes one axis at a time."""
    name = function.__name__
    if axes is UNSET:
        axes = (-2, -1) if name.endswith("2") else None
    axes = list(range(x.ndim) if axes is None else axes)
    *others, last = axes
    if s is not None or ("r" in name and len(axes) != 2):  # whose order depends on NumPy's version
        raise _Declined
    steps = [(name[:-1], last), *((name[:-1].replace("r", ""), axis) for axis in others[::-1])]
    for step, axis in steps[:: -1 if name.startswith("ir") else 1]:
        x = _along(functools.partial(getattr(np.fft, step), axis=axis, norm=norm), x, axis, True)
    return x


@_or_declining
def for_each_element(place: int, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For a search of short tables, for the elements of the argument at that place."""
    before, x, rest = args[:place], args[place], args[place + 1 :]
    others = *before, *rest, *kwargs.values()
    _require(x)
    if sum(len(each) for each in others if np.ndim(each)) > _SLAB // 8:
        raise _Declined
    # NumPy starts each search where the last one ended, which shows if the table is not sorted.
    table, has_sorter = np.asarray(args[1 - place]), place and (len(args) > 3 or "sorter" in kwargs)
    if has_sorter or not (table[:-1] <= table[1:]).all():
        raise _Declined
    found = _by_places(lambda part: function(*before, part, *rest, **kwargs), [x.reshape(-1)])
    found.resize(x.shape, refcheck=False)  # unlike a view, it owns its memory as NumPy's does
    return found


@_or_declining
def gather(function: Function, table: Any, key: tuple[Any, ...]) -> Any:
    """For ``table[i, j]``, with an array of indices for each axis."""
    _require(*key, kinds="iu")
    if type(table) is not np.ndarray or len(key) != table.ndim or table.dtype.kind not in "biufc":
        raise _Declined
    return _by_places(lambda *parts: table[parts], list(key))


@_or_declining
def on_times(function: Function, *operands: Any) -> Any:
    """For an operator on ``datetime64`` or ``timedelta64``."""
    arrays = [each for each in operands if type(each) is np.ndarray]
    _require(*arrays, kinds="mMiuf")
    if not all(
        type(each) in (np.ndarray, int, float, np.datetime64, np.timedelta64) for each in operands
    ):
        raise _Declined
    ufunc = _UFUNCS[function.__name__]

    def on_parts(*parts: Any, **out: Any) -> Any:
        given = iter(parts)
        return ufunc(
            *(next(given) if type(each) is np.ndarray else each for each in operands), **out
        )

    return _by_places(on_parts, arrays, has_out=True)


_UFUNCS: dict[str, Any] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "lt": np.less, "le": np.less_equal,
    "gt": np.greater, "ge": np.greater_equal, "eq": np.equal, "ne": np.not_equal,
}  # fmt: skip


@_or_declining
def nonzero(function: Function, mask: Any) -> Any:
    """NumPy is far quicker on one axis. Its result is the columns of one array."""
    _require(mask, kinds="b")
    if mask.ndim == 1:
        raise _Declined
    flat, slabs = mask.reshape(-1), _slabs(mask.size, mask.size)
    starts = [0, *itertools.accumulate(int(np.count_nonzero(flat[slab])) for slab in slabs)]
    out = new_result((starts[-1], mask.ndim), np.dtype(np.intp))

    def work(index: int) -> None:
        places, rows = flat[slabs[index]].nonzero()[0], out[starts[index] : starts[index + 1]]
        places += slabs[index].start
        for axis in range(mask.ndim - 1, 0, -1):
            outer = places // mask.shape[axis]
            rows[:, axis], places = places - outer * mask.shape[axis], outer
        rows[:, 0] = places

    _share(work, list(range(len(slabs))), mask.size)
    return tuple(out.T)
