"""Large arrays of random numbers have NumPy's bits, and leave its generator as NumPy would."""

import pickle
import platform
import threading
from unittest import mock

import numpy as np
import pytest

import tensorops as to
from tensorops._numpy import draws

pytestmark = pytest.mark.once
HAS_RLOCK = type(np.random.MT19937().lock) is type(threading.RLock())
IN_BULK = [
    lambda r: r.rand(5000), lambda r: r.rand(3, 1, 999), lambda r: r.random(size=(70, 71)),
    lambda r: r.random_sample(np.intp(2048)), lambda r: r.uniform(-3, 0.1, 4097),
    lambda r: r.uniform(high=-2.5, size=3000), lambda r: r.randn(2048), lambda r: r.randn(51, 51),
    lambda r: r.standard_normal((301, 1000)), lambda r: r.normal(1e9, np.float64(1e-3), 9999),
    lambda r: r.normal(size=4100, scale=3), lambda r: r.poisson(0.01, (9, 700)),
    lambda r: r.poisson(9.99, 2500), lambda r: r.poisson(size=3000),
]  # fmt: skip
LEFT_TO_NUMPY = [
    lambda r: r.rand(100), lambda r: r.normal(0, 1), lambda r: r.normal(0, 0, 5000),
    lambda r: r.normal(np.arange(5000), 1, 5000), lambda r: r.normal(0, np.float32(0.1), 5000),
    lambda r: r.poisson(10, 5000), lambda r: r.poisson(0, 5000), lambda r: r.random([70, 71]),
    lambda r: r.normal(0, -1, 5000), lambda r: r.uniform(0, np.inf, 5000),
    lambda r: r.rand(-70, -71), lambda r: r.rand(5000.0), lambda r: r.rand(size=5000),
    lambda r: r.random(5000, 2), lambda r: r.poisson(np.nan, 5000), lambda r: r.rand(1 << 62, 8),
]  # fmt: skip
# Each leaves another place in the twister's words, with or without a normal draw kept.
BEFORE = [
    lambda r: None, lambda r: r.randn(), lambda r: r.randint(8, size=623, dtype=np.uint32),
    lambda r: (r.randn(3), r.bytes(4)),
]  # fmt: skip


def drawn(call, generator):
    try:
        x = call(generator)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error), str(error)
    facts = type(x), np.shape(x), np.asarray(x).dtype.char, np.asarray(x).strides
    return facts, np.asarray(x).tobytes(), pickle.dumps(generator.get_state(legacy=False))


def bulk_draws(call, make):
    draws._agrees_with_numpy()
    with mock.patch.object(draws, "_fill", wraps=draws._fill) as spy:
        assert drawn(to.fuse(call), make()) == drawn(call, make())
    return spy.call_count


@pytest.mark.parametrize("before", BEFORE)
@pytest.mark.parametrize("call", IN_BULK)
def test_in_bulk(call, before):
    def make():
        generator = np.random.RandomState(7)
        before(generator)
        return generator

    count = bulk_draws(call, make)
    if not draws._agrees_with_numpy() and (not HAS_RLOCK or platform.machine() != "x86_64"):
        pytest.skip("this NumPy has an older lock, or rounds its draws another way")
    assert count == 1


@pytest.mark.parametrize("call", LEFT_TO_NUMPY)
def test_other_calls_are_numpys(call):
    assert not bulk_draws(call, lambda: np.random.RandomState(7))


def test_other_generators_are_numpys():
    class RandomState(np.random.RandomState):
        def normal(self, *args, **kwargs):
            raise AssertionError

    assert not bulk_draws(lambda r: r.randn(5000), lambda: RandomState(7))
    assert not bulk_draws(
        lambda r: r.randn(5000), lambda: np.random.RandomState(np.random.PCG64(7))
    )


def test_the_modules_functions():
    def paths():
        np.random.seed(3)
        return np.cumsum(np.random.randn(40, 500), axis=0) + np.random.rand(), np.random.randn()

    for fused, plain in zip(to.fuse(paths)(), paths(), strict=True):
        assert np.array_equal(fused, plain)
