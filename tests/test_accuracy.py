"""The error bounds, on a seeded sample and on the worst inputs known."""

import mpmath
import numpy as np
import pytest

import tensorops as to
from bench import accuracy

WORST_KNOWN = {}


@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
@pytest.mark.parametrize("name", accuracy.SPECS)
def test_a_sample_of_every_region(name, dtype):
    if dtype is np.float64 and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("needs a long double that is wider than double")
    operands = accuracy.sample(name, dtype, 20_000 if dtype is np.float64 else 200_000, seed=1)
    found = accuracy.worst(name, getattr(to, name), operands, accuracy.reference(name, *operands))
    assert found.error <= accuracy.SPECS[name].bound, found


def error_by_mpmath(name, dtype, operands):
    operands = [dtype(operand) for operand in operands]
    with mpmath.workprec(1300):
        truth = accuracy.SPECS[name].exact(*(mpmath.mpf(float(x)) for x in operands))
        size = max([abs(truth), *(abs(float(x)) for x in operands if name == "logaddexp")])
        info = np.finfo(dtype)
        ulp = mpmath.ldexp(1, max(mpmath.frexp(size)[1] - 1, info.minexp) - info.nmant)
        return abs(float(getattr(to, name)(*operands)) - truth) / ulp


@pytest.mark.parametrize("name", accuracy.SPECS)
def test_the_worst_inputs_known(name):
    for dtype, operands in zip(accuracy.FLOAT_TYPES, WORST_KNOWN[name], strict=True):
        assert error_by_mpmath(name, dtype, operands) <= accuracy.SPECS[name].bound


@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_quarter_turns(name, dtype):
    for angle in accuracy.near_quarter_turns(dtype):
        assert error_by_mpmath(name, dtype, [angle]) <= accuracy.SPECS[name].bound, angle
