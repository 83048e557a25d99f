"""Each kind of small call goes the quick way, and builds no graph."""

import numpy as np
import pytest
from fusion_oracle import assert_alike, taking

import tensorops as to

pytestmark = pytest.mark.once


def assign(x, y):
    x[1:] = y[:-1]
    return x


def update(x, y):
    x *= y
    return x


STEPS = [
    lambda x, y: x + y,
    lambda x, y: x * 2.5,
    lambda x, y: x[::2] < y[::-2],
    lambda x, y: x.T - y[:, 0],
    lambda x, y: x[1, 2] / y[0, 0],
    lambda x, y: np.sqrt(x),
    assign,
    update,
]


@pytest.mark.parametrize("step", STEPS)
def test_steps_on_tensors(step, rng):
    x, y = rng.random((2, 6, 4))
    with taking("quick_op"):
        result = step(to.Tensor(x.copy()), to.Tensor(y))
    assert_alike(np.asarray(result), np.asarray(step(x, y)))


@pytest.mark.parametrize("step", STEPS[:4] + STEPS[5:])
def test_steps_in_a_fused_function(step, rng):
    x, y = rng.random((2, 6, 4))
    with taking("quick_op"):
        result = to.fuse(step)(x.copy(), y)
    assert_alike(result, step(x, y))
