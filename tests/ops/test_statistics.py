"""Products, variances, positions of extremes, reductions that skip NaNs, and softmax."""

import itertools
import math
import warnings

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import DTYPES, assert_same, random_values, run_python
from programs import function_of
from strategies import laid_out

import tensorops as to

# NumPy warns of empty and all-NaN slices. tensorops is free to do so or not.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATS = ["float16", "float32", "float64"]
VARIANCES = ["var", "std", "nanvar", "nanstd"]
POSITIONS = ["argmin", "argmax"]
FROM_NUMPY = ["prod", "nansum", "nanmean", "nanmin", "nanmax", *VARIANCES, *POSITIONS]
FROM_SCIPY = ["logsumexp", "softmax"]
NAMES = FROM_NUMPY + FROM_SCIPY
inf, nan = np.inf, np.nan


def original(name):
    return getattr(scipy.special if name in FROM_SCIPY else np, name)


def sample(rng, name, dtype, shape):
    """Values whose statistic neither overflows nor collapses to zero."""
    x = random_values(rng, dtype, shape)
    if x.dtype.kind == "u":
        x %= 100
    if name == "prod" and dtype in FLOATS:
        x = np.copysign(np.exp(rng.normal(0, 1 / math.sqrt(x.size), shape)), x).astype(dtype)
    elif name == "prod" and dtype != "bool":
        x |= 1
    if name.startswith("nan") and dtype in FLOATS:
        x[rng.random(shape) < 0.2] = nan
    return x


def options(name, shape):
    axes = [None, *range(-1, len(shape) - 1)]
    if name not in POSITIONS and len(shape) > 2:
        axes += [(0, 2), (-1, 1)]
    if name == "softmax":
        return [{"axis": axis} for axis in axes]
    return [{"axis": axis, "keepdims": keep} for axis in axes for keep in (False, True)]


def assert_same_values(actual, wanted):
    assert_same(np.array(actual, order="C"), np.array(wanted, order="C"))


