"""``explain`` runs on copies: it never writes to the caller's arrays, nor reads a whole file."""

import collections
import dataclasses
import mmap
import os
import queue
import sys
import tempfile
import threading
import types
import weakref

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracle import peak_growth

import tensorops as to

pytestmark = pytest.mark.once


class Body:
    def __init__(self, lock, x=None):
        self.lock, self.x, self.steps = lock, np.ones(100) if x is None else x, 0


@dataclasses.dataclass(slots=True)
class Slotted:
    lock: object
    x: object


class Uncopyable(Body):
    def __reduce_ex__(self, protocol):
        raise TypeError("no copies")


class Singleton(Body):
    def __deepcopy__(self, memo):
        return self


def update(get):
    def body(holder):
        x = get(holder)
        x += 1

    return to.fuse(body)


@pytest.mark.parametrize("make", [threading.Lock, threading.RLock, threading.Condition])
def test_objects_that_hold_one_lock(make):
    @to.fuse
    def step(a, b):
        with a.lock:
            a.x += b.x * 2
            b.x -= 1
            a.steps += 1
        seen.append((a.x[0], b.x[0], a.lock is b.lock, b.other is a))

    lock, seen = make(), []
    a, b = Body(lock), Body(lock)
    a.other, b.other = b, a
    assert "pass 1" in step.explain(a, b)
    assert seen == [(3, 0, True, True)]
    assert (a.x.tolist(), b.x.tolist(), a.steps) == ([1] * 100, [1] * 100, 0)


def test_aliases_and_labelled_objects_beside_a_lock():
    @to.fuse
    def body(a, tail, tensor, frame, field, *others):
        a.x += 1
        frame.iloc[0, 0] = field[0] = 7
        seen.append((tail[0], tensor[0].item(), frame.iloc[0, 0], field.item(0)))

    x, seen = np.ones(100), []
    frame, field = pd.DataFrame({"a": x}), xr.DataArray(x.copy(), {"t": np.arange(100)})
    others = pd.NA, pd.Interval(0, 1), frame.index, frame.groupby("a"), np.random.default_rng()
    body.explain(Body(threading.Lock(), x), x[1:], to.Tensor(x), frame, field, *others)
    assert seen == [(2, 2, 7, 7)]
    assert (x == 1).all() and (frame.a == 1).all() and (field == 1).all()


def in_a_queue(lock, x):
    items = queue.Queue()
    items.put(x)
    return items


def in_an_object_array(lock, x):
    items = np.empty(2, object)
    items[0], items[1] = lock, x
    return items


def at_the_end_of_a_chain(lock, x):
    link = Body(lock, x)
    for _ in range(sys.getrecursionlimit()):
        link = [link]
    return link


def last_of(link):
    while type(link) is list:
        (link,) = link
    return link.x


COPIED = {
    "slots": (Slotted, lambda h: h.x),
    "deque": (lambda lock, x: collections.deque([lock, x]), lambda h: h[1]),
    "set": (lambda lock, x: {Body(lock, x)}, lambda h: next(iter(h)).x),
    "key": (lambda lock, x: {Body(lock, x): 1}, lambda h: next(iter(h)).x),
    "iterator": (lambda lock, x: iter([x, lock]), next),
    "queue": (in_a_queue, lambda h: h.queue[0]),
    "object array": (in_an_object_array, lambda h: h[1]),
    "chain": (at_the_end_of_a_chain, last_of),
    "tensor": (lambda lock, x: Body(lock, to.Tensor(x)), lambda h: h.x),
    "memoryview": (lambda lock, x: x.data, np.asarray),
    "method": (lambda lock, x: x.view, lambda h: h()),
}
SHARED = {
    "refuses": (Uncopyable, lambda h: h.x),
    "is its own copy": (Singleton, lambda h: h.x),
    "generator": (lambda lock, x: (row for row in [x]), next),
    "view in a generator": (lambda lock, x: (row for row in [x[1:], x]), next),
    "mapping proxy": (lambda lock, x: types.MappingProxyType({0: x}), lambda h: h[0]),
    "weak reference": (lambda lock, x: weakref.ref(x), lambda h: h()),
    "tensor": (lambda lock, x: Uncopyable(lock, to.Tensor(x)), lambda h: h.x),
}


