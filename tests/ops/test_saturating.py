"""Saturating arithmetic, against Python's integers."""

import operator

import numpy as np
import pytest
from oracle import INTEGERS, assert_same

import tensorops as to

NAMES = ["add", "sub", "mul"]


def exact(name, x, y, dtype):
    info = np.iinfo(dtype)
    wide = getattr(operator, name)(np.asarray(x).astype(object), np.asarray(y).astype(object))
    return np.clip(wide, info.min, info.max).astype(dtype)


def near_every_edge(dtype):
    """All of a byte's values; of wider types, those around each power of two and the root."""
    info = np.iinfo(dtype)
    centres = [2**k for k in range(info.bits + 1)] + [round(info.max**0.5)]
    values = {sign * (c + step) for c in centres for step in (-1, 0, 1) for sign in (1, -1)}
    values |= set(range(-128, 256)) if info.bits == 8 else set()
    return np.array(sorted(v for v in values if info.min <= v <= info.max), dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", NAMES)
def test_every_pair_of_edges(name, dtype):
    op, values = getattr(to, f"{name}_saturate"), near_every_edge(dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    assert_same(op(x, y), exact(name, x, y, dtype))
    for scalar in values[[0, 1, len(values) // 2, -2, -1]].tolist():
        assert_same(op(values, scalar), exact(name, values, scalar, dtype))
        assert_same(op(scalar, values), exact(name, scalar, values, dtype))


def test_the_forms_of_an_op():
    pixels = to.Tensor(np.array([10, 200, 255], "uint8"))
    assert pixels.add_saturate(100).tolist() == [110, 255, 255]
    assert to.sub_saturate(pixels, 100, dtype="int16").tolist() == [-90, 100, 155]
    assert to.add_saturate(pixels, np.int8(-20)).tolist() == [-10, 180, 235]
    assert pixels.mul_saturate_(2) is pixels
    assert pixels.tolist() == [20, 255, 255]


@pytest.mark.parametrize("other", [1.5, np.float32(1), 1j])
def test_only_integers_saturate(other):
    with pytest.raises(TypeError, match="add_saturate: not defined for"):
        to.add_saturate(np.arange(3), other)