def assert_agrees(name, actual, x, **keywords):
    """NumPy's or SciPy's dtype and shape, and to the last few bits their values in float64."""
    actual = np.asarray(actual)
    if name in FROM_SCIPY and x.dtype.kind != "f" and x.itemsize < 4:
        # SciPy has no one rule for these: its softmax wraps around, and refuses bools.
        assert actual.dtype.kind == "f"
    else:
        wanted = original(name)(x, **keywords)
        assert actual.dtype == wanted.dtype
        if wanted.dtype.kind != "f" or name in ("nanmin", "nanmax"):
            return assert_same_values(actual + 0, wanted + 0)  # either zero may win a tie
    # Integers stay as they are for NumPy, whose nanvar of them is its var.
    wide = x.astype("float64") if x.dtype.kind == "f" or name in FROM_SCIPY else x
    wanted = original(name)(wide, **keywords).astype(actual.dtype)
    info = np.finfo(actual.dtype)
    rtol = max(float(info.eps) * (32 if name in ("prod", "softmax") else 4), 1e-12)
    atol = rtol if name in ("nansum", "nanmean", "logsumexp") else float(info.tiny)
    np.testing.assert_allclose(actual, wanted, rtol=rtol, atol=atol, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_every_dtype_and_axis(name, dtype, rng):
    x = sample(rng, name, dtype, (5, 3, 37))
    for keywords in options(name, x.shape):
        result = getattr(to, name)(x, **keywords)
        assert isinstance(result, np.ndarray if result.ndim else np.generic)
        assert_agrees(name, result, x, **keywords)


@pytest.mark.parametrize("dtype", ["bool", "int16", *FLOATS])
@pytest.mark.parametrize("name", NAMES)
def test_functions_methods_and_numpys_names_give_the_same_bits_fused_or_not(name, dtype, rng):
    x = sample(rng, name, dtype, (9, 70))
    spellings = [getattr(to, name), function_of(f"def f(t, **named): return t.{name}(**named)")]
    spellings += [getattr(np, name)] if name in FROM_NUMPY else []
    cases = [{}, *options(name, x.shape), *[{"axis": 0, "ddof": 1}] * (name in VARIANCES)]
    for keywords, function in itertools.product(cases, spellings):
        wanted = getattr(to, name)(x, **keywords)
        result = function(to.Tensor(x), **keywords)
        assert type(result) is to.Tensor
        assert_same(result, wanted)
        assert_same(to.fuse(function, strict=True)(to.Tensor(x), **keywords), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_in_the_middle_of_a_formula(name, rng):
    def formula(x, axis):
        keywords = {} if name == "softmax" else {"keepdims": True}
        return x - getattr(to, name)(x * -1, axis=axis, **keywords) * 2

    x = sample(rng, name, "float64", (130, 700))
    for axis in (None, 0, 1):
        assert_same(to.fuse(formula, strict=True)(x, axis), formula(to.Tensor(x), axis))


@pytest.mark.parametrize("name", NAMES)
def test_the_default_axis_and_a_single_element(name, rng):
    x = sample(rng, name, "float64", (4, 6))
    assert_agrees(name, getattr(to, name)(x), x, axis=-1 if name == "softmax" else None)
    for shape in [(), (1,), (1, 1)]:
        x = np.full(shape, 2.5)
        assert_agrees(name, getattr(to, name)(x, axis=None), x, axis=None)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("name", FROM_NUMPY)
def test_empty_arrays(name, dtype):
    for shape, axis in itertools.product([(0,), (0, 3), (3, 0), (0, 0)], [None, 0, -1]):
        x = np.zeros(shape, dtype)
        for function in (getattr(to, name), to.fuse(getattr(np, name), strict=True)):
            try:
                wanted = getattr(np, name)(x, axis=axis)
            except ValueError:
                with pytest.raises(ValueError):
                    function(x, axis=axis)
            else:
                assert_same_values(function(x, axis=axis), wanted)


def test_logsumexp_and_softmax_of_empty_arrays():
    x = np.zeros((0, 3), np.float32)
    assert_same(to.logsumexp(x), np.float32(-inf))
    assert_same(to.logsumexp(x, axis=0), np.float32([-inf] * 3))
    assert_same(to.logsumexp(x, axis=1), np.float32([]))
    assert_same_values(to.softmax(x), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", NAMES)
def test_every_mix_of_infinities_and_nans(name, dtype):
    x = np.array(list(itertools.product([-inf, -2, 0, 1.5, inf, nan], repeat=3)), dtype)
    assert_agrees(name, getattr(to, name)(x, axis=1), x, axis=1)
    x = x.T.copy()
    assert_agrees(name, getattr(to, name)(x, axis=0), x, axis=0)


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize("name", NAMES)
def test_long_runs_of_one_special_value(name):
    for filler, other in [(nan, nan), (nan, 2), (-inf, 2), (1, nan), (1, inf), (1, -inf)]:
        for position in (0, 33_333, 69_999):
            x = np.full(70_000, filler, np.float32)
            x[position] = other
            assert_agrees(name, getattr(to, name)(x), x)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", *FLOATS])
def test_the_first_of_equals_wins(dtype, thread_count):
    for positions in [(0, 1), (5, 17, 64), (4095, 4096), (40_001, 70_000, 99_999), (99_999,)]:
        x = np.zeros((100_000, 2), dtype)
        x[positions, 1] = 1
        for function, data in [(to.argmax, x), (to.argmin, (x == 0).astype(dtype))]:
            assert function(data, axis=0).tolist() == [0, positions[0]]
            assert function(data.T.copy(), axis=1).tolist() == [0, positions[0]]
            assert function(data) == 2 * positions[0] + 1
            assert function(data[::-1, 1]) == 99_999 - positions[-1]


@pytest.mark.parametrize("name", POSITIONS)
def test_the_first_nan_wins(name, thread_count, rng):
    x = rng.normal(size=100_000)
    x[[3, 4, 60_001, 60_002, 99_000]] = inf, -inf, nan, nan, nan
    assert getattr(to, name)(x) == 60_001


@pytest.mark.parametrize("name", POSITIONS)
def test_positions_count_in_c_order_and_compare_exactly(name):
    corners = np.asfortranarray([[0, 0, 1], [1, 0, 0], [0, 0, 0]])
    big = np.array([2**63, 2**63 + 1, 2**63 - 1], np.uint64)
    for x in (corners, -corners, big, np.array([2**62, 2**62 + 1, 2**62 - 1]), [0.0, -0.0, 0.0]):
        assert_same(getattr(to, name)(x), getattr(np, name)(x))


@pytest.mark.parametrize("name", VARIANCES)
def test_variances_lose_nothing_to_a_large_mean(name, rng):
    for shape, axis in [((7,), 0), ((100_000,), 0), ((20_000, 3), 0), ((3, 20_000), 1)]:
        for mean, dtype, rtol in [
            (1e9, "float64", 1e-11),
            (1e9, "int64", 1e-11),
            (1e5, "float32", 5e-7),
        ]:
            x = (mean + rng.normal(size=shape)).astype(dtype)
            if name.startswith("nan") and dtype != "int64":
                x.flat[0] = nan
            wanted = getattr(np, name)(x.astype("float64") - mean, axis=axis)
            np.testing.assert_allclose(getattr(to, name)(x, axis=axis), wanted, rtol=rtol)


@pytest.mark.parametrize("name", VARIANCES)
@pytest.mark.parametrize(
    "value",
    [0.1, -1e9 - 0.1, 1e300 / 3, np.float32(0.1), np.float32(3e38), np.float16(999.5), 2**62 + 1],
)
def test_constant_data_has_no_variance_at_all(name, value):
    for shape, axis in [((3,), 0), ((100_003,), 0), ((1001, 7), 0), ((7, 1001), 1)]:
        x = np.full(shape, value)
        if name.startswith("nan") and x.dtype.kind == "f":
            x.flat[0] = nan
        assert np.all(getattr(to, name)(x, axis=axis, ddof=1) == 0)


@pytest.mark.parametrize("ddof", [0, 1, 1.5, 2, 3, 4, 12, 13])
@pytest.mark.parametrize("name", VARIANCES)
def test_ddof_below_at_and_above_the_count(name, ddof):
    floats = np.array([[1, 2, 4], [5, 5, 5], [1, nan, 3], [nan, nan, 7]])
    for x, axis in itertools.product([floats, floats[:2].astype("int32")], [None, 0, 1]):
        assert_agrees(name, getattr(to, name)(x, axis=axis, ddof=ddof), x, axis=axis, ddof=ddof)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logsumexp_and_softmax_neither_overflow_nor_underflow(dtype):
    x = np.array([[1000, 1000], [-1000, -1000], [1e30, -1e30], [-inf, 3]], dtype)
    wanted = np.array([1000 + math.log(2), math.log(2) - 1000, 1e30, 3], dtype)
    assert_same(to.logsumexp(x, axis=1), wanted, ulps=2)
    assert_same(to.softmax(x), np.array([[0.5, 0.5], [0.5, 0.5], [1, 0], [0, 1]], dtype), ulps=2)


def test_nan_sums_do_not_drift():
    x = np.tile(np.float32([[0.1, nan], [nan, 0.1]]), (500_000, 1))
    assert_same(to.nanmean(x, axis=0), np.float32([0.1, 0.1]), ulps=1)
    assert_same(to.nansum(x), np.float32(10**6 * float(x[0, 0])), ulps=1)


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25)
@given(
    st.data(),
    st.sampled_from([(700,), (3, 5000), (5000, 3), (130, 300), (9, 40, 130), (2, 1, 3, 700)]),
    st.sampled_from(["float64", "float32", "float16", "int16"]),
)
def test_the_same_bits_in_any_layout(name, data, shape, dtype):
    x = sample(np.random.default_rng(0), name, dtype, shape)
    keywords = data.draw(st.sampled_from(options(name, shape)))
    with to.threads(1):
        wanted = getattr(to, name)(x, **keywords)
    with to.threads(data.draw(st.integers(1, 4))):
        assert_same_values(getattr(to, name)(data.draw(laid_out(x)), **keywords), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_bits_on_long_axes_with_any_thread_count(name, thread_count, rng):
    x = sample(rng, name, "float64", (3, 100_000))
    function = getattr(to, name)
    for data, axis in [(x, None), (x, 1), (x.T.copy(), 0), (x[0], 0)]:
        with to.threads(1):
            wanted = function(data, axis=axis)
        if thread_count == 1:
            assert_agrees(name, wanted, data, axis=axis)
        assert_same(function(data, axis=axis), wanted)
        assert_same_values(function(np.asfortranarray(data), axis=axis), wanted)
        fused = to.fuse(lambda x, axis: function(x * 1, axis=axis), strict=True)
        assert_same(fused(data, axis), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_bad_axes(name):
    errors = [(2, ValueError), (-3, IndexError), (1.0, TypeError)]  # AxisError is both
    errors += [((0, 1), TypeError) if name in POSITIONS else ((0, 0), ValueError)]
    for axis, error in errors:
        with pytest.raises(error):
            getattr(to, name)(np.ones((2, 3)), axis=axis)


MASK = np.array([True, False, True, True])
NDARRAY_CALLS = [
    lambda x, out: x.prod(0, "float32"),
    lambda x, out: x.prod(0, None, out),
    lambda x, out: x.prod(1, None, None, True),
    lambda x, out: x.prod(1, None, None, False, 2.0, MASK),
    lambda x, out: x.prod(initial=3),
    lambda x, out: x.prod(axis=1, where=MASK),
    lambda x, out: x.astype("int8").prod(dtype="int8"),
    lambda x, out: x.var(0, "float32"),
    lambda x, out: x.var(0, None, out, 1),
    lambda x, out: x.var(1, None, None, 1, True),
    lambda x, out: x.var(axis=1, where=MASK),
    lambda x, out: x.var(axis=1, mean=x.mean(axis=1, keepdims=True)),
    lambda x, out: x.std(0, None, None, 2),
    lambda x, out: x.std(axis=0, out=out, ddof=1),
    lambda x, out: x.std(dtype="float32", keepdims=True, where=MASK),
    lambda x, out: x.argmax(1),
    lambda x, out: x.argmax(0, np.zeros_like(out, dtype=np.intp)),
    lambda x, out: x.argmin(axis=1, out=None, keepdims=True),
    lambda x, out: np.var(x, 0, None, out, 1),
    lambda x, out: np.std(x, axis=0, correction=1),
    lambda x, out: np.nansum(x, 0, "float32"),
    lambda x, out: np.nanmean(x, 0, None, out),
    lambda x, out: np.nanmax(x, axis=1, initial=4, where=MASK),
    lambda x, out: np.nanmin(x, 0, out),
    lambda x, out: np.nanstd(x, 1, None, None, 1, True),
]


@pytest.mark.parametrize("call", NDARRAY_CALLS, ids=range(len(NDARRAY_CALLS)))
def test_ndarrays_other_arguments_still_work(call):
    x, wanted_out = np.array([[1, 2, 3, 4], [2, -1, 5, 1], [3, 7, 1, -2.0]]), np.zeros(4)
    wanted = call(x, wanted_out)
    for function in (lambda x, out: call(to.Tensor(x), to.Tensor(out)), to.fuse(call)):
        out = np.zeros(4)
        rtol = 1e-6 if wanted.dtype == np.float32 else 1e-14
        np.testing.assert_allclose(np.asarray(function(x, out)), wanted, rtol=rtol, strict=True)
        np.testing.assert_allclose(out, wanted_out, rtol=1e-14)


@pytest.mark.parametrize("name", NAMES)
def test_floating_point_events_raise_no_warning(name):
    x = np.array([1e308, 1e308, -1e308, inf, 0])
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        getattr(to, name)(x)
    assert not caught


def test_any_and_all_stop_once_the_answer_is_known():
    code = """
        import numpy as np
        import tensorops as to

        for row in (np.ones(1), np.ones(1024, bool)):
            ones = np.broadcast_to(row, (2**34, 1024))
            zeros = np.broadcast_to(np.zeros_like(row), ones.shape)
            print(to.any(ones), to.all(zeros), bool(to.Tensor(ones).any()))
            print(to.fuse(lambda x: (x < 0).all(), strict=True)(ones))
    """
    assert run_python(code, timeout=60).split() == ["True", "False"] * 4


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [3, 31, 32, 100, 70_000])
@pytest.mark.parametrize("transposed", [False, True])
def test_extremes_of_rows_that_are_mostly_nan(dtype, length, transposed):
    few = [[], [-np.inf], [np.inf], [0.0, -0.0], [-0.0, 0.0], [-0.0], [-3, -2], [5], [np.inf, 1]]
    largest = [np.nan, -np.inf, np.inf, 0.0, 0.0, -0.0, -2, 5, np.inf]
    smallest = [np.nan, -np.inf, np.inf, -0.0, -0.0, -0.0, -3, 5, 1]
    x = np.full((len(few), length), np.nan, dtype)
    for row, values in zip(x, few, strict=True):
        row[[1, -1][: len(values)]] = values
    x, axis = (x.T.copy(), 0) if transposed else (x, 1)
    for op, wanted in ((to.nanmax, largest), (to.nanmin, smallest)):
        assert op(x, axis).tobytes() == np.array(wanted, dtype).tobytes()
        rows = [op(row) for row in (x.T if transposed else x)]
        assert np.array(rows).tobytes() == np.array(wanted, dtype).tobytes()
