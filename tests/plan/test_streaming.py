"""Passes too large for the cache, whose results go straight to memory, against NumPy."""

import platform

import numpy as np
import pytest
from fusion_oracle import check, taking

pytestmark = pytest.mark.once
CAN_STREAM = platform.machine() in ("x86_64", "AMD64")


def read_again(x, y):
    total = x + y
    scaled = total * 0.5
    return total, scaled, scaled * total - y, total.max()


def into(start):
    def write(x, y):
        out = np.zeros(x.size + 9, x.dtype)
        out[start : start + x.size] = x * y + 1
        return out

    return write


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: x - y,
        lambda x, y: (x % 3 * y, x + x * y > y, (x + y).astype("int16")),
        lambda x, y: x[:-29].reshape(-1, 1000)[:, 1:] * y[:-29].reshape(-1, 1000)[:, :-1],
        lambda x, y: np.roll(x[:-29].reshape(-1, 1000), 1, 1) - y[:-29].reshape(-1, 1000) * 2,
        lambda x, y: x[::-1] + y,
        read_again,
        into(1),
        into(4),
    ],
)
def test_any_alignment_and_any_use_of_a_result(formula, dtype, rng):
    size = 12_288_000 // np.dtype(dtype).itemsize + 29  # so the last block is less than a strip
    with taking("streamed_job", CAN_STREAM):
        check(formula, *(rng.integers(99, size=size, dtype="u1").astype(dtype) for _ in range(2)))
