"""arange and linspace as formulas of positions, against NumPy's own."""

import numpy as np
import pytest
from fusion_oracle import check
from oracle import peak_growth

import tensorops as to

N = 70_001
BOUNDS = [
    (N,), (5, N), (N, -3, -1), (0, 3 * N, 3), (float(N),), (-1, 1, 2 / N), (0.0, -700.5, -0.01),
    (np.int64(N),), (np.float64(0.25), N),
]  # fmt: skip


@pytest.mark.parametrize("dtype", [None, "f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("bounds", BOUNDS, ids=str)
def test_arange(bounds, dtype):
    check(lambda: np.arange(*bounds, dtype=dtype))


def test_random_ranges(rng):
    for _ in range(100):
        start, step = (float(each) for each in rng.normal(size=2) * 10.0 ** rng.integers(-3, 6, 2))
        dtype, endpoint = rng.choice(["f4", "f8"]), bool(rng.random() < 0.5)
        bounds = start, start + step * rng.uniform(N, 2 * N), step
        check(lambda b, dtype: np.arange(*b, dtype=dtype), bounds, str(dtype), fuses=False)
        check(
            lambda a, b, e, t: np.linspace(a, b, N, e, dtype=t), start, step, endpoint, str(dtype)
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.arange(N, dtype="u1"),
        lambda: np.arange(-1, N, dtype="u4"),
        lambda: np.arange(N, dtype=">i4"),
        lambda: np.arange(N, dtype="f2"),
        lambda: np.arange(N, dtype=bool),
        lambda: np.arange(N, dtype=complex),
        lambda: np.arange(-0.0, N),
        lambda: np.arange(2**62, 2**62 + N),
        lambda: np.arange(0, N, 0),
        lambda: np.arange(0, np.nan),
        lambda: np.arange(0, np.inf),
        lambda: np.arange(0, N, 1, "f4"),
        lambda: np.arange(stop=N),
        lambda: np.arange(N, device="gpu"),
        lambda: np.arange(-N),
        lambda: np.arange(),
        lambda: np.linspace(1, 1, N),
        lambda: np.linspace(0, np.inf, N),
        lambda: np.linspace(0, 9, N, dtype=int),
        lambda: np.linspace(np.float32(0), np.float32(1), N),
        lambda: np.linspace(0, 1, N, retstep=True),
        lambda: np.linspace([0, 1], 2, N),
        lambda: np.linspace(0, 1, float(N)),
    ],
)
def test_odd_arguments(make):
    check(make, fuses=False, raises=None)


def updated(x):
    x[::2] += x[1::2]
    x[7] = -1
    return x


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x[::-3] * 2,
        lambda x: x.reshape(300, -1).T + 1,
        lambda x: x.reshape(300, -1)[1:-1, 2:-2] - x.reshape(300, -1)[2:, 4:],
        lambda x: x.reshape(300, -1).T.reshape(-1),
        lambda x: x.reshape(300, -1).sum(0),
        lambda x: x.reshape(300, -1).T.astype(float).sum(1),
        lambda x: x[:200, None] * x[-400:],
        lambda x: np.roll(x.reshape(300, -1), 7, 1) - 1,
        lambda x: x[x % 7 == 0],
        lambda x: (x * 2.0)[x[::-1]],
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 50).max(-1),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 3).sum(-1),
        lambda x: np.lib.stride_tricks.sliding_window_view(x * 2, 3)[:, 1] + 1,
        lambda x: np.broadcast_to(x, (2, x.size)) + 1,
        lambda x: np.stack([x, x]),
        lambda x: (np.cumsum(x), np.median(x), np.sort(-x), x[5], x.flags.owndata),
        updated,
    ],
)
def test_uses(use, thread_count):
    for _ in range(3):  # since a pass that recurs is kept
        check(lambda: use(np.arange(90_000)))


@pytest.mark.once
def test_they_take_no_memory():
    @to.fuse
    def total(n):
        return (np.linspace(0, 2, n) * (np.arange(n) % 2)).sum()

    assert total(4_000_000) == pytest.approx(2_000_000, rel=1e-6)
    assert peak_growth(total, 4_000_000) < 1 << 20
