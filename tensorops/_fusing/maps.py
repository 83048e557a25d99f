"""``np.vectorize`` of a user's function, and a Series's ``map``, as loops for the machine."""

import dis
import gc
import itertools
import math
import sys
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

import numpy as np

from tensorops._core import is_from_a_signal, try_on_machine
from tensorops._fusing.callbacks import is_users_function

_CHUNK = 1 << 14  # elements. A broadcast argument is copied so many at a time.
_FINDERS = {"globals", "eval", "exec", "__import__"}  # of what a function does not name
_PYTHONS = {"b": bool, "i": int, "u": int, "f": float}  # what the function is given, by dtype


def _of_one(function: Any, out: Any, x: Any, as_x: Any) -> None:
    for i in range(len(out)):
        result = function(as_x(x[i]))
        out[i] = result


def _of_two(function: Any, out: Any, x: Any, as_x: Any, y: Any, as_y: Any) -> None:
    for i in range(len(out)):
        result = function(as_x(x[i]), as_y(y[i]))
        out[i] = result


def _of_three(
    function: Any, out: Any, x: Any, as_x: Any, y: Any, as_y: Any, z: Any, as_z: Any
) -> None:
    for i in range(len(out)):
        result = function(as_x(x[i]), as_y(y[i]), as_z(z[i]))
        out[i] = result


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


def _may_reach(value: Any, array: Any, seen: set[Any]) -> bool:
    """Whether code that has the value might write to the array."""
    if isinstance(value, int | float | complex | str | np.number | np.ufunc | None):
        return False
    if type(value) is np.ndarray:
        return bool(value.dtype.hasobject or np.may_share_memory(value, array))
    if type(value) is BuiltinFunctionType:
        value = value.__self__
    if type(value) is not FunctionType:
        return value is not np and value is not math
    if value in seen:
        return False
    seen.add(value)
    code, cells = value.__code__, value.__closure__ or ()
    if not _FINDERS.isdisjoint(code.co_names) or dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
        return True
    parts = [value.__globals__.get(name) for name in code.co_names]
    parts += [*(value.__defaults__ or ()), value.__kwdefaults__, *gc.get_referents(*cells)]
    parts += [*vars(value).values(), *(each for each in code.co_consts if type(each) is CodeType)]
    return any(_may_reach(part, array, seen) for part in parts)


def _as_it_is_now(array: Any, function: Any) -> Any:
    """NumPy and pandas read all the elements before the first call."""
    return array.copy() if _may_reach(function, array, set()) else array


def _failed_store(error: Exception, loop: Any) -> int | None:
    """The round, if the error is from the last line of one of _LOOPS."""
    last = max(line or 0 for *_, line in loop.__code__.co_lines())
    entry = error.__traceback__
    while entry is not None and entry.tb_frame.f_code.co_name != loop.__name__:
        entry = entry.tb_next
    return int(entry.tb_frame.f_locals["i"]) if entry and entry.tb_lineno == last else None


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
        shape = np.broadcast_shapes(*(each.shape for each in arrays))
    except ValueError:  # NumPy has its own words for that
        return NotImplemented
    ufunc, dtypes = mapping._get_ufunc_and_otypes(func=function, args=args)  # it may call once
    if ufunc.nout != 1 or np.dtype(dtypes[0]).kind not in "bif":
        results = ufunc(*(np.asarray(each, object) for each in args))
        if ufunc.nout == 1:
            return np.asanyarray(results, dtypes[0])
        return tuple(map(np.asanyarray, results, dtypes))
    out, loop = np.empty(shape, dtypes[0]), _LOOPS[len(args)]
    arrays = [np.broadcast_to(_as_it_is_now(each, function), shape) for each in arrays]
    flat = [each.reshape(-1) if each.flags.c_contiguous else each.flat for each in arrays]
    done, gains, failure = 0, True, None
    while done < out.size:
        part, *chunks = (each[done : done + _CHUNK] for each in (out.reshape(-1), *flat))
        results = None if gains else ufunc(*(each.astype(object) for each in chunks))
        try:
            if gains:
                pairs = (item for each in chunks for item in (each, _PYTHONS[each.dtype.kind]))
                gains = try_on_machine(loop, function, part, *pairs)
            elif failure is None:
                part[...] = results
            done += _CHUNK
        except Exception as error:
            last_called = _failed_store(error, loop) if gains else _CHUNK - 1
            if last_called is None or is_from_a_signal(error):
                raise
            gains, done, failure = False, done + last_called + 1, error
    if failure is not None:  # only now, since NumPy casts after all the calls
        raise failure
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
    x, out, kinds = _as_it_is_now(x, function), np.empty(x.size), np.zeros(x.size, np.uint8)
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
    rest = kind(x, index=series.index, copy=False).__finalize__(series)
    return getattr(rest, method.__name__)(
        lambda value: y if (y := next(known, known)) is not known else function(value)
    )
