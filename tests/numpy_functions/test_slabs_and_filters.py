"""Compiled functions that run on slabs, and SciPy's filters as stencils, with their own bits."""

import threading
from unittest import mock

import numpy as np
import pytest
from fusion_oracle import assert_alike, check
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


@pytest.fixture(autouse=True)
def small_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "_FEWEST", 1 << 17)


@pytest.mark.parametrize("shape", [(301, 500), (1, 7, 211, 100)])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("call", CALLS)
def test_slabs(call, dtype, shape, rng):
    x, start = rng.normal(size=shape).astype(dtype), threading.Thread.start
    with to.threads(2), mock.patch.object(threading.Thread, "start", autospec=True) as starting:
        starting.side_effect = start
        result = check(call, x, fuses=False)
    assert starting.called or (call is CALLS[2] and shape[0] == 1)
    assert result.flags.owndata


@pytest.mark.parametrize(
    "call",
    [*CALLS, lambda x: np.sort(x, None), lambda x: np.sort(x, 5), lambda x: np.fft.fft(x, 0)],
)
def test_other_layouts_arguments_and_one_thread(call, rng):
    x = rng.normal(size=(500, 301))
    for each in x.T, x[::2], x.ravel():
        with to.threads(2):
            check(call, each, fuses=False, raises=None)
    with to.threads(1), mock.patch.object(threading.Thread, "start") as starting:
        check(call, x, fuses=False, raises=None)
    assert not starting.called


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, mode: ndimage.gaussian_filter(x, 1.5, mode=mode, cval=0.3),
        lambda x, mode: ndimage.gaussian_filter1d(x, 2, 0, order=1, mode=mode),
        lambda x, mode: ndimage.sobel(x.T, mode=mode),
        lambda x, mode: ndimage.laplace(x, mode=mode),
        lambda x, mode: ndimage.convolve1d(x, [1, 0.3, 7, 2], output=x, mode=mode, origin=1),
    ],
)
def test_filters(call, dtype, mode, rng):
    x = (rng.random((150, 200)) * 99).astype(dtype)
    assert_alike(check(call, x, mode, fuses=False), call(x.copy(), mode))


def test_a_filter_is_a_pass_where_scipy_has_the_same_steps(rng):

    x = rng.random((150, 200))
    check(
        lambda x: ndimage.correlate1d(x, [1, 2, 1]),
        x,
        fuses=_agrees_with(ndimage._nd_image.correlate1d),
    )
