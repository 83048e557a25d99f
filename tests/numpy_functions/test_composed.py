"""NumPy functions that tensorops composes from its own ops and views."""

import numpy as np
import pytest
from oracle import assert_same, peak_growth, random_values

import tensorops as to

inf, nan = np.inf, np.nan
DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64"]

# x and y are matrices of one shape, and v is as long as their rows.
EXACT = {
    "diff": [
        lambda x, y, v: np.diff(x),
        lambda x, y, v: np.diff(x, axis=0),
        lambda x, y, v: np.diff(x, 2, 0),
        lambda x, y, v: np.diff(v, n=3),
        lambda x, y, v: np.diff(x, n=0),
        lambda x, y, v: np.diff(x * y)[::-1] * 2,
    ],
    "roll": [
        lambda x, y, v: np.roll(v, 1),
        lambda x, y, v: np.roll(x, -2, axis=1),
        lambda x, y, v: np.roll(x, 100, 0),
        lambda x, y, v: np.roll(x, 0, -1),
        lambda x, y, v: np.roll(x.T, 3),
        lambda x, y, v: np.roll(x, (1, -1), axis=(0, 1)),
        lambda x, y, v: np.roll(x, 1, axis=(0, 1)),
        lambda x, y, v: np.roll(x, (1, 2), axis=(1, 1)),
        lambda x, y, v: np.roll(x * y, 1, 0) + np.roll(x, -1, 1) * y,
    ],
    "stack": [
        lambda x, y, v: np.stack([x, y]),
        lambda x, y, v: np.stack((x, y, x * y), axis=-1),
        lambda x, y, v: np.stack([x, y > 0, (x > y).astype("int8")], 1),
        lambda x, y, v: np.stack([v]),
        lambda x, y, v: np.stack([v, np.ones(v.shape, "float32")]) * 2,
        lambda x, y, v: np.stack([x.any(), y.all()]),
    ],
    "concatenate": [
        lambda x, y, v: np.concatenate([x, y]),
        lambda x, y, v: np.concatenate((x, y[:, :2], x[:, :0]), axis=1),
        lambda x, y, v: np.concatenate([x * y, v[None] > 0], -2),
        lambda x, y, v: np.concatenate([v, np.arange(2)])[1:] * 2,
        lambda x, y, v: np.concatenate([v]),
    ],
    "select": [
        lambda x, y, v: np.select([x > 1, y > 1], [x, y]),
        lambda x, y, v: np.select([x > 0, x > 2, y > 0], [x * y, v, y], default=7),
        lambda x, y, v: np.select([v > 0], [x], y),
        lambda x, y, v: np.select([x > y, x < y], [1, 2], 0.5),
        lambda x, y, v: np.select([x > y, x < y], [x, 2.5], nan),
    ],
    "outer": [
        lambda x, y, v: np.outer(v, v),
        lambda x, y, v: np.outer(x.T, v),
        lambda x, y, v: np.outer(v, np.arange(3)) + 1,
    ],
    "polyval": [
        lambda x, y, v: np.polyval([2, -3, 1], x),
        lambda x, y, v: np.polyval([0.5, 0.25], x),
        lambda x, y, v: np.polyval(np.float32([1, 0, 2]), x),
        lambda x, y, v: np.polyval(v[:3], x),
        lambda x, y, v: np.polyval([4], x),
    ],
    "ptp": [
        lambda x, y, v: np.ptp(x),
        lambda x, y, v: np.ptp(x, 0),
        lambda x, y, v: np.ptp(x, axis=-1, keepdims=True),
        lambda x, y, v: np.ptp(x + y, axis=(0, 1)),
    ],
    "allclose": [
        lambda x, y, v: np.allclose(x, x),
        lambda x, y, v: np.allclose(x, y),
        lambda x, y, v: np.allclose(x, v, atol=300),
        lambda x, y, v: np.allclose(x, x * 1.125, 0.25, 0),
    ],
    "array_equal": [
        lambda x, y, v: np.array_equal(x, y),
        lambda x, y, v: np.array_equal(x, x.astype("float64")),
        lambda x, y, v: np.array_equal(v, v[None]),
        lambda x, y, v: np.array_equal(v, np.zeros(11)),
    ],
}
SUMS = {
    "average": [
        lambda x, y, v: np.average(x),
        lambda x, y, v: np.average(x, 0),
        lambda x, y, v: np.average(x, weights=y * y + 1),
        lambda x, y, v: np.average(x, axis=0, weights=y * y + 1, keepdims=True),
        lambda x, y, v: np.average(x, axis=-1, weights=v * v + 1),
        lambda x, y, v: np.average(x.T, 0, v * v + 1),
    ],
    "norm": [
        lambda x, y, v: np.linalg.norm(v),
        lambda x, y, v: np.linalg.norm(v, 1),
        lambda x, y, v: np.linalg.norm(v, 2),
        lambda x, y, v: np.linalg.norm(v, inf),
        lambda x, y, v: np.linalg.norm(x),
        lambda x, y, v: np.linalg.norm(x, "fro"),
        lambda x, y, v: np.linalg.norm(x[None], keepdims=True),
        lambda x, y, v: np.linalg.norm(x[None], axis=(1, 2)),
        lambda x, y, v: np.linalg.norm(x + y, axis=-1, keepdims=True),
        lambda x, y, v: np.linalg.norm(x, 1, 0),
        lambda x, y, v: np.linalg.norm(x, ord=inf, axis=1),
    ],
}
UNCOVERED = [
    lambda x, y, v: np.diff(x, prepend=0, append=y[:, :1]),
    lambda x, y, v: np.stack([x, y], dtype="float32"),
    lambda x, y, v: np.stack([x[0], v], out=y[:2]),
    lambda x, y, v: np.stack(x),
    lambda x, y, v: np.concatenate([x, v], axis=None),
    lambda x, y, v: np.concatenate([x, y], dtype="int16", casting="unsafe"),
    lambda x, y, v: np.concatenate(x),
    lambda x, y, v: np.outer(x[:, 0], v, out=y),
    lambda x, y, v: np.polyval(np.poly1d([1, 2]), x),
    lambda x, y, v: np.polyval([], x),
    lambda x, y, v: np.average(x, axis=1, weights=v * v + 1, returned=True)[1],
    lambda x, y, v: np.average(x, axis=(1, 0), weights=y.T * y.T + 1),
    lambda x, y, v: np.ptp(x, axis=0, out=v),
    lambda x, y, v: np.allclose(x, y, atol=abs(v) * 100),
    lambda x, y, v: np.array_equal(x, "text"),
    lambda x, y, v: np.linalg.norm(v, 0),
    lambda x, y, v: np.linalg.norm(v, 3),
    lambda x, y, v: np.linalg.norm(v, -inf),
    lambda x, y, v: np.linalg.norm(x, 1),
    lambda x, y, v: np.linalg.norm(x, 2),
    lambda x, y, v: np.linalg.norm(x, inf),
    lambda x, y, v: np.linalg.norm(x, "nuc"),
]
ERRORS = [
    (lambda x, y, v: np.diff(x, -1), ValueError),
    (lambda x, y, v: np.diff(x, axis=2), ValueError),
    (lambda x, y, v: np.diff(x.sum()), ValueError),
    (lambda x, y, v: np.roll(x, 1, axis=2), ValueError),
    (lambda x, y, v: np.roll(x, (1, 2, 3), axis=(0, 1)), ValueError),
    (lambda x, y, v: np.stack([x, y[:1]]), ValueError),
    (lambda x, y, v: np.stack([x, y], axis=3), ValueError),
    (lambda x, y, v: np.concatenate([x, v]), ValueError),
    (lambda x, y, v: np.concatenate([x, y[:, :1]]), ValueError),
    (lambda x, y, v: np.concatenate([x.sum(), y.sum()]), ValueError),
    (lambda x, y, v: np.select([x > 0], [x, y]), ValueError),
    (lambda x, y, v: np.select([x], [y]), TypeError),
    (lambda x, y, v: np.average(x, weights=v), TypeError),
    (lambda x, y, v: np.average(x, axis=0, weights=v), ValueError),
    (lambda x, y, v: np.average(x, weights=y * 0), ZeroDivisionError),
    (lambda x, y, v: np.ptp(x[:0]), ValueError),
    (lambda x, y, v: np.ptp(x > 0), TypeError),
    (lambda x, y, v: np.allclose(x, y.T), ValueError),
    (lambda x, y, v: np.linalg.norm(v, "fro"), ValueError),
    (lambda x, y, v: np.linalg.norm(x[None], 1), ValueError),
    (lambda x, y, v: np.linalg.norm(x, axis=2), ValueError),
]
CALLS = [
    pytest.param(call, name in SUMS, id=f"{name}{n}")
    for name, calls in (EXACT | SUMS).items()
    for n, call in enumerate(calls)
]


