"""The oracle for `fuse`: the plain function on ndarrays."""

import contextlib
import copy

import numpy as np
from oracle import assert_same
from tensorops._core.lazy.trace import set_smallest_deferred

import tensorops as to
from tensorops._core import Watcher, counts, hooks


class Counts(Watcher):
    """How many ops were put off, and how often the engine then ran."""

    ops = runs = 0

    def defer(self):
        self.ops += 1

    def compute(self):
        self.runs += 1


@contextlib.contextmanager
def taking(path, least=1):
    """The block must take that fast path so many times."""
    before = counts()[path]
    yield
    assert counts()[path] - before >= least, f"{path} was taken {counts()[path] - before} times"


@contextlib.contextmanager
def counting():
    watcher = Counts()
    hooks.new_watcher = lambda: watcher
    try:
        yield watcher
    finally:
        hooks.new_watcher = None


@contextlib.contextmanager
def deferring():
    """By default fuse runs ops on small operands at once, so small tests would record nothing."""
    previous = set_smallest_deferred(0)
    try:
        yield
    finally:
        set_smallest_deferred(previous)


def assert_alike(ours, theirs, ulps=0):
    """The same types all the way down, and the same bits and memory order in arrays."""
    assert type(ours) is type(theirs), f"{type(ours)} is not {type(theirs)}"
    if isinstance(theirs, dict):
        assert_alike(list(ours.items()), list(theirs.items()), ulps)
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, ulps)
    elif isinstance(theirs, np.ndarray | np.generic | to.Tensor) and (
        theirs.dtype.kind in "biufc" or theirs.dtype.name == "bfloat16"
    ):
        assert_same(ours, theirs, ulps)
    elif isinstance(theirs, BaseException):
        assert str(ours) == str(theirs) and lines_of(ours) == lines_of(theirs)
    elif isinstance(theirs, float | complex):
        assert_same(ours, theirs, ulps)
    elif hasattr(theirs, "__dict__") and type(theirs).__eq__ is object.__eq__:
        assert_alike(vars(ours), vars(theirs), ulps)
    else:
        assert np.array_equal(ours, theirs) if isinstance(theirs, np.ndarray) else ours == theirs


def lines_of(error):
    """The functions and lines of its traceback, below the caller."""
    step, found = error.__traceback__.tb_next, []
    while step is not None:
        if step.tb_frame.f_code.co_name not in ("<listcomp>", "<dictcomp>"):
            found.append((step.tb_frame.f_code.co_qualname, step.tb_lineno))
        step = step.tb_next
    return found


def outcome(function, args):
    """The result or the error, and the arguments afterwards."""
    try:
        return function(*args), args
    except Exception as error:
        return error, args


def check(function, *args, ulps=0, fuses=True, raises=False):
    """Call it plain and fused on copies of the arguments, and return the fused result."""
    with np.errstate(all="ignore"):
        wanted = outcome(function, copy.deepcopy(args))
        assert raises is None or isinstance(wanted[0], Exception) == raises, wanted[0]
        # A watcher changes which barriers are looked at, so it gets a call of its own.
        with counting() as seen:
            watched = outcome(to.fuse(function), copy.deepcopy(args))
        actual = outcome(to.fuse(function), copy.deepcopy(args))
    if isinstance(actual[0], Exception) and not isinstance(wanted[0], Exception):
        raise actual[0]
    assert_alike(actual, wanted, ulps)
    assert_alike(watched, wanted, ulps)
    assert seen.ops or not fuses, "nothing was fused"
    return actual[0]
