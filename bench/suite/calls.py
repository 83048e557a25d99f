"""Large work behind the user's own classes, and in compiled functions."""

from typing import Any

import numpy as np

from .case import fused
from .data import several


class _Field:
    def __init__(self, values: Any) -> None:
        self.values = values

    def __add__(self, other: "_Field") -> Any:
        return _formula(self.values, other.values)

    @property
    def speed(self) -> Any:
        return _formula(self.values, self.values)


def _formula(x: Any, y: Any) -> Any:
    return np.sqrt(x * x + y * y) * 0.5 + (x - y) * (x + y)


def _pair() -> tuple[Any, ...]:
    return several(2, 1_000_000, "float64")


def _repeat(function: Any) -> Any:
    for _ in range(30):
        result = function()
    return result


def _after_a_trivial_loop(x: Any, y: Any) -> Any:
    return _repeat(lambda: 1) + _repeat(lambda: _formula(x, y))


OBJECTS = [
    fused("a loop that was trivial", _after_a_trivial_loop, _pair),
    fused("an operator", lambda x, y: _Field(x) + _Field(y), _pair),
    fused("a property", lambda x, _: _Field(x).speed, _pair),
    fused("map", lambda x, y: next(map(_formula, [x], [y])), _pair),
]
_TABLE = np.linspace(-1, 3, 200)


def _filtered(name: str, *args: Any) -> Any:
    def run(x: Any) -> Any:
        from scipy import ndimage

        return getattr(ndimage, name)(x * 2 + 1, *args)

    return run


def _image() -> tuple[Any, ...]:
    return several(1, (2048, 1024), "float64")


def _times() -> tuple[Any, ...]:
    return tuple((x * 1e8).astype("M8[s]") for x in several(2, (2048, 1024), "float64"))


def _transform(x: Any) -> Any:
    return np.fft.ifft2(np.fft.fft2(x) * 0.5).real


CALLS = [
    fused("rfft", lambda x: np.abs(np.fft.rfft(x - 0.5)) ** 2, _image),
    fused("sort", lambda x: np.sort(x * 2 + 1), _image),
    fused("interp", lambda x: np.interp(x * 2 + 1, _TABLE, _TABLE**2), _image),
    fused("gaussian_filter", _filtered("gaussian_filter", 2), _image),
    fused("sobel", _filtered("sobel"), _image),
    fused("histogram", lambda x: np.histogram(x * 2 + 1, 100), _image),
    fused("bincount", lambda x: np.bincount((x * 25).astype(int).ravel()), _image),
    fused("choose", lambda x: np.choose((x / 4).astype(int), [x, x * 2, -x]), _image),
    fused("nonzero", lambda x: np.nonzero(x * 2 + 1 > 15), _image),
    fused("times", lambda start, end: (end - start) / np.timedelta64(1, "h") * 0.5, _times),
    fused("fft2 and back", _transform, lambda: several(1, (512, 512), "float64")),
]
