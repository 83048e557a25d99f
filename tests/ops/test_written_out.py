"""Values that the manual promises, and that other libraries have got wrong."""

import warnings

import numpy as np
import pytest
from oracle import FLOATS, INTEGERS, assert_same

import tensorops as to

inf, nan = np.inf, np.nan


@pytest.mark.parametrize("dtype", FLOATS)
def test_no_nan_ops(dtype):
    x = np.array([inf, nan, -3, 0, 6, nan], dtype)
    y = np.array([0, -0.0, 0, inf, 2, 2], dtype)
    assert_same(to.mul_no_nan(x, y), np.array([0, 0, 0, nan, 12, nan], dtype))
    assert_same(to.div_no_nan(x, y), np.array([0, 0, 0, 0, 3, nan], dtype))
    assert_same(to.mul_no_nan(x[:2, None], y[[0, 4]]), np.array([[0, inf], [0, nan]], dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_are_ordered(dtype):
    plus, minus = np.zeros(70, dtype), -np.zeros(70, dtype)
    for x, y in ((plus, minus), (minus, plus)):
        assert_same(to.minimum(x, y), minus)
        assert_same(to.maximum(x, y), plus)
        assert_same(to.min(np.append(x, y)), minus[0])
        assert_same(to.max(np.append(x, y)), plus[0])
    assert_same(to.clamp(minus, 0.0, 1.0), plus)


@pytest.mark.parametrize("dtype", INTEGERS[:4])
def test_the_lowest_integer_over_minus_one(dtype):
    lowest = np.full(40, np.iinfo(dtype).min, dtype)
    assert_same(to.floor_divide(lowest, -1), lowest)
    assert_same(to.remainder(lowest, -1), np.zeros(40, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("size", [3, 100_000])
def test_integer_division_by_zero_warns_and_gives_zero(dtype, size):
    x, zeros = np.full(size, 7, dtype), np.zeros(size, dtype)
    for call in (to.floor_divide, to.remainder, lambda x, y: to.reciprocal(y)):
        with pytest.warns(RuntimeWarning, match="divide by zero"):
            assert_same(call(x, zeros), zeros)


@pytest.mark.parametrize("size", [2, 90_000])
def test_an_errstate_that_asks_for_more_than_a_warning_is_obeyed(size):
    x, events = np.ones(size), []
    with np.errstate(divide="raise"):
        for call in (lambda: to.div(x, 0), lambda: to.Tensor(x).div_(0), lambda: to.log(x - 1)):
            with pytest.raises(FloatingPointError, match="divide by zero"):
                call()
        assert (to.div_no_nan(x, 0) == 0).all()
    with np.errstate(over="call", call=lambda event, flags: events.append(event)):
        assert to.sum(x * 1e308) == inf
    assert events == ["overflow"]


def test_floating_point_events_are_silent():
    with warnings.catch_warnings(action="error"), np.errstate(all="warn"):
        assert_same(to.div([1.0, 0.0], 0), [inf, nan])
        assert_same(to.log([-1.0]), [nan])
        assert_same(to.mul(np.float32([1]), 1e300), np.float32([inf]))
        assert np.add(np.ones(1), 1) == 2  # and no stale flag is left for NumPy to report


def test_division_and_remainder_are_exact():
    assert to.remainder([1e20], 3.0).tolist() == [10**20 % 3] == [1.0]
    assert to.div(1e-39, np.float32([1e-39])).tolist() == [1.0]


def test_float_to_integer_casts_saturate():
    assert to.astype([68469.13, -1.5, nan, inf, 2.9], "uint16").tolist() == [65535, 0, 0, 65535, 2]


def test_python_scalars_keep_float32():
    x = np.ones(3, np.float32)
    assert to.mul(x, 0.5).dtype == to.fuse(lambda x: x * 0.5)(x).dtype == np.float32


@pytest.mark.parametrize("dtype", FLOATS)
def test_c99_special_values(dtype):
    def values(*items):
        return np.array(items, dtype)

    assert_same(to.cos(values(0, -0.0)), values(1, 1))
    assert_same(to.sin(values(-0.0, inf)), values(-0.0, nan))
    assert_same(to.pow(values(1, nan, -1), values(nan, 0, inf)), values(1, 1, 1))
    assert_same(to.pow(values(-0.0, -inf), 0.5), values(0, inf))
