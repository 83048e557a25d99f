"""Random arrays for random programs, and a check that fusing a program changes nothing."""

import contextlib
import random

import numpy as np
from oracle import assert_same, random_values

import tensorops as to

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40]


class HalfWay(Exception):
    """What a body raises on purpose."""


class Draw(random.Random):
    """Seeded choices and arrays."""

    def array(self, dtype, shape, order="C", special=0.0):
        """Order "any" permutes the axes in memory. That share of floats is NaN, zero and so on."""
        rng = np.random.default_rng(self.getrandbits(32))
        values = random_values(rng, dtype, shape)
        if special and values.dtype.kind == "f":
            odd = rng.random(shape) < special
            values[odd] = rng.choice(SPECIAL, odd.sum())
        if order != "any":
            return values.copy(order)
        axes = self.sample(range(values.ndim), values.ndim)
        return values.transpose(axes).copy().transpose(np.argsort(axes))


@contextlib.contextmanager
def noting(*case):
    """Say which case failed."""
    try:
        yield
    except Exception as error:
        error.add_note(" ".join(map(str, case)))
        raise


def assert_fusing_changes_nothing(make_arguments, body, seed):
    """Compare results and arguments, in bits and memory order, and return the results.

    `make_arguments(draw)` gives arrays, and `body(draw, *arguments)` a list of them.
    """

    def run(function, convert, threads):
        draw = Draw(seed)
        arguments = make_arguments(draw)
        with to.threads(threads):
            try:
                results = function(*map(convert, arguments), draw_from=draw.getrandbits(32))
            except HalfWay:
                results = []
        return results, arguments

    def program(*arguments, draw_from):
        return body(Draw(draw_from), *arguments)

    with noting(f"with seed {seed}"):
        plain, plain_arguments = run(program, to.Tensor, 1)
        fused, fused_arguments = run(to.fuse(program), np.asarray, 1 + seed % 3)
        for ours, theirs in zip(fused + fused_arguments, plain + plain_arguments, strict=True):
            assert isinstance(ours, np.ndarray | np.generic)
            assert_same(ours, theirs)
    return fused
