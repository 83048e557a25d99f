"""The user's array maths fuses however it is reached."""

import functools

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import check, counting

import tensorops as to


class Field:
    def __init__(self, values):
        self.values = values

    def __add__(self, other):
        return Field(self.values * 2 + other.values)

    def __rmul__(self, factor):
        return Field(factor * self.values + 1)

    def __isub__(self, other):
        self.values -= other.values * 2
        return self

    def __neg__(self):
        return Field(-self.values + 1)

    def __abs__(self):
        return self.values * self.values + 1

    def __lt__(self, other):
        return self.values * 2 < other.values

    def __getitem__(self, key):
        return self.values[key] * 2 + 1

    def __setitem__(self, key, value):
        self.values[key] = self.values[key] * value + 1

    def __truediv__(self, other):
        self.values += 1
        return NotImplemented

    @property
    def energy(self):
        return self.values * self.values / 2

    @property
    def broken(self):
        return (self.values * 2).missing


class Finer(Field):
    def __radd__(self, other):
        return "finer"


def updates(a, b):
    a -= b
    b += a
    a[::2] = 3
    return a, b


@pytest.mark.parametrize(
    "function",
    [lambda a, b: a + b, lambda a, b: 2.5 * a, lambda a, b: -a, lambda a, b: a < b,
     lambda a, b: a[1:], lambda a, b: a.energy + b.energy, updates, lambda a, b: abs(a)],
)  # fmt: skip
def test_operators_and_properties(function, rng):
    check(function, Field(rng.random(50_000)), Field(rng.random(50_000)))


@pytest.mark.parametrize(
    "function",
    [lambda a: a + Finer(0), lambda a: a / 2, lambda a: a * 2, lambda a: a + 1, lambda a: a.broken],
)
def test_pythons_rules_and_errors_hold(function, rng):
    check(function, Field(rng.random(50_000)), fuses=False, raises=None)


class Frozen(Field):
    __iadd__ = None


def test_a_class_may_forbid_an_update(rng):
    def add(a):
        a += a

    check(add, Frozen(rng.random(50_000)), fuses=False, raises=True)


def spread(x):
    return (x * x - x).max()


@pytest.mark.parametrize(
    "function",
    [
        lambda xs: list(map(spread, xs)),
        lambda xs: max(xs, key=spread),
        lambda xs: sorted(xs, key=spread),
        lambda xs: functools.reduce(lambda a, b: a * 2 + b, xs),
        lambda xs: functools.reduce(np.add, xs),
        lambda xs: max(spread(x) for x in xs),
        lambda xs: (any(spread(x) < 1 for x in iter(xs)), all(spread(x) > 1 for x in xs)),
        lambda xs: np.apply_along_axis(spread, 1, xs),
        lambda xs: pd.DataFrame(dict(enumerate(xs))).apply(lambda c: spread(c.values)).values,
        lambda xs: pd.Series(xs[0]).pipe(lambda column: spread(column.values)),
    ],
)
def test_functions_that_builtins_call(function, rng):
    check(function, list(rng.random((3, 50_000))))


def test_an_animations_callback(rng):
    animation = pytest.importorskip("matplotlib.animation")
    from matplotlib.figure import Figure

    u = rng.random(50_000)
    wanted = u * 0.5 + 1

    def frame(_):
        u[...] = u * 0.5 + 1

    def play():
        movie = animation.FuncAnimation(Figure((1, 1), 10), frame, 1, lambda: None)
        return movie.to_jshtml()

    with counting() as seen:
        to.fuse(play)()
    assert seen.ops >= 2
    np.testing.assert_array_equal(u, wanted)
