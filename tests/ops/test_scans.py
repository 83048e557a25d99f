"""Scans, against NumPy's bits."""

import numpy as np
import pytest
from oracle import DTYPES, assert_same, peak_growth, random_values

import tensorops as to

UFUNCS = {"cumsum": np.add, "cumprod": np.multiply, "cummin": np.minimum, "cummax": np.maximum}
LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "sliced": lambda x: x[::-1, :, ::2],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}


def wanted(name, x, axis):
    with np.errstate(all="ignore"):
        return UFUNCS[name].accumulate(np.ravel(x) if axis is None else x, axis or 0)


def assert_scan(name, actual, x, axis):
    expected = wanted(name, x, axis)
    if name in ("cummin", "cummax") and expected.dtype.kind == "f":
        actual, expected = actual + 0, expected + 0  # NumPy's choice of zero depends on the CPU
    assert_same(actual, expected)


@pytest.mark.parametrize("dtype", [*DTYPES, "complex64"])
@pytest.mark.parametrize("name", UFUNCS)
def test_every_dtype_layout_and_axis(name, dtype, rng):
    x = random_values(rng, dtype, (19, 37, 50))
    for layout in LAYOUTS.values():
        for axis in (None, 0, 1, -1):
            assert_scan(name, getattr(to, name)(layout(x), axis), layout(x), axis)


@pytest.mark.parametrize("shape", [(70001,), (3, 30011), (9, 5003), (20001, 3), (1, 20000, 1)])
def test_shapes_on_any_threads(shape, rng, thread_count):
    x = rng.normal(1, 0.01, shape)
    x.flat[rng.integers(x.size // 2, x.size, 4)] = [np.nan, np.inf, -np.inf, 0]
    for name in UFUNCS:
        for axis in range(x.ndim):
            assert_scan(name, getattr(to, name)(x, axis), x, axis)


@pytest.mark.parametrize("name", UFUNCS)
def test_empty_and_0d(name):
    for x, axis in [(np.ones((0, 3)), 0), (np.ones((0, 3)), 1), (np.array(2, "i1"), None)]:
        assert_scan(name, getattr(to, name)(x, axis), x, axis)
    with pytest.raises(np.exceptions.AxisError):
        getattr(to, name)(np.ones((200, 200)), 2)


SPELLINGS = [
    lambda x: x.cumsum(),
    lambda x: x.cumprod(1),
    lambda x: np.cumsum(x, 0, np.int32),
    lambda x: np.cumsum(x, axis=1, dtype="float32"),
    lambda x: np.cumsum(x / 3, 1, "int8"),
    lambda x: np.cumsum(x, 1, bool),
    lambda x: np.add.accumulate(x),
    lambda x: np.subtract.accumulate(x, 1),
    lambda x: np.logical_or.accumulate(x > 95, axis=1),
    lambda x: np.logical_and.accumulate(x, axis=0),
    lambda x: np.maximum.accumulate((x * 2).T, axis=1),
    lambda x: np.cumsum(x, 1, out=np.empty(x.shape)),
]
if hasattr(np, "cumulative_sum"):
    SPELLINGS += [
        lambda x: np.cumulative_sum(x, axis=1),
        lambda x: np.cumulative_prod(x.ravel()),
        lambda x: np.cumulative_sum(x, axis=0, include_initial=True),
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_numpys_spellings(spelling, rng):
    x = random_values(rng, "int16", (150, 200))
    before = x.copy()
    assert_same(spelling(to.Tensor(x)), spelling(x))
    assert_same(to.fuse(spelling)(x), spelling(x))
    assert_same(x, before)


def test_methods_give_tensors():
    t = to.Tensor([[3, 1], [2, 5]])
    assert t.cummin().tolist() == [3, 1, 1, 1]
    assert t.cummax(0).tolist() == [[3, 1], [3, 5]]
    assert isinstance(to.cumsum(t), to.Tensor)


def test_a_formula_is_scanned_in_its_result(rng):
    def walk(x):
        return np.cumsum(x * 2 + 1, axis=1)

    x = rng.random((500, 1000))
    fused = to.fuse(strict=True)(walk)
    assert_same(fused(x), walk(x))
    assert peak_growth(fused, x) < 1.2 * x.nbytes


def test_the_scanned_value_is_left_as_it_was(rng):
    def drawdown(x):
        x += 1
        steps = x - 1.5
        level = np.cumsum(steps, 1)
        return steps, np.maximum.accumulate(level, 1) - level, x.cumsum(0)

    x = rng.random((200, 300))
    for actual, expected in zip(to.fuse(drawdown)(x.copy()), drawdown(x.copy()), strict=True):
        assert_same(actual, expected)


def test_errstate_is_obeyed():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        to.cumprod(np.full(50_000, 10.0))
