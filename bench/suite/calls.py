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


OBJECTS = [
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


CALLS = [
    fused("rfft", lambda x: np.abs(np.fft.rfft(x - 0.5)) ** 2, _image),
    fused("sort", lambda x: np.sort(x * 2 + 1), _image),
    fused("interp", lambda x: np.interp(x * 2 + 1, _TABLE, _TABLE**2), _image),
    fused("gaussian_filter", _filtered("gaussian_filter", 2), _image),
    fused("sobel", _filtered("sobel"), _image),
]
