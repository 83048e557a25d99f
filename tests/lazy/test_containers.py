"""Arguments that hold arrays, or that give only copies of their data. No write is lost."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import threading

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracle import assert_same
from PIL import Image

import tensorops as to


class Stored:
    """Like a zarr array: it hands out copies, and is changed by item assignment alone."""

    def __init__(self, values):
        self.values, self.writes = np.array(values), 0
        self.shape, self.dtype, self.ndim = self.values.shape, self.values.dtype, self.values.ndim

    def __array__(self, dtype=None, copy=None):
        if copy is False:
            raise ValueError("there are only copies")
        return np.array(self.values, dtype)

    def __getitem__(self, key):
        return self.values[key].copy()

    def __setitem__(self, key, value):
        self.values[key] = np.asarray(value)
        self.writes += 1


@pytest.fixture(params=["h5py", "stored", "pandas"])
def store(request, tmp_path):
    """Puts values in an object that gives no writable view of them."""
    with h5py.File(tmp_path / "data.h5", "w") as file:
        yield {
            "h5py": lambda values: file.create_dataset(f"d{len(file)}", data=values),
            "stored": Stored,
            "pandas": pd.Series,
        }[request.param]


def assign(out, x):
    out[:] = x * 2


def assign_a_part(out, x):
    out[1:] = x[:-1] * 2


def add_to_a_part(out, x):
    out[::2] += x[::2]


def assign_an_element(out, x):
    out[1] = x.max()


def assign_under_a_mask(out, x):
    out[x > 1] = 0


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (assign, [2, 4, 6]), (assign_a_part, [9, 2, 4]), (add_to_a_part, [10, 9, 12]),
        (assign_an_element, [9, 3, 9]), (assign_under_a_mask, [9, 0, 0]),
    ],
)  # fmt: skip
def test_a_write_reaches_an_argument_that_gives_copies(body, wanted, store):
    x, outs = np.array([1.0, 2, 3]), [store(np.full(3, 9.0)) for _ in range(6)]
    to.fuse(body)(outs[0], x)
    to.fuse(body)(x=x, out=outs[1])
    to.fuse(lambda given: body(*given["both"]))({"both": [outs[2], x]})
    to.batch.map(body, outs[3:], [x] * 3)
    assert [np.asarray(out).tolist() for out in outs] == [wanted] * 6


@pytest.mark.parametrize("size", [3, 20_000])
def test_such_a_write_is_seen_by_later_reads_and_survives_an_error(size, store):
    @to.fuse
    def f(out, same, seen):
        out[:] = 5
        same[:] += 1
        seen[:] = out[:] * 2
        raise KeyError

    out, seen = store(np.zeros(size)), np.zeros(size)
    with pytest.raises(KeyError):
        f(out, out, seen)
    assert_same(out, np.full(size, 6.0))
    assert_same(seen, np.full(size, 12.0))


def test_an_argument_that_is_only_read_is_not_written(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = [[1, 2]]
    stored, image = Stored([[1, 2]]), Image.fromarray(np.uint8([[1, 2]]))
    with h5py.File(tmp_path / "data.h5", "r") as file:
        for x in (file["x"], stored, image):
            assert to.fuse(lambda x: to.mul(x, 2))(x).tolist() == [[2, 4]]
    to.fuse(assign).explain(stored, np.ones(2))
    assert stored.writes == 0


@pytest.mark.parametrize("labelled", [pd.Series, pd.DataFrame, xr.DataArray])
@pytest.mark.filterwarnings("error")
def test_labelled_arguments_are_written(labelled):
    out, x = labelled(np.zeros(2)), np.array([1.0, 2])
    to.fuse(assign)(out, x.reshape(out.shape))
    assert np.ravel(out).tolist() == [2, 4]


@pytest.mark.parametrize("size", [3, 20_000])
def test_a_memmap_can_be_flushed(size, tmp_path):
    @to.fuse
    def f(out, x):
        out[:] = x * 2
        out.flush()
        return np.fromfile(tmp_path / "out")

    out = np.memmap(tmp_path / "out", "float64", "w+", shape=size)
    assert_same(f(out, np.ones(size)), np.full(size, 2.0))


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, collections.Counter])
@pytest.mark.parametrize("batched", [False, True])
def test_a_dict_that_is_also_changed_under_another_name(kind, batched):
    state = kind({"x": np.ones(2), "calls": 0, "old": 1})

    def f(d):
        d["x"] = d["x"] * 2
        state["calls"] += 1
        state["new"] = state.pop("old")

    if batched:
        to.batch.map(f, [state])
    else:
        to.fuse(f)(state)
    assert type(state["x"]) is np.ndarray
    assert state | {"x": state["x"].tolist()} == {"x": [2, 2], "calls": 1, "new": 1}


def test_a_list_that_is_also_changed_under_another_name():
    items = [np.ones(1), 0]

    @to.fuse
    def f(outer):
        outer["items"][0] = outer["items"][0] + 1
        items[1] += 1
        items.append("closure")
        outer["items"].append("argument")

    f({"items": items})
    assert type(items[0]) is np.ndarray
    assert [items[0].tolist(), *items[1:]] == [[2], 1, "closure", "argument"]


def test_one_container_given_twice():
    @to.fuse
    def f(a, b):
        a.append(a[0] + 1)
        b.append(b[1] + 1)

    items = [np.zeros(1)]
    f(items, items)
    assert [(type(item), item[0]) for item in items] == [(np.ndarray, i) for i in range(3)]


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("kind", [list, dict])
def test_four_threads_fill_one_container(kind):
    out = [None] * 200 if kind is list else dict.fromkeys(range(200))
    together = threading.Barrier(4, timeout=60)

    @to.fuse
    def f(out, i, x):
        together.wait()
        out[i] = x * 2

    def work(first):
        for i in range(first, 200, 4):
            f(out, i, np.full(5000, i))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [type(out[i]) for i in range(200)] == [np.ndarray] * 200
    assert [out[i][-1] for i in range(200)] == list(range(0, 400, 2))


@pytest.mark.parametrize("wrap", [lambda y: y, lambda y: (y,)], ids=["bare", "in a tuple"])
def test_two_threads_append_real_arrays_to_one_list(wrap):
    @to.fuse
    def second(out, x):
        out.append(x * 3)
        return x + 1

    @to.fuse
    def first(out, x):
        out.append(wrap(x * 2))
        results.append(pool.submit(second, out, np.ones(5000)).result())

    out, results = [], []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        first(out, np.ones(5000))
    arrays = [out[0][0] if type(out[0]) is tuple else out[0], out[1], results[0]]
    assert [(type(y), y[0]) for y in arrays] == [(np.ndarray, 2), (np.ndarray, 3), (np.ndarray, 2)]


@pytest.mark.parametrize("fails", [False, True])
def test_a_body_stores_real_arrays(fails):
    @to.fuse
    def f(x, history, latest):
        history.append(x * 2)
        latest["pair"] = (x + 1, [x.sum()])
        if fails:
            raise KeyError

    history, latest = [], {}
    for i in range(20):
        before = list(history)
        with pytest.raises(KeyError) if fails else contextlib.nullcontext():
            f(np.full(2, i), history, latest)
        assert all(a is b for a, b in zip(before, history[:-1], strict=True))
    assert [(type(x), x[0]) for x in history] == [(np.ndarray, 2 * i) for i in range(20)]
    assert (type(latest["pair"][0]), type(latest["pair"][1][0])) == (np.ndarray, np.int64)


def test_a_returned_dataclass_holds_ndarrays():
    @dataclasses.dataclass(frozen=True)
    class Result:
        values: object
        total: object

    result = to.fuse(lambda x: Result(x * 2, x.sum()))(np.ones(2))
    assert (type(result.values), type(result.total)) == (np.ndarray, np.float64)
    assert (result.values.tolist(), result.total) == ([2, 2], 2)


def refuse(*args, **kwargs):
    raise TypeError("immutable")


class FrozenDict(dict):
    __setitem__ = __delitem__ = clear = update = pop = popitem = setdefault = refuse


class FrozenList(list):
    __setitem__ = __delitem__ = clear = extend = append = pop = insert = refuse


@pytest.mark.parametrize("freeze", [lambda x: FrozenDict({0: x}), lambda x: FrozenList([x])])
def test_immutable_subclasses(freeze):
    def f(given):
        x = given[0]
        x += 1
        return x * 2

    x = np.zeros(2)
    given = freeze(x)
    results = [to.fuse(f)(given), *to.batch.map(f, [given] * 2)]
    assert [(type(r), r[0]) for r in results] == [(np.ndarray, n) for n in (2, 4, 6)]
    assert given[0] is x
    assert x.tolist() == [3, 3]


@pytest.mark.parametrize("kind", [list, dict])
def test_a_container_that_holds_itself(kind):
    def f(given):
        return given[0] + given[1][1][0]

    x, given = np.ones(2), [None, None] if kind is list else {}
    given[0], given[1] = x, given
    assert to.fuse(f)(given).tolist() == [2, 2]
    assert [result.tolist() for result in to.batch.map(f, [given] * 2)] == [[2, 2]] * 2
    assert given[0] is x and given[1] is given


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), lambda x: {0: x}])
def test_containers_nest_to_any_depth(wrap):
    @to.fuse
    def f(given, depth):
        for _ in range(depth):
            given = given[0]
        given += 1

    def nested(depth):
        given = x
        for _ in range(depth):
            given = wrap(given)
        return given

    x = np.zeros(1)
    for depth in (500, 501, 5000):
        f(nested(depth), depth)
    assert x.tolist() == [3]
