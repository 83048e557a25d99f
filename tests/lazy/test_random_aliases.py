"""Random programs in which views, reads and small writes meet pending values, against NumPy.

The arrays are large enough to be recorded, and their rows and elements small enough to run at once.
"""

import functools

import numpy as np
import pytest
from oracle import assert_same
from programs import assert_fusing_changes_nothing, chunks

import tensorops as to


def element(draw, a):
    return tuple(draw.randrange(length) for length in a.shape)


def crop(draw, a, shape):
    starts = [draw.randint(0, whole - part) for whole, part in zip(a.shape, shape, strict=True)]
    return a[tuple(np.s_[start : start + part] for start, part in zip(starts, shape, strict=True))]


def alike(draw, a, b):
    """Both as they are, or else views of one shape."""
    if a.shape == b.shape and draw.random() < 0.6:
        return a, b
    shape = np.maximum(np.minimum(a.shape, b.shape) - draw.randrange(2), 1).tolist()
    return crop(draw, a, shape), crop(draw, b, shape)


def update_under_a_mask(draw, a, b):
    mask = b > draw.randrange(50)
    a[mask] = a[mask] * 2 % 97


def add_in_place(draw, a, b):
    a += b
    a %= 97


def roll(draw, a):
    return np.roll(a, draw.randint(-3, 3), draw.choice([0, 1, 1, (0, 1), None]))


# Whole numbers keep every result exact. A remainder is dear enough to be stored.
VALUES = [
    lambda draw, a, b: a - b, lambda draw, a, b: np.maximum(a, b), lambda draw, a, b: a + 1,
    lambda draw, a, b: a * b % 101 % 97, lambda draw, a, b: np.where(a > b, a, 7),
    lambda draw, a, b: a - b.max(1, keepdims=True), lambda draw, a, b: a - b.min(0),
    lambda draw, a, b: (a + b.sum(1)[:, None]) % 89, lambda draw, a, b: a - b[0],
    lambda draw, a, b: a - float(b.max()), lambda draw, a, b: a + b[element(draw, b)],
    lambda draw, a, b: (a.astype(int) // (abs(b).astype(int) + 1)).astype(float),
    lambda draw, a, b: roll(draw, a), lambda draw, a, b: roll(draw, a) - roll(draw, b),
    lambda draw, a, b: a - np.roll(b[0] * 2, 1), lambda draw, a, b: a - b[a > b].sum() % 5,
    lambda draw, a, b: np.concatenate([a[1:], b[:1]]), lambda draw, a, b: np.sort(a),
    lambda draw, a, b: a.copy(), lambda draw, a, b: a.T, lambda draw, a, b: a[::-1],
    lambda draw, a, b: a,
]  # fmt: skip
WRITES = [
    lambda draw, a, b: a.__setitem__(element(draw, a), draw.randrange(100)),
    lambda draw, a, b: a.__setitem__(draw.randrange(len(a)), b[-1] + 1),
    lambda draw, a, b: a.__setitem__(np.s_[:, 0], draw.randrange(100)),
    lambda draw, a, b: a.__setitem__(..., b), lambda draw, a, b: a.__setitem__(b > 40, 3),
    lambda draw, a, b: a.__setitem__(..., roll(draw, a) - b), lambda draw, a, b: a[0].sort(),
    update_under_a_mask, add_in_place,
]  # fmt: skip


def program(draw, *arrays):
    values = list(arrays)
    share_of_writes = draw.choice([0.1, 0.2, 0.4])
    for _ in range(draw.randint(4, 24)):
        step = draw.choice(WRITES if draw.random() < share_of_writes else VALUES)
        # The latest values are the likeliest to be pending.
        a, b = (draw.choice(values[-draw.randint(1, 6) :]) for _ in range(2))
        result = step(draw, *alike(draw, a, b))
        values += [] if result is None else [result]
        if len(values) > 5:
            del values[draw.randrange(len(values))]
    return values


@functools.lru_cache(maxsize=1)
def whole_numbers(seed, side):
    return np.random.default_rng(seed).integers(0, 100, (2, side, side)).astype(float)


def arguments(draw):
    return [array.copy() for array in whole_numbers(draw.getrandbits(32), draw.choice([70, 140]))]


@pytest.mark.once
@chunks(4, 20)
def test_fused_equals_numpy(chunk):
    seeds = range(chunk * 100, (chunk + 1) * 100)
    assert_fusing_changes_nothing(arguments, program, seeds)


@pytest.mark.parametrize("key", [5, np.s_[5:9]], ids=["an element", "a slice"])
def test_a_write_to_a_value_that_only_views_still_read(key, rng):
    def f(a):
        x = a % 7 % 5 % 3
        c = x[1:] + x[:-1]
        peak = float(c.max())  # which stores x, and not c
        x[key] = peak + 1
        return c

    a = rng.random(100_000) * 100
    assert_same(to.fuse(f)(a), f(a))
