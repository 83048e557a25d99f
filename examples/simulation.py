"""Ripples from a drop in a square tank: ``python simulation.py [SIDE]``."""

import numpy as np
from timing import race, size

import tensorops as to


def laplacian(u: np.ndarray) -> np.ndarray:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def simulate(side: int, steps: int = 100) -> np.ndarray:
    """The water's height after so many steps of the damped wave equation."""
    x, y = np.meshgrid(np.linspace(-1, 1, side), np.linspace(-1, 1, side))
    height = np.exp(-50 * (x * x + y * y))
    velocity = np.zeros((side - 2, side - 2))
    for _ in range(steps):
        velocity = 0.999 * velocity + 0.25 * laplacian(height)
        height[1:-1, 1:-1] += velocity
    return height


if __name__ == "__main__":
    side = size(1000)
    race(lambda: simulate(side), lambda: to.fuse(simulate)(side))
