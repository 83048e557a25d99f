"""Work that a pass spares itself, against the plain function."""

import numpy as np
import pytest
from fusing import check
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
