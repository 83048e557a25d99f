import itertools
import math

import fusion_oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import DTYPES, FLOATS, assert_same, random_values, run_python, special_values
from strategies import laid_out

import tensorops as to

NAMES = ["sum", "mean", "min", "max", "any", "all", "count_nonzero"]
SHAPES = st.lists(st.sampled_from([1, 2, 3, 9, 40, 130, 700, 5000, 70_000]), max_size=4).filter(
    lambda shape: math.prod(shape) < 400_000
)


def widened(x, axis):
    """With the summed axes innermost, since only there does NumPy sum in pairs."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    last = range(-len(axes), 0)
    return np.moveaxis(np.moveaxis(x, axes, last).astype(np.longdouble, order="C"), last, axes)


def reference(name, x, axis, keepdims):
    if name in ("sum", "mean") and (x.dtype.kind == "f" or name == "mean"):
        wide = getattr(np, name)(widened(x, axis), axis, keepdims=keepdims)
        return wide.astype(x.dtype if x.dtype.kind == "f" else np.float64)
    return np.asarray(getattr(np, name)(x, axis, keepdims=keepdims))


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize("name", NAMES)
@given(st.data(), SHAPES, st.sampled_from(DTYPES), st.booleans())
def test_any_axes_layout_and_thread_count(name, data, shape, dtype, keepdims):
    x = random_values(np.random.default_rng(0), dtype, shape)
    if dtype in FLOATS:
        x = abs(x) / 64 if name in ("sum", "mean") else np.asarray(x + 0)
    axes = [axis for axis in range(len(shape)) if data.draw(st.booleans())]
    axis = data.draw(st.sampled_from([None, tuple(axes), *(axis - len(shape) for axis in axes)]))
    with to.threads(1):
        result = getattr(to, name)(x, axis, keepdims)
    ulps = (name in ("sum", "mean")) * (8 if result.dtype == np.float64 else 1)
    assert_same(result, reference(name, x, axis, keepdims), ulps)
    other = to.Tensor(data.draw(laid_out(np.asarray(x))))
    with to.threads(data.draw(st.integers(2, 4))):
        assert_same(getattr(other, name)(axis=axis, keepdims=keepdims), result, order=False)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_special_values_at_any_position(name, dtype):
    for value in special_values(dtype):
        for position in (0, 37, 299):
            x = np.ones(300, dtype)
            x[position] = value
            with np.errstate(all="ignore"):
                wanted = reference(name, x, None, False)
            assert_same(getattr(to, name)(x), wanted, 8 * (name in ("sum", "mean")))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_empty_arrays(name):
    for shape in [(0,), (0, 3), (3, 0), (0, 0)]:
        for axis in (None, 0, -1):
            x = np.zeros(shape, np.float32)
            try:
                wanted = getattr(np, name)(x, axis)
            except ValueError:
                with pytest.raises(ValueError, match="no elements"):
                    getattr(to, name)(x, axis)
            else:
                assert_same(getattr(to, name)(x, axis), wanted)


@pytest.mark.parametrize("value", [np.uint8(255), np.int8(-128), np.int8(127), np.True_], ids=repr)
@pytest.mark.parametrize("shape", [(700, 31), (700, 32), (129, 8200), (3, 1300, 50), (9000, 257)])
def test_sums_of_bytes_never_overflow_on_the_way(shape, value, always_threaded):
    x = np.full(shape, value)
    x.flat[::1009] = 0
    for axis in (None, *range(x.ndim)):
        assert_same(to.sum(x, axis), x.sum(axis))
        assert_same(to.count_nonzero(x, axis), np.count_nonzero(x, axis))


def test_sums_do_not_drift():
    assert to.mean(np.tile(np.float32([100, -100]), (10**6, 1)), axis=0).tolist() == [100, -100]
    assert to.sum(np.ones(2**25, np.float32)) == 2**25
    assert_same(to.sum(np.full((10**6, 2), 0.1), axis=0), [math.fsum([0.1] * 10**6)] * 2, ulps=2)
    assert to.mean(np.full(70_000, 60_000, np.float16)) == 60_000


@pytest.mark.parametrize(
    "shape", [(70, 4097), (33, 40_000), (300, 2100), (40, 50, 130), (19, 3, 2100)]
)
def test_float64_sums_have_the_same_bits_transposed_and_fused(shape, rng):
    x = rng.normal(size=shape)
    for axis in (None, 0, 1, -1, (0, 1)):
        wanted = to.sum(x, axis)
        np.testing.assert_allclose(wanted, x.sum(axis), atol=1e-9)
        for other in (np.asfortranarray(x), x.swapaxes(-1, -2).copy().swapaxes(-1, -2)):
            assert_same(to.sum(other, axis), wanted, order=False)
        assert_same(to.fuse(lambda x, axis=axis: to.sum(x * 1, axis))(x), wanted)


@pytest.mark.parametrize("shape", [(1031, 1500), (700, 4097), (4099, 70)])
def test_column_sums_have_the_same_bits_however_many_rows_go_together(shape, rng):
    """The terms cancel, so the order shows even in float32."""
    x = (rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9, shape)).astype("float32")
    x = np.concatenate([x, -x[::-1]])
    wanted = to.sum(np.asfortranarray(x), 0)
    assert wanted.any() and abs(wanted).max() < 1e-3
    assert_same(to.sum(x, 0), wanted)
    assert_same(to.fuse(lambda x: to.sum(x * 1, 0))(x), wanted)
    assert_same(to.argmax(x, 0), x.argmax(0))


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape",
    [(40, 2), (40, 15), (65, 16), (129, 100), (1025, 131), (17, 3072), (33, 4097), (20, 40_001),
     (9001, 65), (30_011, 17)],
    ids=str,
)  # fmt: skip
def test_a_transposed_matrix_is_folded_in_the_same_order(shape, dtype, rng):
    x = (rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9, shape)).astype(dtype)
    for axis in (0, 1):
        # The terms cancel, so the order shows even in float32.
        lines = np.moveaxis(x.copy(), axis, 1)
        half = lines.shape[1] // 2
        lines[:, -half:] = -rng.permuted(lines[:, :half], axis=1)
        lines[:, half:-half] = 0
        lines[0, :4] = (np.finfo(dtype).max * np.array([1, 1, -1, -1]))[: lines.shape[1]]
        lines[1, -1] = np.nan
        matrix = np.moveaxis(lines, 1, axis)
        others = np.asfortranarray(matrix), np.asfortranarray(matrix[:, ::-1])[:, ::-1]
        for fold in (to.sum, to.mean, to.prod, to.argmax, to.std):
            for other in others:
                assert_same(fold(other, axis), fold(np.ascontiguousarray(matrix), axis))
        exact = [math.fsum(line) for line in lines[2:]]
        np.testing.assert_allclose(to.sum(others[0], axis)[2:], exact, atol=1e-3)


@pytest.mark.parametrize("shape", [(20, 4097), (20, 16_385), (17, 2, 6145), (2049, 65)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64", ">f8"])
def test_a_last_block_of_one_column_in_any_order_of_axes(shape, dtype, rng):
    x = rng.integers(-9, 9, shape).astype(dtype)
    doubled = to.fuse(lambda x, axis: (x * 2).sum(axis), strict=True)
    for order in itertools.permutations(range(x.ndim)):
        other = x.transpose(order).copy().transpose(np.argsort(order))
        for axis in range(x.ndim):
            assert_same(to.sum(other, axis), x.sum(axis), order=False)
            assert_same(doubled(other, axis), 2 * x.sum(axis), order=False)
            fusion_oracle.check(lambda x, axis: (x * 2).sum(axis), other, axis)


def test_sums_fit_in_a_workers_small_stack():
    code = """
        import os
        os.environ["OMP_STACKSIZE"] = "32K"
        import numpy, tensorops
        x = numpy.ones((3000, 3000))
        print({float(tensorops.sum(y, axis).max()) for y in (x, x.T) * 5 for axis in (0, 1)})
    """
    assert run_python(code) == "{3000.0}"


def test_bad_axes():
    x = np.zeros((2, 3))
    for axis, error in [(2, np.exceptions.AxisError), ((0, 0), ValueError), (1.0, TypeError)]:
        with pytest.raises(error):
            to.sum(x, axis)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32", "float64"])
@pytest.mark.parametrize("width", [63, 64, 65, 128, 150])
def test_the_first_extreme_is_found_at_every_place(dtype, width):
    later_ones = np.triu(np.ones((width, width), dtype))
    for x in (later_ones, np.eye(width, dtype=dtype)):
        assert_same(to.argmax(x, 1), np.arange(width))
        assert_same(to.argmin(1 - x, 1), np.arange(width))
    if later_ones.dtype.kind == "f":
        assert_same(to.argmin(np.where(later_ones, np.nan, later_ones), 1), np.arange(width))
