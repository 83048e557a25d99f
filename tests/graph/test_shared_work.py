"""Work that a pass spares itself, against the plain function."""

import numpy as np
import pytest
from fusion_oracle import check
from oracle import assert_same

import tensorops as to

pytestmark = pytest.mark.once


@pytest.mark.parametrize("dtype", ["uint8", "float32", ">f4", "float64"])
@pytest.mark.parametrize("shape", [(9, 700), (3, 5, 1031), (2, 9001), (40_000,)], ids=str)
@pytest.mark.parametrize("shift", [1, 5, 64, 333, -1])
def test_long_rows_that_wrap_around(shape, shift, dtype, rng, always_threaded):
    def rolls(x, y, column, row):
        total = np.roll(x, shift, -1) * column + np.roll(x, -2, -1) * row
        y += np.roll(x[..., ::-1], (1, shift), (0, -1))
        return total, np.where(column > 4, np.roll(x, shift, -1), x)

    x, y = rng.integers(9, size=(2, *shape)).astype(dtype)
    check(rolls, x, y, x[..., :1].copy(), x.reshape(-1)[: shape[-1]].copy())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [1, 1000], ids=["a column", "full"])
def test_masks_of_any_nonzero_bytes_in_a_chain(dtype, width, rng):
    def choose(x, mask):
        above = x * 2 > 1
        return np.where(above & mask, x, 0), mask | (x + 1 < 1.2), (x - 1 > -0.5) ^ ~mask, x * mask

    mask = rng.choice(np.uint8([0, 0, 1, 2, 128, 255]), (30, width)).view(bool)
    x = rng.random((30, 1000), dtype)
    for ours, theirs in zip(
        to.fuse(choose, strict=True)(x, mask), choose(x, mask != 0), strict=True
    ):
        assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("width", [7, 1000, 5000])
def test_a_row_has_one_mean_for_itself_and_its_variance(dtype, width, rng):
    def mean_first(x):
        return (x - to.mean(x, 1, True)) * (x + to.mean(x, 1, True)) / to.std(x, 1, True)

    def variance_first(x):
        return to.var(x, 1, True) * (x - to.mean(x, 1, True)) + to.sum(x, 1, True)

    x = rng.normal(size=(2000 if width < 10 else 20, width)).astype(dtype)
    for function in (mean_first, variance_first):
        check(function, x)
        assert str(to.fuse(function).explain(x)).count("mean_of_row") == 1


def layer_norm(x):
    mean = to.mean(x, -1, True)
    scale = 1 / np.sqrt(to.mean((x - mean) * (x - mean), -1, True) + 1e-5)
    return (x - mean) * scale, mean, scale


def softmax_and_its_log(x):
    peak = x.max(-1, keepdims=True)
    total = to.sum(to.exp(x - peak), -1, True)
    return to.exp(x - peak) / total, to.log(total) + peak


def update_and_loss(x):
    x *= 0.5
    return np.sqrt(to.sum(x * x, -1)) * 2


def scaled_in_place(x):
    peak = x.max(-1, keepdims=True)
    x /= peak
    return peak * 2, x.argmin(-1) + 1


@pytest.mark.parametrize("function", [layer_norm, softmax_and_its_log, update_and_loss])
@pytest.mark.parametrize("shape", [(200, 256), (3, 19, 1000)], ids=str)
def test_statistics_that_are_returned_too_take_no_pass_of_their_own(function, shape, rng):
    x = rng.normal(size=shape).astype("float32")
    check(function, x)
    passes = [line for line in str(to.fuse(function).explain(x)).split("\n") if "->" in line]
    assert sum(str(shape) in line for line in passes) == 1, passes


@pytest.mark.parametrize(
    "function", [layer_norm, softmax_and_its_log, update_and_loss, scaled_in_place]
)
@pytest.mark.parametrize("width", [1, 7, 511, 512, 3072, 3073, 70_000])
@pytest.mark.parametrize("order", "CF")
def test_statistics_that_are_returned_too_at_any_width(
    function, width, order, rng, always_threaded
):
    check(function, np.asarray(rng.normal(size=(40_000 // width + 4, width)), order=order))
