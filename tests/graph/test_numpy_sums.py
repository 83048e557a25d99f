"""Sums, means, products and variances in fused NumPy code have NumPy's bits."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fusion_oracle import assert_alike, check, counting, deferring
from programs import Draw, chunks, function_of, noting

import tensorops as to

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

LENGTHS = [1, 2, 3, 4, 5, 7, 8, 9, 17, 127, 129, 300, 520, 1031, 2049, 3100, 8200, 20011, 70001]
CALLS = [
    "np.sum({}, axis)", "np.sum({}, axis, keepdims=True)", "({}).mean(axis)", "np.var({}, axis)",
    "({}).std(axis, ddof=1, keepdims=True)", "np.prod(1 + ({}) / 1e4, axis)", "np.nansum({}, axis)",
    "np.nanmean({}, axis)", "np.nanvar({}, axis)", "np.nanstd({}, axis, ddof=1)",
    "np.sum({}, axis, 'f8')", "np.mean({}, axis, 'f4')", "np.var({}, axis, 'f8')",
    "np.add.reduce({}, axis)", "np.linalg.norm({}, None, axis)", "np.linalg.norm({}, 1, axis)",
    "np.average({}, axis, abs(y) + 1)", "np.sum({}, axis, initial=0.1)",
    "np.sum({}, axis, where=y > 0)", "[np.sum(v := {}, axis), v.max(axis), to.sum(v, axis), v]",
    "(v := {}) / v.sum(-1, keepdims=True)", "((v := {}) - v.mean(-1, keepdims=True)).sum(axis)",
]  # fmt: skip
OPERANDS = ["x", "x", "x * 3", "x * y", "x.T * 1", "(x * y)[1:]", "(x + 1).T", "(x * 2)[..., ::2]"]
VIEWS = [..., ..., ..., np.s_[1:], np.s_[..., 1:], np.s_[..., ::2], np.s_[::-1]]
DTYPES = ["f4", "f4", "f4", "f8", "f8", ">f4", "i8", "i4", "u1", "f2", "c8"]


def values(draw, dtype, shape):
    rng, dtype = np.random.default_rng(draw.getrandbits(32)), np.dtype(dtype)
    array = rng.normal(size=shape) * (2.0**55 if dtype == "i8" else 50)
    if dtype.kind == "f" and draw.random() < 0.15:
        array[rng.random(shape) < 0.05] = np.nan
    axes = draw.sample(range(len(shape)), len(shape)) if draw.random() < 0.4 else range(len(shape))
    return array.transpose(axes).astype(dtype, "C").transpose(np.argsort(axes))


@chunks(4, 16)
def test_random_reductions(chunk, always_threaded):
    runs = 0
    for seed in range(chunk * 250, (chunk + 1) * 250):
        draw, shape = Draw(seed), [10**6]
        while np.prod(shape) > 300_000:
            shape = draw.choices(LENGTHS, k=draw.randint(1, 4))
        dtype, view = draw.choice(DTYPES), draw.choice(VIEWS)
        x, y = (
            values(draw, dtype, shape)[view],
            values(draw, draw.choice([dtype, "f4"]), shape)[view],
        )
        some = tuple(draw.sample(range(x.ndim), draw.randint(1, x.ndim)))
        axis = draw.choice([None, 0, -1, some[0], some])
        source = f"def f(x, y, axis):\n return {draw.choice(CALLS).format(draw.choice(OPERANDS))}\n"
        function = function_of(source)
        with noting(seed, source, x.dtype, x.shape, x.strides, y.strides, axis):
            try:
                wanted = function(x, y, axis)
            except (TypeError, ValueError, ZeroDivisionError):
                continue
            with to.threads(1 + seed % 3):
                assert_alike(to.fuse(function, exact=True)(x, y, axis), wanted)
                with deferring(), counting() as counts:
                    assert_alike(to.fuse(function, exact=True)(x, y, axis), wanted)
            runs += counts.runs
    assert runs > 150


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1_000_003,), (1001, 997), (3, 333_337), (40_001, 25)])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_a_sum_stays_inside_the_pass(dtype, shape, axis, thread_count, rng):
    def total(x):
        return np.sum(x * x - x, axis)

    x = rng.normal(size=shape).astype(dtype)
    check(total, x)
    listing = to.fuse(total).explain(x)
    assert listing.count("pass") == 1 and "stop" not in listing


@pytest.mark.parametrize("width", [3, 8, 13, 32])
@pytest.mark.parametrize("axis", [0, 1, (0, 1)])
def test_sliding_windows(width, axis, rng):
    def smooth(x):
        widths = (width, 3) if axis == (0, 1) else width
        windows = np.lib.stride_tricks.sliding_window_view(x, widths, axis)
        last = tuple(range(2, windows.ndim))
        return windows.mean(last), (windows * windows).sum(last)

    check(smooth, rng.normal(size=(150, 200)).astype("f4"))


def test_the_best_row_is_found():
    def best_rows(x):
        best = max(row.sum() for row in x)
        return [row.sum() == best for row in x]

    for seed in range(20):
        x = np.random.default_rng(seed).random((300, 300))
        assert to.fuse(best_rows)(x).count(True) == 1


def test_a_sum_is_the_same_in_every_round(rng):
    def totals(x):
        found = set()
        for i in range(3000):
            if i % 100 == 0:
                found.add(float(x.sum()))
        return found

    x = rng.random((300, 300))
    assert to.fuse(totals)(x) == {float(x.sum())}


def test_constant_columns_are_standardised_as_numpy_does():
    result = check(lambda x: (x - x.mean(0)) / x.std(0), np.full((300, 300), 0.1))
    assert np.array_equal(np.abs(result), np.ones((300, 300)))


def test_another_buffer_size_is_obeyed(rng):
    def total(x):
        with np.errstate():
            np.setbufsize(1024)
            return (x * 2).sum(dtype="f8"), (x.astype("f4") * 2).sum()

    check(total, rng.integers(-(2**60), 2**60, 100_000), fuses=False)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "var"])
def test_labelled_objects(name, rng):
    def statistics(frame, series, array):
        return [getattr(each * 3, name)() for each in (frame, series, array)]

    x = rng.normal(size=(70_001, 3))
    x[::7] = np.nan
    given = pd.DataFrame(x), pd.Series(x[:, 0].copy()), xr.DataArray(x)
    with counting() as counts:
        ours = to.fuse(statistics)(*given)
    assert counts.ops
    assert_alike(list(map(np.asarray, ours)), list(map(np.asarray, statistics(*given))))


def test_a_batch_has_the_bits_of_a_loop_for_every_length_and_layout(rng):
    def statistics(x):
        return x.sum(), x.mean(0), (x * x).sum(1)

    items = [rng.normal(size=(rows, 131)).astype("f4") for rows in (9, 9, 9, 70, 300, 2, 300)]
    items += [item[:, 1:] for item in items]
    assert_alike(to.batch.map(statistics, items), list(map(statistics, items)))


def test_tensorops_own_sums_stay_accurate():
    x = np.full(1 << 20, 0.1, "f4").reshape(-1, 2)
    ours, numpys = to.fuse(lambda x: (to.sum(x * 1, 0), (x * 1).sum(0)))(x)
    assert ours[0] == np.float32(0.1) * 2**19 and numpys[0] == x.sum(0)[0] != ours[0]


def test_a_nansum_in_the_other_byte_order_goes_by_buffers(rng):
    x = rng.normal(size=70_001).astype(np.dtype("f4").newbyteorder())
    assert to.fuse(lambda: np.nansum(x))() == np.nansum(x)
