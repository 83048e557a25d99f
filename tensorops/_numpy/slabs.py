"""Run NumPy's own function on slabs of a large array, on every core. So the bits are NumPy's.

Each of the public functions here is given NumPy's, and then its arguments. It gives NotImplemented
if the call is not worth sharing or fails, and NumPy then makes it in its own way.
"""

import contextlib
import contextvars
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import get_num_threads, is_from_a_signal

Function = Callable[..., Any]
_FEWEST = 1 << 19  # elements. On half as many, an FFT lost by its threads and its copies.
_SLAB = 1 << 15  # elements, whose result is still in the cache when it is copied to its place


def _is_worth_it(x: Any) -> bool:
    """Only C order is sure to give NumPy's result the order that it has here."""
    is_large = type(x) is np.ndarray and x.size >= _FEWEST and x.flags.c_contiguous
    return is_large and x.dtype.kind in "biufc" and get_num_threads() > 1


def _on_slabs(function: Function, x: Any, axis: int) -> Any:
    """The function treats each place along that axis by itself."""
    length = x.shape[axis]
    step = max(_SLAB * length // x.size, 1)
    first, *others = ((slice(None),) * axis + (slice(i, i + step),) for i in range(0, length, step))
    keys, done = iter(others), [first]

    def work() -> None:
        for key in keys:
            out[key] = function(x[key])
            done.append(key)

    def help_out() -> None:
        with contextlib.suppress(Exception):  # `done` then lacks a slab
            work()

    helpers = []
    try:
        part = function(x[first])
        out = np.empty((*part.shape[:axis], length, *part.shape[axis + 1 :]), part.dtype)
        out[first] = part
        for _ in range(min(get_num_threads() - 1, len(others))):
            helper = threading.Thread(target=contextvars.copy_context().run, args=[help_out])
            helper.start()
            helpers.append(helper)
        work()
    except Exception as error:
        if is_from_a_signal(error):
            raise
        return NotImplemented
    finally:
        for helper in helpers:
            helper.join()
    return out if len(done) > len(others) else NotImplemented


def _along(function: Function, x: Any, axis: Any) -> Any:
    """The function works on lines along that axis."""
    if not _is_worth_it(x) or type(axis) is not int or not -x.ndim <= axis < x.ndim:
        return NotImplemented
    others = [other for other in range(x.ndim) if other != axis % x.ndim and x.shape[other] > 1]
    return _on_slabs(function, x, others[0]) if others else NotImplemented


def along_an_axis(place: int, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For a function of lines, whose ``axis`` is the argument at that place, and -1 by default."""
    axis = args[place] if len(args) > place else kwargs.get("axis", -1)
    return _along(lambda x: function(x, *args[1:], **kwargs), args[0] if args else None, axis)


def for_each_element(place: int, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For a search of short tables, for the elements of the argument at that place."""
    before, rest = args[:place], args[place + 1 :]
    others = *before, *rest, *kwargs.values()
    sizes = [len(each) for each in others if type(each) in (list, tuple) or np.ndim(each)]
    if len(args) <= place or not _is_worth_it(x := args[place]) or sum(sizes) > _SLAB // 8:
        return NotImplemented
    found = _on_slabs(lambda part: function(*before, part, *rest, **kwargs), x.reshape(-1), 0)
    if found is not NotImplemented:
        found.resize(x.shape, refcheck=False)  # unlike a view, it owns its memory as NumPy's does
    return found
