"""A new instance may hold pending values, and no other code ever sees one there."""

import copy
import pickle
import threading
import weakref

import numpy as np
import pytest
from fusion_oracle import check, counting
from programs import function_of

import tensorops as to

X = np.linspace(1, 2, 140_000)
SEEN = []


class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    def __repr__(self):
        return kinds(self)

    def __iter__(self):
        yield type(vars(self)["x"]).__name__


class Pair:
    def __init__(self, x):
        self.inner, self.name = Vector(x + 1, 2), "pair"
        self.x = self.inner.x * 2
        self.x += 1
        self.y = self.x


class Announced(Vector):
    def __init__(self, x, y):
        SEEN.append(self)
        super().__init__(x, y)
        self.seen = kinds(SEEN.pop())


class Slotted:
    __slots__ = "x", "y"

    def __init__(self, x, y):
        self.x, self.y = x, y


class Checked(Vector):
    def __setattr__(self, name, value):
        vars(self)[name] = value, type(value).__name__


class Mortal(Vector):
    def __del__(self):
        SEEN.append(kinds(self))


def kinds(vector):
    """A type's name, from code that is never rewritten."""
    return eval("type(vector.x).__name__")


def from_a_thread(vector):
    found = []
    thread = threading.Thread(target=lambda: found.append(kinds(vector)))
    thread.start()
    thread.join()
    return found


def test_operators_share_a_pass():
    def length(x):
        v = Vector(x * 2, x - 1) * 3 + Vector(x, 1) * x
        return v.dot(v)

    check(length, X)
    with counting() as seen:
        to.fuse(length)(X)
    assert seen.runs == 1


@pytest.mark.parametrize(
    "use",
    [
        "v", "[v, v * 2]", "kinds(v)", "vars(v)", "v.__dict__", "repr(v)", "f'{v}'", "'%s' % v",
        "list(v)", "[*v]", "copy.copy(v)", "pickle.loads(pickle.dumps(v))", "from_a_thread(v)",
        "list(map(kinds, [v]))", "(lambda: kinds(v))()", "v.x is v.x", "getattr(v, 'x') * 2",
        "weakref.getweakrefcount(v)", "v.x.resize(5), v.x", "{'v': v}", "v.x.fill(0), v.y, v.x",
        "[kinds(v) for _ in range(300)]", "sum((v * k for k in range(300)), v)", "v.z",
        "x.fill(0), v", "Pair(v.x)", "Announced(v.x * 2, 0)", "Slotted(v.x * 2, 0).x",
        "Checked(v.x * 2, 0)", "Mortal(v.x * 2, 0).y, SEEN.pop()", "Vector([v.x * 2], (v.y,))",
        "[Vector(x * k, k) for k in range(300)][::100]",
    ],
)  # fmt: skip
def test_other_code_sees_real_arrays(use):
    function = function_of(f"def f(x):\n v = Vector(x * 2, x + 1) * 3\n return {use}\n")
    function.__globals__.update(globals(), copy=copy, pickle=pickle, weakref=weakref)
    check(function, X, raises=None)


def test_an_instance_that_leaves_before_an_error_is_whole():
    def leaving(x, out):
        v = Vector(x * 2, x + 1)
        out.append(v)
        try:
            w = v * 2
            raise KeyError(w)
        except KeyError as error:
            out.append(error.args[0])
        raise ValueError(v * 3)

    out = []
    with pytest.raises(ValueError) as caught:
        to.fuse(leaving)(X, out)
    for factor, v in enumerate([*out, *caught.value.args], 1):
        assert type(v.x) is np.ndarray and np.array_equal(v.x, X * 2 * factor)


@pytest.mark.parametrize("ending", ["holder = Vector(Clearing(x), 0)", "holder = Clearing(x)"])
def test_a_finaliser_inside_an_instance_comes_after_the_work(ending):
    class Clearing:
        def __init__(self, x):
            self.x = x

        def __del__(self):
            self.x.fill(0)

    function = function_of(f"def f(x):\n {ending}\n y = x * 2\n holder = None\n return y\n")
    function.__globals__.update(Vector=Vector, Clearing=Clearing)
    assert check(function, X).all()
