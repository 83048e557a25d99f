"""The user's array maths fuses however it is reached."""

import contextlib
import functools
import threading

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import check, counting
from loop_oracle import forcing
from programs import function_of
from scipy import optimize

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


def declining(name, log, methods):
    """An object whose methods give up, in a way that their own code does not show."""

    def method_for(method):
        return lambda self, *others: log.append((name, method)) or [NotImplemented][0]

    def hidden(method):
        inner = method_for(method)
        return lambda self, *others: inner(self, *others)

    return type(name, (), {f"__{method}__": hidden(method) for method in methods.split()})()


@pytest.mark.parametrize("methods", ["", "add radd lt gt eq ne", "iadd add neg", "iadd radd or"])
@pytest.mark.parametrize(
    "statement",
    ["r = a + b", "r = a + a", "a += b", "a += a", "r = 2 + a", "r = a + 2", "r = a < b",
     "r = a < a", "r = a == b", "r = a == a", "r = a != b", "r = -a", "r = a ^ b",
     "r = a + np.float64(2)"],
)  # fmt: skip
def test_a_special_method_that_gives_up_runs_once(statement, methods):
    def outcome(function):
        log = []
        a, b = declining("A", log, methods), declining("B", log, "radd gt eq")
        try:
            return function(a, b), log
        except TypeError as error:
            return str(error), log

    function = function_of(f"def f(a, b):\n r = None\n {statement}\n return r")
    assert outcome(to.fuse(function)) == outcome(function)


def test_a_special_method_that_gives_up_is_still_fused(rng):
    with counting() as seen, pytest.raises(TypeError, match="'Field' and 'Field'"):
        to.fuse(lambda a: a / a)(Field(rng.random(50_000)))
    assert seen.ops == 1


@pytest.mark.parametrize("way", [contextlib.nullcontext, forcing])
def test_a_propertys_error_names_the_attribute(way):
    class Job:
        @property
        def result(self):
            raise AttributeError("not ready")

    def poll(job):
        for _ in range(3):
            yet = job.result
        return yet

    job = Job()
    with way(), pytest.raises(AttributeError) as caught:
        to.fuse(poll)(job)
    assert (caught.value.name, caught.value.obj) == ("result", job)


def test_an_object_that_holds_a_callback_gets_the_plain_one():
    def cost(x):
        return x

    def held():
        return threading.Timer(1, cost).function, optimize.NonlinearConstraint(cost, 0, 1).fun

    assert to.fuse(held)() == (cost, cost)
