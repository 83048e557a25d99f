"""Ordinary NumPy functions need only the decorator."""

import numpy as np
import pytest
import scipy.special

import tensorops as to


def softmax(x, y):
    shifted = np.exp(x - x.max(axis=-1, keepdims=True))
    return shifted / shifted.sum(axis=-1, keepdims=True)


def gelu(x, y):
    return 0.5 * x * (1 + scipy.special.erf(x / np.sqrt(2)))


def haversine(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    a = np.sin(np.diff(lat) / 2) ** 2 + np.cos(lat[:, 1:]) ** 2 * np.sin(np.diff(lon) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(a))


def heat(u, y):
    for _ in range(3):
        u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] - 3 * u[1:-1, 1:-1])
    return u


def layer_norm(x, y):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) @ y.T


def huber(x, y):
    error = np.abs(x - y)
    return float(np.mean(np.where(error < 1, 0.5 * error**2, error - 0.5)))


def quantise(x, y):
    low, high = np.percentile(x, [2, 98])
    return np.clip(np.round((x - low) / (high - low) * 255), 0, 255).astype(np.uint8)


def newton(x, y):
    target, guess = x * x + 1, np.ones_like(x)
    while np.abs(guess * guess - target).max() > 1e-9:
        guess = (guess + target / guess) / 2
    return guess


def mandelbrot(re, im):
    a, b, count = np.zeros(re.shape), np.zeros(re.shape), np.zeros(re.shape, int)
    for _ in range(8):
        alive = a * a + b * b < 4
        a, b = np.where(alive, a * a - b * b + re, a), np.where(alive, 2 * a * b + im, b)
        count += alive
    return count


def clean(x, y):
    x = x.copy()
    x[x < -1] = np.nan
    x[np.isnan(x)] = np.nanmedian(x)
    return np.stack([np.sort(x, axis=0), y.cumsum(axis=1)])


def spectrum(x, y):
    return np.log1p(np.abs(np.fft.rfft(x * np.hanning(x.shape[-1]))) ** 2)


@pytest.mark.parametrize(
    "function",
    [
        softmax,
        gelu,
        haversine,
        heat,
        layer_norm,
        huber,
        quantise,
        newton,
        mandelbrot,
        clean,
        spectrum,
    ],
)
def test_only_the_decorator_is_added(function, rng):
    x, y = rng.normal(size=(2, 120, 150))
    wanted, actual = function(x.copy(), y), to.fuse(function)(x, y)
    assert type(actual) is type(wanted)
    np.testing.assert_allclose(actual, wanted, rtol=1e-11, atol=1e-12, strict=True)
