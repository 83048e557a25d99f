"""Fit a curve for each sensor with the Adam optimiser: ``python training.py [SENSORS]``."""

import numpy as np
from timing import race, size

import tensorops as to


class Model:
    """A sensor's reading is ``tanh(gain * signal + offset)``."""

    def __init__(self, sensors: int) -> None:
        self.weights = np.zeros((2, sensors))
        self.momentum = np.zeros_like(self.weights)
        self.variance = np.zeros_like(self.weights)

    def gradient(self, signal: np.ndarray, readings: np.ndarray) -> np.ndarray:
        predicted = np.tanh(self.weights[0] * signal + self.weights[1])
        slope = 2 * (predicted - readings) * (1 - predicted**2)
        return np.stack([(slope * signal).mean(axis=0), slope.mean(axis=0)])

    def update(self, gradient: np.ndarray, step: int) -> None:
        self.momentum += 0.1 * (gradient - self.momentum)
        self.variance += 0.001 * (gradient**2 - self.variance)
        rate = 0.05 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        self.weights -= rate * self.momentum / (np.sqrt(self.variance) + 1e-8)


def train(signal: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Fusing this function fuses the methods that it calls."""
    model = Model(readings.shape[1])
    for step in range(1, 41):
        model.update(model.gradient(signal, readings), step)
    return model.weights


if __name__ == "__main__":
    rng, sensors = np.random.default_rng(0), size(20_000)
    signal = rng.normal(size=(64, sensors))
    readings = np.tanh(rng.uniform(0.5, 1.5, sensors) * signal + rng.normal(0, 0.2, sensors))
    race(lambda: train(signal, readings), lambda: to.fuse(train)(signal, readings))
