"""``np.vectorize`` of a user's function, and a Series's ``map``, as loops for the machine."""

import itertools
import sys
from typing import Any

import numpy as np

from tensorops._core import try_on_machine
from tensorops._fusing.callbacks import is_users_function

_CHUNK = 1 << 14  # elements. A broadcast argument is copied so many at a time.
_PYTHONS = {"b": bool, "i": int, "u": int, "f": float}  # what the function is given, by dtype


def _of_one(function: Any, out: Any, x: Any, as_x: Any) -> None:
    for i in range(len(out)):
        out[i] = function(as_x(x[i]))


def _of_two(function: Any, out: Any, x: Any, as_x: Any, y: Any, as_y: Any) -> None:
    for i in range(len(out)):
        out[i] = function(as_x(x[i]), as_y(y[i]))


def _of_three(
    function: Any, out: Any, x: Any, as_x: Any, y: Any, as_y: Any, z: Any, as_z: Any
) -> None:
    for i in range(len(out)):
        out[i] = function(as_x(x[i]), as_y(y[i]), as_z(z[i]))


_KINDS: list[Any] = [None, float, np.float64, int]
_LOOPS: dict[int, Any] = {1: _of_one, 2: _of_two, 3: _of_three}


def _while_real(function: Any, out: Any, kinds: Any, x: Any, as_x: Any, others: list[Any]) -> None:
    """Until a result has a type that is not in _KINDS, or is too large. That goes into `others`."""
    for i in range(len(out)):
        y = function(as_x(x[i]))
        if type(y) is float:
            kinds[i] = 1
        elif type(y) is np.float64:
            kinds[i] = 2
        elif type(y) is int and abs(y) < 1e15:
            kinds[i] = 3
        else:
            others.append(y)
            return
        out[i] = y


def _is_usual(array: np.ndarray[Any, Any]) -> bool:
    """In C order, so that the result is too."""
    return array.dtype.kind in _PYTHONS and array.itemsize <= 8 and array.flags.c_contiguous


def vectorized(mapping: Any, args: tuple[Any, ...]) -> Any:
    """Call it; or give NotImplemented, having called nothing."""
    function, options = mapping.pyfunc, (mapping.excluded, mapping.signature, mapping.cache)
    are_usual = all(type(each) in (np.ndarray, int, float) for each in args)
    if any(options) or len(args) not in _LOOPS or not are_usual or not is_users_function(function):
        return NotImplemented
    arrays = list(map(np.asarray, args))
    if not all(map(_is_usual, arrays)):
        return NotImplemented
    try:
        arrays = list(np.broadcast_arrays(*arrays))
    except ValueError:  # NumPy has its own words for that
        return NotImplemented
    ufunc, dtypes = mapping._get_ufunc_and_otypes(func=function, args=args)  # it may call once
    if ufunc.nout != 1 or np.dtype(dtypes[0]).kind not in "bif":
        results = ufunc(*(np.asarray(each, object) for each in args))
        if ufunc.nout == 1:
            return np.asanyarray(results, dtypes[0])
        return tuple(map(np.asanyarray, results, dtypes))
    out, gains = np.empty(arrays[0].shape, dtypes[0]), True
    flat = [each.reshape(-1) if each.flags.c_contiguous else each.flat for each in arrays]
    for start in range(0, out.size, _CHUNK):
        part, *chunks = (each[start : start + _CHUNK] for each in (out.reshape(-1), *flat))
        if gains:
            pairs = (item for each in chunks for item in (each, _PYTHONS[each.dtype.kind]))
            gains = try_on_machine(_LOOPS[len(args)], function, part, *pairs)
        else:
            part[...] = ufunc(*(each.astype(object) for each in chunks))
    return out


def mapped(method: Any, function: Any) -> Any:
    """Call a Series's method with the function; or give NotImplemented, having called nothing."""
    series, kind = method.__self__, getattr(sys.modules.get("pandas"), "Series", None)
    if type(series) is not kind or method.__func__ not in (kind.map, kind.apply):
        return NotImplemented
    x = series.array.to_numpy() if isinstance(series.dtype, np.dtype) else None
    if x is None or x.size < _CHUNK // 8 or x.dtype.kind not in _PYTHONS or x.itemsize > 8:
        return NotImplemented
    if not is_users_function(function):
        return NotImplemented
    out, kinds = np.empty(x.size), np.zeros(x.size, np.uint8)
    others: list[Any] = []
    for start in range(0, x.size, _CHUNK):
        parts = (each[start : start + _CHUNK] for each in (out, kinds, x))
        if (
            not try_on_machine(_while_real, function, *parts, _PYTHONS[x.dtype.kind], others)
            or others
        ):
            break
    if kinds[-1]:
        values = out.astype(np.int64) if kinds.min() == _KINDS.index(int) else out
        return kind(values, index=series.index, copy=False).__finalize__(series, method.__name__)
    # pandas is given the results so far, and decides what dtype they make with the rest.
    done = (_KINDS[number](y) for number, y in zip(kinds[kinds > 0].tolist(), out, strict=False))
    known = itertools.chain(done, others)
    return method(lambda value: y if (y := next(known, known)) is not known else function(value))