@pytest.mark.parametrize("case", COPIED)
def test_an_array_is_copied_wherever_it_is(case):
    if case == "method" and sys.version_info >= (3, 14):
        pytest.skip("deepcopy shares any compiled method, so its array is only made read-only")
    (make, get), x = COPIED[case], np.ones(100)
    assert "pass 1" in update(get).explain(make(threading.Lock(), x))
    assert (x == 1).all() and x.flags.writeable


@pytest.mark.parametrize("case", SHARED)
def test_an_array_in_what_cannot_be_copied_is_only_read(case):
    (make, get), x = SHARED[case], np.ones(100)
    assert "pass 1" in to.fuse(lambda holder: get(holder) * 2).explain(make(None, x))
    with pytest.raises(ValueError, match="read-only") as caught:
        update(get).explain(make(None, x))
    assert "explain shares what it cannot copy" in caught.value.__notes__[0]
    assert (x == 1).all() and x.flags.writeable


def test_an_array_that_can_be_neither_copied_nor_guarded_is_refused():
    x = np.lib.stride_tricks.as_strided(np.ones(100))
    with pytest.raises(TypeError, match="cannot be copied"):
        update(lambda holder: holder.x).explain(Uncopyable(None, x))
    assert (x == 1).all() and x.flags.writeable


SIZE = 2**21


def on_file(path, mode="r+"):
    np.arange(SIZE + 5.0).tofile(path)
    return np.memmap(path, float, mode, offset=40)


def changed_in_private(path):
    np.zeros(SIZE).tofile(path)
    x = np.memmap(path, float, "c")
    x[5000:] = np.arange(5005.0, SIZE + 5)
    return x


def deleted(path):
    x = on_file(path)
    path.unlink()
    return x


def replaced(path):
    x = deleted(path)
    np.zeros(SIZE + 5).tofile(path)
    return x


def nameless(path):
    with tempfile.TemporaryFile() as file:
        np.arange(5.0, SIZE + 5).tofile(file)
        return np.memmap(file, float, "r+")


def by_hand(path):
    on_file(path)
    with open(path, "r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0), float, offset=40)


posix = pytest.mark.skipif(os.name != "posix", reason="a mapped file cannot be deleted")


@pytest.mark.parametrize(
    "make",
    [
        on_file,
        lambda path: np.asarray(on_file(path)),
        lambda path: np.ma.masked_array(on_file(path)),
        lambda path: to.Tensor(on_file(path)),
        changed_in_private,
        pytest.param(deleted, marks=posix),
        pytest.param(replaced, marks=posix),
        nameless,
        by_hand,
    ],
)
def test_a_file_is_neither_loaded_nor_changed(make, tmp_path):
    @to.fuse
    def body(x, backwards):
        x[6000:6010] *= 2
        np.asarray(x)[-3:] += 1
        if isinstance(x, np.memmap):
            x.flush()
        seen.append((type(x), float(x[6000]), float(backwards[0])))

    x, seen = make(tmp_path / "x"), []
    assert peak_growth(body.explain, x, x[::-2]) < x.nbytes / 4
    assert seen == [(type(x), 12010, SIZE + 5)]
    assert (x[6000], x[-1]) == (6005, SIZE + 4)


def test_a_read_only_file(tmp_path):
    x, fused = on_file(tmp_path / "x", "r"), to.fuse(lambda x: x[:1000] * 2)
    assert peak_growth(fused.explain, x) < x.nbytes / 4
    assert "pass 1" in fused.explain(x)
