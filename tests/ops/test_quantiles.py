"""Medians and quantiles, against NumPy's values."""

import warnings

import numpy as np
import pytest
from oracle import DTYPES, INTEGERS, assert_same, peak_growth, random_values

import tensorops as to
from tensorops._numpy import quantiles

CALLS = {
    "median": lambda x, **named: np.median(x, **named),
    "nanmedian": lambda x, **named: np.nanmedian(x, **named),
    "quantile": lambda x, **named: np.quantile(x, 0.3, **named),
    "quantiles": lambda x, **named: np.quantile(x, [1, 0.77, 0, 0.77, 0.001], **named),
    "nanquantile": lambda x, **named: np.nanquantile(x, 0.9, **named),
    "percentiles": lambda x, **named: np.percentile(x, [5, 50, 95], **named),
    "nanpercentiles": lambda x, **named: np.nanpercentile(x, (99.5, 25), **named),
}
N = 70_001  # long enough for brackets
PATTERNS = {
    "random": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
    "reversed": lambda rng, n: -np.arange(n, dtype=float),
    "organ pipe": lambda rng, n: abs(np.arange(n) - n / 2),
    "periodic": lambda rng, n: np.arange(n) % 41.0,
    "constant": lambda rng, n: np.full(n, 2.5),
    "two values": lambda rng, n: np.arange(n) % 2.0,
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "infinite": lambda rng, n: rng.choice([-np.inf, 1, 2, np.inf], n),
    "one NaN": lambda rng, n: np.where(np.arange(n) == n // 3, np.nan, rng.random(n)),
    "mostly NaN": lambda rng, n: np.where(rng.random(n) < 0.999, np.nan, rng.random(n)),
    "all NaN": lambda rng, n: np.full(n, np.nan),
}


def check(call, x, **named):
    with warnings.catch_warnings(action="ignore"):
        wanted, actual = call(x, **named), np.asarray(call(to.Tensor(x), **named))
    assert_same(actual + 0, wanted + 0)  # either of two unlike zeros may have a rank


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bool"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_dtype(call, dtype, rng):
    x = random_values(rng, dtype, (6, 7, 150))
    for axis in (None, 0, 1, -1, (0, 2), (2, 1)):
        check(call, x, axis=axis)
    check(call, x, axis=1, keepdims=True)
    check(call, x, keepdims=True)
    check(call, random_values(rng, dtype, N))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_whole_range_of_integers(dtype, rng):
    x = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 200), dtype, endpoint=True)
    check(CALLS["median"], x, axis=0)
    check(CALLS["quantiles"], x, axis=0)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_layouts(call, rng):
    x = rng.normal(size=(8, 9, 140))
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape)
    views = [x.T, x[::-1, :, ::2], x.astype(">f8"), np.broadcast_to(x[0], x.shape), unaligned]
    for view in [*views, x[0].T, x.transpose(1, 2, 0)]:
        for axis in (None, 0, -1):
            check(call, view, axis=axis)
    check(call, rng.normal(size=(N, 3)), axis=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_in_lanes_of_each_kind(pattern, dtype, rng):
    for shape, axis in [((15, 70), 0), ((70, 16), 1), ((5, 1000), 1), ((N,), 0), ((N + 1,), 0)]:
        x = PATTERNS[pattern](rng, np.prod(shape)).astype(dtype).reshape(shape)
        for name in ("median", "nanmedian", "quantile", "quantiles", "nanquantile"):
            check(CALLS[name], x, axis=axis)


def test_every_short_length(rng):
    for length in range(1, 135):
        x = rng.normal(size=(length, 5))
        check(lambda x: np.quantile(x, np.linspace(0, 1, 150), axis=0), x)
        check(lambda x: np.quantile(x, np.linspace(0, 1, 150)), x[:, 0])


def test_on_any_threads(rng, thread_count):
    x = np.where(rng.random((12, 20_000)) < 0.1, np.nan, rng.normal(size=(12, 20_000)))
    for axis in (None, 0, 1):
        check(CALLS["nanmedian"], x, axis=axis)


def test_a_bracket_that_misses_is_made_good(rng, monkeypatch):
    monkeypatch.setattr(quantiles, "_DEVIATIONS", 0)
    for pattern in PATTERNS.values():
        check(CALLS["percentiles"], pattern(rng, N))


@pytest.mark.parametrize("pattern", ["random", "sorted", "periodic", "two values", "mostly zero"])
def test_a_long_lane_is_not_copied(pattern, rng):
    x = PATTERNS[pattern](rng, 2**21)
    assert peak_growth(to.median, x) < x.nbytes / 6


@pytest.mark.parametrize("axis", [0, 1])
def test_short_lanes_are_not_copied(axis, rng):
    x = rng.random((40, 50_000))
    with to.threads(2):
        assert peak_growth(to.nanmedian, x, axis) < x.nbytes / 6


def test_functions_and_methods():
    x = np.array([[1, np.nan, 4], [3, 2, 10]])
    assert type(to.nanmedian(x)) is np.float64
    assert to.nanmedian(x) == 3
    assert_same(to.median(x, 0), np.array([2, np.nan, 7]))
    assert to.Tensor(x).nanquantile([0.5, 1], axis=1).tolist() == [[2.5, 3], [4, 10]]
    assert to.quantile([1, 2, 4], 0.75, method="lower") == 2
    assert to.quantile([1, 2, 4], 0.5, method="inverted_cdf", weights=[1, 1, 5]) == 4
    out = np.empty(3)
    assert to.nanmedian(x, 0, out) is out
    assert out.tolist() == [2, 2, 7]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_empty_and_0d(call):
    for x, axis in [(np.array(2.0), None), (np.ones((0, 3)), 0), (np.ones((0, 3)), 1)]:
        try:
            with warnings.catch_warnings(action="ignore"):
                call(x, axis=axis)
        except (IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                call(to.Tensor(x), axis=axis)
        else:
            check(call, x, axis=axis)


def test_bad_arguments():
    for q in (-0.1, 1.5, np.nan):
        with pytest.raises(ValueError, match="range"):
            to.quantile(np.ones(5), q)
    with pytest.raises(np.exceptions.AxisError):
        to.median(np.ones(5), 1)


def test_between_formulas(rng):
    def spread(frames):
        centre = np.median(frames, axis=0)
        return np.median(abs(frames - centre), axis=0) / np.percentile(centre * 2, 90)

    frames = rng.random((7, 60, 70))
    assert_same(to.fuse(strict=True)(spread)(frames), spread(frames))


@pytest.mark.parametrize("count", [1, 2, 3, 8, 15, 25])
def test_a_stack_of_frames_is_not_stored(count, rng):
    def clipped(frames):
        return np.median(abs(frames - 1), axis=0, keepdims=count == 3) * 2

    frames = random_values(rng, "float32", (count, 512, 512))
    frames.flat[rng.integers(0, frames.size, 300)] = [np.nan, np.inf, 1] * 100
    fused = to.fuse(strict=True)(clipped)
    assert_same(fused(frames), clipped(frames))
    with to.threads(1):
        assert peak_growth(fused, frames) < 2 * frames[0].nbytes
