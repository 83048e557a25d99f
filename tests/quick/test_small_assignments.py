"""``a[key] = small array`` takes the quick path, and an operator's result is then used again."""

import numpy as np
import pytest
from fusion_oracle import check

import tensorops as to

pytestmark = pytest.mark.once
KEYS = np.s_[0, -1, 9, ::-1, 1:, None, ..., (1, 2), (1, 2, ...), (..., 0), (0, 0, 0), np.int8(1)]
VALUES = [
    lambda a: a[0],
    lambda a: a[::-1],
    lambda a: a[:-1],
    lambda a: a.T,
    lambda a: a[:, 1],
    lambda a: a[None, 2],
    lambda a: a[:, :1],
    lambda a: a[3, 3, ...],
    lambda a: a[1, 1:],
    lambda a: a[1].astype("f2"),
    lambda a: a[:0],
]


def assign(a, key, value_of):
    a[key] = value_of(a)


@pytest.mark.parametrize("side", [4, 80])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "i1", "c16", "?"])
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_any_key_and_any_overlap(side, dtype, rng):
    a = rng.integers(-3, 90, (side, side)).astype(dtype)
    for key in KEYS:
        for value_of in VALUES:
            check(assign, a, key, value_of, fuses=False, raises=None)


def interleave(x, steps):
    size = len(x) // 8
    to_step, from_step = steps
    y = x * 2
    y[4 * size + 1 :: to_step][:size] = y[4 * size :: from_step][:size]
    x[4 * size + 1 :: to_step][:size] = x[4 * size :: from_step][:size]
    return x + 1, y + 1


@pytest.mark.parametrize("size", [8, 300, 30_000])
@pytest.mark.parametrize("steps", [(1, 2), (2, 1), (-3, -1), (-2, -3), (2, 2), (1, -2)])
def test_numpys_order_of_copying_along_one_axis(size, steps):
    """NumPy may read what it has just written, where a Tensor reads everything first."""
    check(interleave, np.arange(8.0 * size), steps, fuses=size > 10_000)


@pytest.mark.parametrize("key", [0, 9])
def test_a_read_only_array(key):
    def body(a):
        a.flags.writeable = False
        a[key] = a[1] * 2

    assert "read-only" in str(check(body, np.ones((4, 4)), fuses=False, raises=True))


def test_numpys_warning_of_a_broadcast_array():
    a, _ = np.broadcast_arrays(np.ones(4), np.ones((3, 1)))
    with pytest.warns(DeprecationWarning, match="overlapping memory"):
        to.fuse(assign)(a, 0, lambda a: a[1] * 2)


def test_a_result_that_is_kept_is_not_used_again(rng):
    def body(a):
        listed, named, held = [None] * len(a), {}, np.empty(len(a), object)
        for i in range(1, len(a)):
            a[i] = a[i] * 0.5 + 2 * a[i - 1]
            listed[i] = a[i] * 3 - a[0] / 2
            named[i] = 1 - a[i]
            held[i] = a[i] * a[i] + 1
            a[i - 1] = named[-i] = a[i] + a[0] * 2
            a[0] = last = a[0] - a[i] / 8
        return listed, named, list(held), last

    check(body, rng.random((9, 64)), fuses=False)


def test_a_loop_over_rows_stays_fused():
    def body(a):
        for i in range(1, len(a)):
            a[i] = np.exp(-a[i] * a[i - 1]) + 0.5 * a[0]
        return a

    a = np.linspace(0, 1, 200 * 1024, dtype="f4").reshape(200, 1024)
    wanted = a.copy()
    for i in range(1, len(a)):
        wanted[i] = to.exp(-wanted[i] * wanted[i - 1]) + 0.5 * wanted[0]
    assert not np.array_equal(wanted, body(a.copy()))  # so the bits tell who computed them
    assert np.array_equal(to.fuse(body)(a), wanted)
