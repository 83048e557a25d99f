"""Updates from an array's own neighbours, and rolls: both read one place and write another."""

import tracemalloc

import numpy as np
import pytest
from fusion_oracle import counting, deferring

import tensorops as to

SHAPES = [(70_001,), (301, 97), (90, 1301), (9, 40, 131), (2, 3, 9001), (5000, 3)]


def window(rng, shape, part):
    starts = [rng.integers(whole - length + 1) for whole, length in zip(shape, part, strict=True)]
    key = tuple(slice(start, start + length) for start, length in zip(starts, part, strict=True))
    flips = tuple(slice(None, None, -1 if rng.random() < 0.1 else 1) for _ in shape)
    return lambda array: array[key][flips]


def grid(rng, shape):
    values = rng.integers(-99, 99, shape).astype(rng.choice(["f8", "f4", "i2", ">f8"]))
    return np.asfortranarray(values) if rng.random() < 0.25 else values


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("threads", [1, 3])
def test_an_update_reads_its_neighbours_as_they_were(shape, threads, always_threaded):
    rng = np.random.default_rng([threads, *shape])
    for _ in range(25):
        part = [max(length - rng.choice([0, 1, 2, length // 3]), 1) for length in shape]
        here, left, right = (window(rng, shape, part) for _ in range(3))
        sums = rng.random() < 0.3

        def step(u, v, here=here, left=left, right=right, sums=sums):
            total = (left(u) - right(v)).sum(-1) if sums else None
            new_u, new_v = left(u) + right(v) * 2, left(v) - right(u) + here(v)
            here(u)[...], here(v)[...] = new_u, new_v
            return total

        u = grid(rng, shape)
        wanted, found = ([u.copy("K"), u[::-1].copy("K")] for _ in range(2))
        with to.threads(threads), deferring(), counting() as counts:
            np.testing.assert_array_equal(to.fuse(step)(*found), step(*wanted))
        np.testing.assert_array_equal(found, wanted)
        assert counts.ops > counts.runs > 0


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rolls_are_read_in_one_pass(shape):
    rng = np.random.default_rng(shape)
    for _ in range(25):
        axes = [int(axis) for axis in rng.integers(len(shape), size=3)]
        a, b, c = (int(shift) for shift in rng.choice([-1, 1, 2, 64, -1000, 4099], 3))

        def step(u, row, a=a, b=b, c=c, axes=axes):
            mixed = np.roll(u, a, axes[0]) - np.roll(u, (b, c), axes[1:]) + np.roll(row, c, 0)
            total = mixed.sum(axes[0])
            u += mixed
            return total

        wanted, row = grid(rng, shape), rng.integers(9, size=shape[-1]).astype("i2")
        wanted = wanted[..., : max(shape[-1] - 2, 2)] if rng.random() < 0.3 else wanted
        found, row = wanted.copy("K"), row[: wanted.shape[-1]]
        fused = to.fuse(step, strict=True)
        np.testing.assert_array_equal(fused(found, row), step(wanted, row))
        np.testing.assert_array_equal(found, wanted)
    four = to.fuse(lambda u: sum(np.roll(u, s, axis) for s in (1, -1) for axis in (0, -1)).max())
    assert four.explain(np.ones(shape)).count("pass ") == 1


@pytest.mark.parametrize("shape", [(4_000_000,), (2000, 2000), (100, 200, 200)], ids=str)
def test_an_update_from_neighbours_needs_no_whole_temporary(shape):
    @to.fuse
    def step(u):
        u[1:-1] += u[2:] + u[:-2]

    u = np.ones(shape)
    step(np.ones(shape))
    to.set_cache_limit(0)
    tracemalloc.start()
    try:
        step(u)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        to.set_cache_limit(512 << 20)
    assert peak < u.nbytes / 3
    assert (u[1:-1] == 3).all()
