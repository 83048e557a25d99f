"""Compiled functions that run on slabs, and SciPy's filters as stencils, with their own bits."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from fusion_oracle import assert_alike, check, outcome
from loop_oracle import NONE_IF_UNFUSED, described
from scipy import ndimage

import tensorops as to
from tensorops._numpy import slabs
from tensorops._numpy.filters import _agrees_with

pytestmark = pytest.mark.once
TABLE = np.linspace(-1, 2, 50) ** 3
CALLS = [
    lambda x: np.sort(x), lambda x: np.sort(x, 0), lambda x: x.argsort(axis=1, kind="stable"),
    lambda x: np.partition(x, 3), lambda x: np.fft.rfft(x), lambda x: np.fft.ifft(x, 50, 0,
    "ortho"),
    lambda x: np.fft.irfft(x, axis=-2),
    lambda x: np.interp(x, TABLE, TABLE * 2, left=7), lambda x: np.digitize(x, TABLE),
    lambda x: TABLE.searchsorted(x, side="right"),
]  # fmt: skip


@contextlib.contextmanager
def sharing(threads=2):
    with (
        to.threads(threads),
        mock.patch.object(slabs, "share_calls", wraps=slabs.share_calls) as spy,
    ):
        yield spy


@pytest.mark.parametrize("shape", [(301, 500), (1, 7, 211, 100)])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("call", CALLS)
def test_slabs(call, dtype, shape, rng):
    with sharing() as spy:
        result = check(call, rng.normal(size=shape).astype(dtype), fuses=False)
    assert spy.called and result.flags.owndata


@pytest.mark.parametrize(
    "call",
    [
        np.fft.fft2, np.fft.ifftn, np.fft.rfft2, np.fft.irfft2, np.fft.rfftn,
        lambda x: np.fft.fftn(x, axes=(0, 1), norm="ortho"),
        lambda x: np.fft.irfftn(x, axes=[1, 0]),
        lambda x: np.fft.ifft2(np.fft.fft2(x).real), lambda x: np.nonzero(x > 1),
        lambda x: (x > 9).nonzero(), lambda x: (x.reshape(4, 100, -1) > 0).nonzero(),
        lambda x: x[(x * 9).astype(int), (x * -20).astype("i2")],
    ],
)  # fmt: skip
def test_several_axes(call, rng):
    with sharing() as spy:
        check(lambda x: call(x), rng.normal(size=(400, 701)), fuses=False)
    assert spy.called


@pytest.mark.parametrize("axes", [None, (), [1]])
@pytest.mark.parametrize("transform", [np.fft.fft2, np.fft.ifftn, np.fft.rfft2])
def test_all_axes_or_none(transform, axes, rng):
    x = rng.normal(size=(40, 60, 70))
    with sharing():
        check(lambda x: transform(x, axes=axes), x, fuses=False, raises=None)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, t: np.searchsorted(t, x), lambda x, t: np.interp(x, t, TABLE),
        lambda x, t: TABLE.searchsorted(x, sorter=t.argsort()),
        lambda x, t: np.searchsorted(TABLE, x, "left", t.argsort()),
        lambda x, t: np.interp(x, np.where(t > 1, np.nan, TABLE), TABLE),
    ],
)  # fmt: skip
def test_a_table_that_is_not_sorted(call, rng):
    with sharing() as spy:
        check(call, rng.normal(size=300_000), rng.permutation(TABLE), fuses=False)
    assert not spy.called


@pytest.mark.parametrize("is_pending", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda y: ndimage.correlate1d(y[:-1], [1, 2, 1], axis=1, output=y[1:]),
        lambda y: ndimage.gaussian_filter(y[:, :-1], 1, output=y[:, 1:]),
        lambda y: ndimage.correlate1d(y, [1, 2, 1], output=y.T),
        lambda y: ndimage.correlate1d(y.T, [1, 2, 1], output=y),
        lambda y: np.copyto(y.ravel()[::2], y.ravel()[: y.size // 2]),
        lambda y: np.copyto(y.ravel()[::2], y.ravel()[: y.size // 2], where=y.ravel()[::2] > 0.1),
    ],
)
def test_an_output_that_overlaps_the_input(call, is_pending, rng):
    def f(x):
        y = x * 2 if is_pending else x
        call(y)
        return y

    check(f, rng.random((400, 400)), fuses=False)


def test_tiles_are_a_view(rng):
    x = rng.random((300, 200))
    assert check(lambda x: np.tile(x, 2), x).flags.owndata == np.tile(x, 2).flags.owndata


def test_an_index_out_of_bounds(rng):
    rows = rng.integers(0, 9, (2, 200_000))
    rows[1, -1] = 9
    with sharing():
        check(lambda x, rows: x[rows[0], rows[1]], np.eye(9), rows, fuses=False, raises=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: a - b, lambda a, b: (a - b) / np.timedelta64(1, "h"), lambda a, b: a < b,
        lambda a, b: a + (a - b) * 2.5, lambda a, b: a != np.datetime64("1970-01-02"),
        lambda a, b: (a - b) // (a - a), lambda a, b: a + b, lambda a, b: a - b[:1],
    ],
)  # fmt: skip
def test_times(call, rng):
    a, b = rng.integers(0, 10**6, (2, 200_000))
    a, b = a.astype("M8[s]"), b.astype("M8[ms]")
    a[::7] = "NaT"
    with sharing(), np.errstate(all="ignore"):
        (ours, _), (theirs, _) = (outcome(each, (a, b)) for each in (to.fuse(call), call))
    assert described(ours) == described(theirs)
    with sharing() as spy:
        to.fuse(lambda: a - b)()
    assert spy.called


@pytest.mark.parametrize("seed", range(20))
def test_a_histogram_of_values_beside_its_edges(seed):
    rng = np.random.default_rng(seed)
    first, width, bins = rng.normal() * 10.0 ** rng.integers(-3, 4), rng.random(), 1 + 50 * seed
    edges = rng.choice(np.linspace(first, first + width, bins + 1), 20_000)
    x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    check(lambda x: np.histogram(x, bins), x)
    check(lambda x: np.histogram(x, bins, (float(first), float(first + width))), x)


def test_piecewise(rng):
    check(
        lambda x: np.piecewise(x, [x < 0.3, x > 0.6], [lambda v: v * v, 2, lambda v: 1 - v]),
        rng.random(50_000),
    )


@pytest.mark.parametrize(
    "call",
    [*CALLS, lambda x: np.sort(x, None), lambda x: np.sort(x, 5), lambda x: np.fft.fft(x, 0)],
)
def test_other_layouts_arguments_and_one_thread(call, rng):
    x = rng.normal(size=(500, 301))
    for each in x.T, x[::2], x.ravel():
        with to.threads(2):
            check(call, each, fuses=False, raises=None)
    with sharing(1) as spy:
        check(call, x, fuses=False, raises=None)
    assert not spy.called


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, mode: ndimage.gaussian_filter(x, 1.5, mode=mode, cval=0.3),
        lambda x, mode: ndimage.gaussian_filter1d(x, 2, 0, order=1, mode=mode),
        lambda x, mode: ndimage.sobel(x.T, mode=mode),
        lambda x, mode: ndimage.laplace(x, mode=mode),
        lambda x, mode: ndimage.convolve(
            x, [[0.3, 0, 1, 2], [7, 1e-17, -1, 0.1]], mode=mode, cval=2
        ),
        lambda x, mode: ndimage.correlate(
            x, np.arange(15).reshape(3, 5) / 7, mode=mode, origin=(1, -2)
        ),
        lambda x, mode: ndimage.correlate(x.T, np.zeros((3, 3)), mode=mode),
        lambda x, mode: ndimage.convolve1d(x, [1, 0.3, 7, 2], output=x, mode=mode, origin=1),
    ],
)
def test_filters(call, dtype, mode, rng):
    x = (rng.random((150, 200)) * 99).astype(dtype)
    assert_alike(check(call, x, mode, fuses=False), call(x.copy(), mode))


@pytest.mark.parametrize(
    ("name", "weights"), [("correlate1d", [1, 2, 1]), ("correlate", np.eye(3))]
)
def test_a_filter_is_a_pass_where_scipy_has_the_same_steps(name, weights, rng):
    agrees = _agrees_with(getattr(ndimage._nd_image, name))
    assert agrees or NONE_IF_UNFUSED is None
    check(lambda x: getattr(ndimage, name)(x, weights), rng.random((150, 200)), fuses=agrees)