def arguments(rng, dtype="float64", shape=(5, 7)):
    """Small enough that no sum overflows float16, and no weight wraps around to zero."""
    arrays = [random_values(rng, dtype, size) for size in (shape, shape, shape[-1])]
    return [array % 12 if array.dtype.kind in "iu" else array for array in arrays]


def assert_like_numpy(actual, wanted, sums=False):
    actual, wanted = np.array(actual, order="C"), np.array(wanted, order="C")
    if sums:
        tolerance = 16 * float(np.finfo(wanted.dtype).eps)
        np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance, strict=True)
    else:
        assert_same(actual, wanted)


def check(call, arrays, sums=False):
    """NumPy's result or error, and when it is fused its very bits."""
    try:
        wanted = call(*arrays)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        base = next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
        return check_refusal(call, arrays, base)
    fused, eager = to.fuse(call, strict=True, exact=True)(*arrays), call(*map(to.Tensor, arrays))
    if not isinstance(wanted, bool):
        # One dtype can have two scalar types, such as int32 and intc on Windows.
        assert isinstance(fused, np.generic if isinstance(wanted, np.generic) else np.ndarray)
        assert type(eager) is to.Tensor
    assert_like_numpy(np.asarray(eager), wanted, sums)
    assert_same(fused, wanted)


