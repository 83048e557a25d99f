"""A repeated pass is planned once. Nothing of an earlier run may show in a later one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fusion_oracle import assert_alike, deferring, taking
from oracle import peak_growth
from tensorops._core.graph.job_cache import ENTRIES

import tensorops as to

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def with_none_kept():
    ENTRIES.clear()
    with deferring():
        yield


def step(out, x, y, a, b):
    out[...] = x * a + y * b
    return (x * a).any(), (x - b).sum(0), np.roll(y, int(a), 0) * b


def test_other_scalars_and_addresses_share_the_jobs(rng):
    for round_ in range(8):
        arrays = rng.integers(-9, 9, (3, 300, 70)).astype(float) * (round_ % 2)
        wanted, scalars = arrays.copy(), (1 + round_ / 8, 5.0 - round_ / 4)
        with taking("cached_job", round_ > 2):
            assert_alike(to.fuse(step)(*arrays, *scalars), step(*wanted, *scalars))
        assert_alike(arrays, wanted)
        if round_ == 2:
            jobs = dict(ENTRIES)
    assert jobs and jobs == ENTRIES


def test_random_overlaps_layouts_and_scalars(rng, always_threaded):
    def views(buffer, choices):
        unaligned = buffer.view("u1")[1:-7].view(float)
        sources = [buffer, buffer, buffer.view(">f8"), buffer.view("i8") >> 60, unaligned]
        for kind, start in choices:
            part = sources[kind % 5][start : start + 6000]
            yield part.reshape(50, 120).T if kind == 5 else part.reshape(120, 50)

    for _ in range(60):
        kinds = rng.choice([0, 0, 0, 0, 3, 5], 3) * [0, 1, 1]
        for _ in range(8):
            choices = list(
                zip(kinds, rng.choice([0, 0, 1, 50, 3000, 7000, 13_000], 3), strict=True)
            )
            scalars = rng.choice([0.0, 1.0, 2.0], 2).tolist()
            for _ in range(3):
                ours = rng.integers(-9, 9, 20_000).astype(float)
                theirs = ours.copy()
                with to.threads(int(rng.integers(1, 4))):
                    found = to.fuse(step)(*views(ours, choices), *scalars)
                assert_alike([found, ours], [step(*views(theirs, choices), *scalars), theirs])
    assert ENTRIES


def test_byte_order_and_alignment_are_looked_at_afresh():
    values = np.arange(5000.0)
    unaligned = np.zeros(40_001, "u1")[1:].view(float)
    unaligned[:] = values
    fused = to.fuse(lambda x: x * 2 + x)
    for x in [values] * 3 + [values.astype(">f8")] * 3 + [unaligned] * 3 + [values]:
        assert_alike(fused(x), values * 3)
    assert len(ENTRIES) == 3


def test_threads_share_no_job(frequent_switches):
    fused = to.fuse(lambda x, k: (x * k + 0.5).sum())

    def work(k):
        x = np.full(50_000, float(k))
        return {float(fused(x, k)) for _ in range(200)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 5))) == [{50_000 * (k * k + 0.5)} for k in range(1, 5)]
    assert len(ENTRIES) == 1


def test_they_keep_no_array_and_little_memory():
    @to.fuse
    def smooth(u):
        u[1:-1] += u[2:] + u[:-2]
        return u.sum()

    def work():
        for length in range(20_000, 21_000):
            for _ in range(3):
                smooth(np.ones(length))

    smooth(np.ones(9))
    assert peak_growth(work) < 1 << 20
    assert ENTRIES
