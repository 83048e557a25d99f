"""Python loops over elements and over small arrays, in code that Numba takes as it is."""

from typing import Any

import numpy as np

from .case import fused
from .data import RNG, several


def _moving_average(x: Any, weight: float) -> Any:
    out = np.empty_like(x)
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = weight * x[i] + (1 - weight) * out[i - 1]
    return out


def _time_warp(a: Any, b: Any) -> Any:
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            best = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + best
    return cost


def _gauss_seidel(u: Any, sweeps: int) -> Any:
    rows, columns = u.shape
    for _ in range(sweeps):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


def _mandelbrot(side: int, most: int) -> Any:
    counts = np.zeros((side, side), np.int64)
    for row in range(side):
        for column in range(side):
            c = complex(3 * column / side - 2, 3 * row / side - 1.5)
            z, count = 0j, 0
            while count < most and abs(z) <= 2:
                z = z * z + c
                count += 1
            counts[row, column] = count
    return counts


ELEMENT_LOOPS = [
    fused(
        "moving average 300,000", _moving_average, lambda: (*several(1, 300_000, "float64"), 0.1)
    ),
    fused("time warping 400**2", _time_warp, lambda: several(2, 400, "float64")),
    fused(
        "Gauss-Seidel 100**2",
        _gauss_seidel,
        lambda: (*several(1, (100, 100), "float64"), 20),
        in_place=True,
    ),
    fused("Mandelbrot 200**2", _mandelbrot, lambda: (200, 100)),
]


def lorenz(state: Any) -> Any:
    """The rates of change."""
    x, y, z = state
    return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


def _runge_kutta(state: Any, dt: float, steps: int) -> Any:
    path = np.empty((steps, 3))
    for i in range(steps):
        k1 = lorenz(state)
        k2 = lorenz(state + dt / 2 * k1)
        k3 = lorenz(state + dt / 2 * k2)
        k4 = lorenz(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        path[i] = state
    return path


def _kalman(readings: Any, motion: Any, sensor: Any, drift: Any, noise: Any) -> Any:
    state, covariance, track = np.zeros(4), np.eye(4), np.empty((len(readings), 4))
    for i, reading in enumerate(readings):
        state = motion @ state
        covariance = motion @ covariance @ motion.T + drift
        gain = covariance @ sensor.T @ np.linalg.inv(sensor @ covariance @ sensor.T + noise)
        state = state + gain @ (reading - sensor @ state)
        covariance = (np.eye(4) - gain @ sensor) @ covariance
        track[i] = state
    return track


def _tracking() -> tuple[Any, ...]:
    """Noisy positions on a plane, and a model of constant velocity."""
    readings = RNG.normal(0.1, 0.1, (5000, 2)).cumsum(0) + RNG.normal(0, 0.5, (5000, 2))
    return readings, np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(2, 4), np.eye(4) / 100, np.eye(2) / 4


# The Lorenz system runs for too short a time for its chaos to magnify a peer's last bits.
SMALL_ARRAYS = [
    fused("Runge-Kutta 5,000", _runge_kutta, lambda: (np.ones(3), 0.002, 5000)),
    fused("Kalman filter 5,000", _kalman, _tracking),
]
