"""Formulas that become fewer or cheaper steps, and must keep every bit."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from fusion_oracle import check

import tensorops as to

pytestmark = pytest.mark.once
EDGES = [0.0, -0.0, 1.5, -3.0, 1e-40, 3e38, np.inf, -np.inf, np.nan]


def pairs(dtype):
    return np.tile(np.array(list(itertools.product(EDGES, EDGES)), dtype).T, 700)


def shared_divisor(x, y):
    total = x + y
    return np.where(total == 0, 0, (x - y) / total)


def changed_between(x, y):
    is_zero = y == 0
    y += 1
    return np.where(is_zero, 0, x / y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("formula", "step"),
    [
        (lambda x, y: np.where(y == 0, 0, x / y), "div_no_nan"),
        (lambda x, y: np.where(y != 0.0, x / y, 0.0), "div_no_nan"),
        (lambda x, y: np.where(y == 0, 0, 1 / y), "div_no_nan"),
        (lambda x, y: np.where(y == 0, 0, x * y), "mul_no_nan"),
        (lambda x, y: np.where(y != 0, y * x, 0), "mul_no_nan"),
        (shared_divisor, "div_no_nan"),
        (lambda x, y: np.where(x == 0, 0, x / y), "select"),
        (lambda x, y: np.where(y != 0, 0, x / y), "select"),
        (lambda x, y: np.where(y == 0, -0.0, x / y), "select"),
        (lambda x, y: np.where(y == 1.5, 0, x * y), "select"),
        (lambda x, y: np.where(y == 0, 0, x / y[::-1]), "select"),
        (changed_between, "select"),
    ],
)
def test_a_guard_against_zero(formula, step, dtype):
    x, y = (row.copy() for row in pairs(dtype))
    check(formula, x, y)
    assert f"= {step}(" in to.fuse(formula).explain(x, y)


def test_a_guard_keeps_the_shape_and_order_of_its_operands(rng):
    x, y = rng.random((200, 300)).T, rng.integers(2, size=200) * 1.5
    check(lambda x, y: np.where(y == 0, 0, x / y), x, y)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_the_sign_of_a_short_float_that_is_yet_to_be_rounded(dtype):
    def formula(x, y):
        return abs(x * y), -(x + y), -x

    x = np.arange(2**16, dtype="u2").view(dtype)
    check(formula, x, np.roll(x, 999)[::-1])
    assert to.fuse(formula).explain(x, x).count("_sign(") == 1
