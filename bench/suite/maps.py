"""Elementwise ops as people write their own: with ``np.vectorize``, or as loops over pixels."""

import math
from typing import Any

import numpy as np

from .case import fused
from .data import several, uniform


def _huber(error: float) -> float:
    if error > 0.75:
        return 0.75 * (error - 0.375)
    if error < -0.75:
        return 0.75 * (-error - 0.375)
    return 0.5 * error * error


def _vectorized(x: Any) -> Any:
    return np.vectorize(_huber)(x)


def _grey(image: Any) -> Any:
    rows, columns, _ = image.shape
    out = np.empty((rows, columns))
    for i in range(rows):
        for j in range(columns):
            out[i, j] = 0.299 * image[i, j, 0] + 0.587 * image[i, j, 1] + 0.114 * image[i, j, 2]
    return out


def _edges(u: Any) -> Any:
    out = np.zeros_like(u)
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            dx, dy = u[i, j + 1] - u[i, j - 1], u[i + 1, j] - u[i - 1, j]
            slope = math.sqrt(dx * dx + dy * dy)
            out[i, j] = slope if slope > 0.5 else 0
    return out


MAPS = [
    fused("vectorize 500,000", _vectorized, lambda: (uniform(500_000, "float64", -2, 2),)),
    fused("pixels 300**2", _grey, lambda: (uniform((300, 300, 3), "uint8", 0, 256),)),
    fused("neighbours 400**2", _edges, lambda: several(1, (400, 400), "float64")),
]