def check_refusal(call, arrays, error):
    with pytest.raises(error):
        call(*map(to.Tensor, arrays))
    with pytest.raises(error):
        to.fuse(call)(*arrays)
    # A bad call may be left to NumPy to refuse, which strict forbids.
    with pytest.raises((error, RuntimeError)):
        to.fuse(call, strict=True)(*arrays)


@pytest.mark.parametrize(("call", "sums"), CALLS)
def test_common_calls_in_several_dtypes(call, sums, rng):
    for dtype in DTYPES:
        check(call, arguments(rng, dtype), sums)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # empty slices
@pytest.mark.parametrize(("call", "sums"), CALLS)
def test_edge_shapes(call, sums, rng):
    for shape in [(1, 1), (1, 4), (4, 1), (2, 2), (0, 3), (3, 0)]:
        check(call, arguments(rng, shape=shape), sums)


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize(("call", "sums"), CALLS)
def test_larger_arrays_in_other_layouts(call, sums, rng):
    x, y, v = arguments(rng, shape=(300, 70))
    check(call, [np.asfortranarray(x), y[::-1], v[::-1]], sums)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of invalid values
@pytest.mark.parametrize(("call", "sums"), CALLS)
def test_infinities_and_nans(call, sums, rng):
    x, y, v = arguments(rng)
    x[0, :2], x[2, 3], x[3, 5], y[4, 4] = inf, nan, -inf, inf
    check(call, [x, y, v], sums)


@pytest.mark.parametrize("function", [np.allclose, np.array_equal])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_whole_arrays_compare_to_the_last_element(function, equal_nan):
    def decide(x, y):
        return "same" if function(x, y, equal_nan=equal_nan) else "different"

    x, y = np.ones((2, 5000))
    for x[-1], y[-1] in [(1, 1), (1, 2), (1, 1 + 1e-9), (nan, nan), (nan, 1), (inf, inf)]:
        assert to.fuse(decide, strict=True)(x, y) == decide(x, y)


def test_integers_wrap_in_differences_but_not_in_norms_and_averages():
    x = np.int8([-128, 127, 100, -100])
    check(lambda x: np.diff(x), [x])
    check(lambda x: np.ptp(x), [x])
    for order in (1, 2, inf):
        check(lambda x, order=order: np.linalg.norm(x, order), [x], sums=True)
    check(lambda x, weights: np.average(x, weights=weights), [x, np.int8([100] * 4)], sums=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.roll(x, 0),
        lambda x: np.roll(x, 1),
        lambda x: np.stack([x]),
        lambda x: np.concatenate([x]),
        lambda x: np.select([x > -1], [x]),
    ],
)
def test_results_share_no_memory_with_the_arguments(function):
    def body(x):
        first, second = function(x), function(x)
        first += 10
        x *= 2
        return first, second

    x, plain = np.arange(6.0), np.arange(6.0)
    results = to.fuse(body, strict=True)(x)
    for actual, wanted in zip([*results, x], [*body(plain), plain], strict=True):
        assert_like_numpy(actual, wanted)
    assert not np.shares_memory(to.fuse(function, strict=True)(x), x)


def test_a_shifted_array_can_be_written_over_itself(rng):
    def step(u):
        for _ in range(3):
            u += np.roll(u, 1, 0) - np.roll(u, -1, 1)
            u[1:] = np.diff(u, axis=0)
            u[...] = np.concatenate([u[:, 5:], u[:, :5]], axis=1)

    u = rng.normal(size=(200, 300))
    wanted = u.copy()
    step(wanted)
    to.fuse(step, strict=True)(u)
    assert_same(u, wanted)


def test_rolls_are_read_where_they_lie(rng):
    def laplacian(u):
        return sum(np.roll(u, step, axis) for step in (1, -1) for axis in (0, 1)) - 4 * u

    def neighbours(u):
        steps = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
        return sum(np.roll(np.roll(u, i, 0), j, 1) for i, j in steps)

    u = rng.normal(size=(700, 900))
    for function in (laplacian, neighbours):
        assert peak_growth(to.fuse(function), u) < 1.25 * u.nbytes
        assert_same(to.fuse(function, strict=True)(u), function(u))


@pytest.mark.parametrize("call", UNCOVERED, ids=range(len(UNCOVERED)))
def test_rarer_arguments_still_give_numpys_result(call, rng):
    arrays = arguments(rng)
    for function in (to.fuse(call), lambda *arrays: call(*map(to.Tensor, arrays))):
        ours, numpys = ([array.copy() for array in arrays] for _ in range(2))
        results = [function(*ours), *ours], [np.asarray(call(*numpys)), *numpys]
        for actual, wanted in zip(*results, strict=True):
            assert_like_numpy(actual, wanted, sums=wanted.dtype.kind == "f")


@pytest.mark.parametrize(("call", "error"), ERRORS, ids=range(len(ERRORS)))
def test_bad_calls_raise_numpys_errors(call, error, rng):
    arrays = arguments(rng)
    with pytest.raises(error):
        call(*arrays)
    check_refusal(call, arrays, error)
