"""Large arrays of random numbers from ``np.random``'s functions, with NumPy's bits and its stream.

Each rule has the parameters of RandomState's method of its name, and gives a plan or None.
"""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorops._core import fill_normal, fill_poisson, fill_uniform, new_result, words_used

_FEWEST = 2048  # draws. Half as many just repay the microseconds that are spent here.
_MOST_EVENTS = 10  # from that mean on, NumPy has another method for Poisson's
_WORDS = 624  # of the Mersenne Twister's state


class _Plan(NamedTuple):
    size: Any
    dtype: str
    fill: Callable[[Any, Any, Any], None]  # given the RandomState, its bit generator and a vector


def _are_finite(*values: Any) -> bool:
    return all(type(each) in (int, float, np.float64) and abs(each) < 1e300 for each in values)


def _uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> _Plan | None:
    def fill(generator: Any, bits: Any, out: Any) -> None:
        fill_uniform(bits, out, low, float(high) - float(low))

    return _Plan(size, "d", fill) if _are_finite(low, high) else None


def _normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> _Plan | None:
    def fill(generator: Any, bits: Any, out: Any) -> None:
        """NumPy draws pairs, and keeps the second for later. So it makes both ends itself."""
        used = words_used(bits)
        out[0], start = generator.normal(loc, scale), 1
        if words_used(bits) != used:
            out[1], start = generator.normal(loc, scale), 2
        fill_normal(bits, out[start:], loc, scale)
        if (len(out) - start) % 2:
            out[-1] = generator.normal(loc, scale)

    return _Plan(size, "d", fill) if _are_finite(loc, scale) and scale > 0 else None


def _poisson(lam: Any = 1.0, size: Any = None) -> _Plan | None:
    def fill(generator: Any, bits: Any, out: Any) -> None:
        fill_poisson(bits, out, math.exp(-lam))

    return _Plan(size, "l", fill) if _are_finite(lam) and 0 < lam < _MOST_EVENTS else None


RULES: dict[str, Any] = {
    "rand": lambda *size: _uniform(size=size),
    "random": lambda size=None: _uniform(size=size),
    "random_sample": lambda size=None: _uniform(size=size),
    "uniform": _uniform,
    "randn": lambda *size: _normal(size=size),
    "standard_normal": lambda size=None: _normal(size=size),
    "normal": _normal,
    "poisson": _poisson,
}
_SAMPLES = {"uniform": (0.3, 1.7), "normal": (0.3, 1.7), "poisson": (0.7,)}


def _fill(plan: Any, generator: Any, out: Any) -> Any:
    bits = generator._bit_generator
    with bits.lock:
        if not 0 <= words_used(bits) <= _WORDS:
            return NotImplemented
        plan.fill(generator, bits, out.reshape(-1))
    return out


@functools.cache
def _agrees_with_numpy() -> bool:
    """It may have changed its methods, or its compiler may have fused their products."""
    ours, theirs = np.random.RandomState(0), np.random.RandomState(0)
    bits: Any = ours._bit_generator
    # An older NumPy's lock cannot be held over its own calls, as a call's draws need.
    if type(bits.lock) is not type(threading.RLock()) or words_used(bits) != _WORDS:
        return False
    for name, parameters in _SAMPLES.items():
        wanted = getattr(theirs, name)(*parameters, 1001)
        plan = RULES[name](*parameters)
        if not np.array_equal(_fill(plan, ours, np.empty_like(wanted)), wanted):
            return False
    return True


def in_bulk(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The result of a call of a RandomState's method; or NotImplemented, with nothing drawn."""
    generator, name = method.__self__, method.__name__
    try:
        plan = RULES[name](*args, **kwargs)
    except TypeError:
        return NotImplemented
    if plan is None:
        return NotImplemented
    shape = plan.size if type(plan.size) is tuple else (plan.size,)
    if not all(type(each) in (int, np.intp) and each > 0 for each in shape):
        return NotImplemented
    if (
        not _FEWEST <= math.prod(map(int, shape)) < 1 << 40
        or len(shape) > 32
        or type(generator) is not np.random.RandomState
        or method != getattr(generator, name)
        or type(generator._bit_generator) is not np.random.MT19937
        or not _agrees_with_numpy()
    ):
        return NotImplemented
    return _fill(plan, generator, new_result(shape, np.dtype(plan.dtype)))
