"""Extreme values, narrow floats and rare arguments, with the right results written out."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same

import tensorops as to
from tensorops import Tensor

inf, nan, LARGEST = np.inf, np.nan, np.finfo(float).max
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
# Short rows, lanes, several blocks, and several segments.
LENGTHS = [4, 12, 40, 5000, 100_000]


def along_each_axis(function, values):
    """Of the values alone, as one of several rows, and as one of several columns."""
    rows = np.stack([values, np.ones_like(values), values])
    return [function(values), function(rows, 1)[2], function(rows.T.copy(), 0)[2]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_product_with_a_zero_is_zero(dtype):
    values = np.arange(30721, dtype=dtype)
    assert along_each_axis(to.prod, values) == [0, 0, 0]
    assert along_each_axis(to.prod, values[::-1]) == [0, 0, 0]
    assert np.signbit(along_each_axis(to.prod, -values)).all()
    values[-1] = inf
    assert np.isnan(along_each_axis(to.prod, values)).all()


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("first", [2.0**1000, 2.0**-1000])
def test_a_product_leaves_the_range_only_at_the_end(first, length):
    values = np.repeat([first, 1 / first], length // 2)
    values[1] *= -3
    assert along_each_axis(to.prod, values) == [-3, -3, -3]
    assert along_each_axis(to.prod, values[:-2]) == [-inf if first > 1 else 0] * 3


def test_a_product_can_end_among_the_subnormals():
    assert to.prod([2.0**-600, 2.0**-600, 3 * 2.0**126]) == 3 * 2.0**-1074


@pytest.mark.parametrize("length", LENGTHS)
def test_a_sum_leaves_the_range_only_at_the_end(length):
    big = 2.0**1023
    halves, turns = np.repeat([big, -big], length // 2), np.tile([big, -big], length // 2)
    for values in (halves, turns):
        assert along_each_axis(to.sum, values) == [0, 0, 0]
        assert along_each_axis(to.sum, values[1:]) == [-big] * 3
        assert along_each_axis(to.sum, abs(values)) == [inf] * 3
        assert along_each_axis(to.mean, abs(values)) == [big] * 3
    assert np.isfinite(along_each_axis(to.mean, np.full(length, -LARGEST))).all()


@pytest.mark.parametrize("length", LENGTHS)
def test_sums_of_infinities_and_nans(length):
    for ends, wanted in [((inf, 1), inf), ((1, -inf), -inf), ((inf, -inf), nan), ((nan, inf), nan)]:
        values = np.ones(length)
        values[0], values[-1] = ends
        for function in (to.sum, to.mean):
            np.testing.assert_array_equal(along_each_axis(function, values), wanted)


@pytest.mark.parametrize("function", [to.var, to.std, to.nanvar, to.nanstd])
@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([1e200, 2e200, 4e200], inf),
        ([LARGEST, -LARGEST, LARGEST], inf),
        ([-1e308, -1e308, 1], inf),
        ([LARGEST] * 3, 0),
        ([-LARGEST] * 3, 0),
        ([5e-324] * 3, 0),
        ([1, inf], nan),
        ([1, -inf], nan),
        ([inf, inf], nan),
    ],
)
def test_spreads_of_extreme_values(function, values, wanted):
    for repeats in (1, 3000):
        np.testing.assert_array_equal(along_each_axis(function, np.tile(values, repeats)), wanted)


def test_extreme_values_beside_nans():
    assert to.nanvar([1e308, nan, 1e308]) == 0
    assert to.nanstd([1e200, nan, 4e200]) == inf
    assert to.nansum([1e308, 1e308, nan, -1e308]) == 1e308


@pytest.mark.parametrize("dtype", ["float16", BFLOAT16, "float32"], ids=str)
def test_narrow_floats_round_once(dtype):
    info = ml_dtypes.finfo(dtype)
    big, tiny = 2.0 ** (info.maxexp - 1), float(info.smallest_subnormal)
    for function, values, wanted in [
        (to.sum, [big, big, -big], big),
        (to.nansum, [big, big, nan, -big], big),
        (to.mean, [big] * 40, big),
        (to.nanmean, [big, nan, big], big),
        (to.prod, [big, big, 1 / big], big),
        (to.prod, [1 / big] * 20 + [big] * 20, 1),
        (to.std, [big, -big], big),
        (to.nanstd, [tiny, nan, -tiny], tiny),
        (to.var, [big, -big], inf),
        (to.logsumexp, [big, big, -big], big),
        (lambda x: to.softmax(x)[0], [big, big, -big], 0.5),
    ]:
        assert_same(function(np.array(values).astype(dtype)), np.array(wanted).astype(dtype))


def test_norms_and_averages_of_float16_round_once():
    small = np.full(24, 1e-4, "float16")
    assert_same(np.linalg.norm(Tensor(small)), np.float16(math.sqrt(24) * float(small[0])))
    assert_same(np.linalg.norm(Tensor(np.float16([300, 400]))), np.float16(500))
    assert_same(np.linalg.norm(Tensor(np.float16([[300], [400]])), axis=0), np.float16([500]))
    assert_same(np.linalg.norm(Tensor(np.array([300, 400], BFLOAT16))), np.float64(500))
    values, weights = Tensor(np.float16([300, 500])), np.float16([60000, 60000])
    assert_same(np.average(values, weights=weights), np.float16(400))


def test_an_initial_value_comes_first():
    assert np.prod(Tensor([1e200, 1e200]), initial=0) == 0
    assert np.sum(Tensor(np.float16([40000, 40000])), initial=-60000) == 20000
    with pytest.raises(OverflowError):
        np.min(Tensor([1, 2]), initial=np.float64("inf"))


@pytest.mark.parametrize("function", [np.var, np.std, np.nanvar, np.nanstd])
def test_a_narrower_dtype_does_not_round_the_elements_of_a_variance(function):
    assert_same(function(Tensor([1e8 - 1, 1e8 + 1]), dtype="f4"), np.float32(1))


def test_results_that_numpy_gives_in_c_order(rng):
    x = Tensor(np.asfortranarray(rng.random((40, 50, 60))))
    indices = (x * 3).astype(int)
    for result in (np.select([x > 0.5], [x]), np.take(x[0, 0], indices), x.argmax(1)):
        assert result.numpy().flags.c_contiguous


def test_rare_arguments():
    z, mask = Tensor([1 + 1j, 9j, 3 + 1j]), np.array([True, False, True])
    assert np.var(z, where=mask) == np.std(z, where=mask) == 1
    assert np.prod(z, where=mask) == 2 + 4j
    assert np.max(z, where=mask, initial=0) == 3 + 1j
    assert np.nanmean(z, where=mask) == 2 + 1j
    assert np.average(Tensor([[1, 2], [3, 6]]), axis=[0, 1]) == 3
    assert np.linalg.norm(Tensor([3, -4]), np.array(1)) == 7
    out = Tensor([5, 6])
    assert np.power(out, -1, out=out, where=np.zeros(2, bool)).tolist() == [5, 6]
    assert np.where(Tensor(mask), b"a", b"b").tolist() == [b"a", b"b", b"a"]
    assert np.where(Tensor(mask), Fraction(1, 3), 0).tolist() == [Fraction(1, 3), 0, Fraction(1, 3)]


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="a later casting rule")
def test_a_cast_that_must_keep_values():
    assert Tensor([1.0, 2.0]).astype("int8", casting="same_value").tolist() == [1, 2]
    with pytest.raises(ValueError, match="same_value"):
        Tensor([1.5]).astype("int8", casting="same_value")


def test_the_dtypes_of_clip():
    floats, small = Tensor(np.float32([0, 1])), Tensor(np.uint8([0, 1]))
    assert_same(np.clip(0.1, floats, floats + 1), np.float64([0.1, 1]))
    assert_same(np.clip(300, small, small + 1), np.int64([1, 2]))
    halves = np.array([0, 4], BFLOAT16)
    assert_same(np.clip(Tensor(halves), halves[::-1] / 4, halves), np.float32([0, 4]))


@pytest.mark.parametrize("size", [3, 300])
def test_operators_and_methods_with_shortcuts_of_numpys_own(size):
    bools, x = np.eye(size, dtype=bool), np.ones((size, size))
    assert_same(Tensor(bools) ** 2, bools.astype("int8"))
    assert_same(Tensor(bools).conj(), bools)
    assert np.shares_memory(Tensor(x).conj(), x) and to.fuse(lambda x: x.conj())(x) is x


def test_a_choice_among_scalars_is_an_array():
    truth = Tensor(np.array(True))
    for result in (np.where(truth, 1.0, 2.0), np.select([truth], [1.0])):
        alias = result
        result += 1
        assert alias == 2
