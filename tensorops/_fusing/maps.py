"""``np.vectorize`` of a user's function, as a loop for the machine."""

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


_LOOPS: dict[int, Any] = {1: _of_one, 2: _of_two, 3: _of_three}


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
    ufunc, dtypes = mapping._get_ufunc_and_otypes(
        func=function, args=args
    )  # which may call it once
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
