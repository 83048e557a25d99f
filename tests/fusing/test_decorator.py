"""What @fuse promises, one behaviour at a time."""

import collections
import concurrent.futures
import pickle
import re
import traceback
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from oracle import assert_same, peak_growth, run_python

import tensorops as to
from tensorops._core import Cause, Watcher, hooks

Pair = collections.namedtuple("Pair", "a b")


def passes(function, *args):
    return len(re.findall(r"^pass ", to.fuse(function).explain(*args), re.MULTILINE))


@to.fuse
def double(x):
    """Twice x."""
    return x * 2


def test_result_types():
    x = np.arange(3.0)
    assert type(double(x)) is np.ndarray
    assert type(double(to.Tensor(x))) is to.Tensor
    assert type(to.fuse(np.sum)(x)) is np.float64
    assert double(2) == 4
    assert (double.__name__, double.__doc__) == ("double", "Twice x.")
    assert to.fuse(lambda x: x)(x) is x
    result = to.fuse(lambda p, *, d: {"sum": Pair(p.a + d["k"][0], "text")})(
        Pair(x, x), d={"k": [x]}
    )
    assert (type(result["sum"]), type(result["sum"].a), result["sum"].b) == (
        Pair,
        np.ndarray,
        "text",
    )


def test_nothing_is_stale():
    scale, offset = 2, np.zeros(2)

    @to.fuse
    def f(x, flag):
        return x * scale + offset if flag else -x

    assert f(np.ones(2), True).tolist() == [2, 2]
    scale = 3
    offset += 1
    assert f(np.ones(2), True).tolist() == [4, 4]
    assert f(np.ones(2), False).tolist() == [-1, -1]


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_plain_array_is_read_when_the_op_is_called(size):
    @to.fuse
    def f(x):
        scratch = np.ones(size)
        y = x + scratch
        scratch += 5
        return y * scratch

    assert (f(np.ones(size)) == 12).all()


def test_memory_handed_to_numpy_is_read_when_the_op_is_called():
    @to.fuse
    def f(x):
        before = x + 1
        raw = np.asarray(x)
        between = x + 1
        raw += 10
        x *= 2
        return before, between, raw.copy(), x + 1

    assert [part.tolist() for part in f(np.zeros(1))] == [[1], [1], [20], [21]]


def test_the_number_of_passes():
    x, y = np.ones((50, 400)), np.ones((50, 400))

    def step(p, g):
        moment = g * g
        p -= 0.1 * g
        p *= 0.9
        g[...] = 0
        return moment, p.sum(), (p * 2).max()

    assert passes(lambda x, y: (np.exp(x) * y, x - y, (x * y).sum()), x, y) == 1
    assert passes(lambda x: np.where(x[1:] > x[:-1], x[1:], np.zeros_like(x[1:])).T, x) == 1
    assert passes(step, x, y) == 1
    assert passes(lambda x: x - x.mean(axis=1, keepdims=True), x) == 1
    assert passes(lambda x: x, x) == 0
    assert (x == 1).all() and (y == 1).all()


def test_shared_dead_and_broadcast_values():
    def f(x, row):
        np.sin(x)
        return np.exp(x) + np.exp(x) * np.log(row)

    first, second = to.fuse(f).explain(np.ones((100, 200)), np.ones(200)).split("pass 2")
    assert "(200,) -> (200,)" in first and "log(" in first
    assert (second.count("exp("), second.count("sin("), second.count("log(")) == (1, 0, 0)


def test_one_pass_makes_no_temporaries():
    x, out = np.ones(2**22, np.uint8), np.empty(2**22, np.float32)

    @to.fuse
    def into(out, x):
        out[...] = np.sqrt(x.astype("float32") / 255 + 3) * 2

    assert peak_growth(into, out, x) < 2**20
    assert peak_growth(to.fuse(lambda x: (x * 2.0 + 1).sum()), x) < 2**20


def test_a_loop_does_not_hoard_temporaries():
    @to.fuse
    def f(x):
        total = x * 0
        for _ in range(200):
            total = total + np.roll(x, 1)
        return total

    assert peak_growth(f, np.ones(2**19)) < 25 * 2**22


def test_aliased_arguments_see_each_others_writes():
    @to.fuse
    def f(a, b):
        old = b * 1
        a += 1
        b *= 10
        return old, a + 0

    x = np.arange(4.0)
    old, new = f(x[:3], x[1:])
    assert (old.tolist(), new.tolist(), x.tolist()) == ([1, 2, 3], [1, 20, 30], [1, 20, 30, 30])


def test_changes_to_containers_reach_the_caller():
    @to.fuse
    def f(state, history):
        state["m"] = state["m"] + 1
        state["v"] += 1
        history.append(history[0] * 2)

    m, v = np.zeros(1), np.zeros(1)
    state, history = {"m": m, "v": v}, [v]
    f(state, history)
    assert (type(state["m"]), state["m"].tolist(), m.tolist()) == (np.ndarray, [1], [0])
    assert state["v"] is v and history[0] is v
    assert history[1].tolist() == [2]


def test_an_error_points_at_the_users_line_and_keeps_earlier_changes():
    @to.fuse
    def f(x, y):
        x += 1
        z = x * y
        x += z

    x = np.zeros(2)
    with pytest.raises(ValueError, match=r"broadcast together with shapes \(2,\) \(3,\)") as caught:
        f(x, np.zeros(3))
    assert "z = x * y" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert x.tolist() == [1, 1]


def test_what_outlives_the_call_is_an_ndarray():
    kept, x = [], np.ones(2)
    to.fuse(lambda x: kept.extend([x, x * 2]))(x)
    x += 1
    assert kept[0] is x and type(kept[1]) is np.ndarray
    assert kept[1].tolist() == [2, 2]


def test_nesting_and_methods():
    class Model:
        weight = np.float64(3)

        @to.fuse
        def forward(self, x):
            return double(x) * self.weight + 1

    assert (
        Model().forward(np.ones(2)).tolist()
        == Model.forward(Model(), np.ones(2)).tolist()
        == [7, 7]
    )
    assert Model().forward.explain(np.ones(2)).count("pass") == 1

    @to.fuse
    def outer(x):
        x += 1
        return to.fuse(lambda y: to.mul(x, 2, out=x) + y)(np.ones(2)) + x

    assert outer(np.ones(2)).tolist() == [9, 9]


def test_a_chain_of_100_000_ops():
    def chain(x, rounds):
        for i in range(rounds):
            x = (x + i) ^ 5
        return x

    fused = to.fuse(chain, strict=True)  # which keeps the loop from going on as plain Python
    assert_same(fused(np.arange(5), 50_000), chain(np.arange(5), 50_000))
    assert len(set(re.findall(r"\br\d+", fused.explain(np.arange(5), 15)))) == 1


def test_changing_shapes_and_structures_leave_nothing_behind():
    @to.fuse
    def f(x, depth):
        for i in range(depth.bit_length()):
            x = x + 1 if depth >> i & 1 else x * 2
        return x

    def work(depths):
        for depth in depths:
            f(np.ones(depth % 50), depth)

    work(range(100))
    assert peak_growth(work, range(5000)) < 100_000


def test_pickling():
    assert pickle.loads(pickle.dumps(double)) is double
    assert pickle.loads(pickle.dumps(to.fuse(np.negative)))(np.ones(1)).tolist() == [-1]
    code = """
        import pickle, cloudpickle, numpy, tensorops
        @tensorops.fuse
        def f(x, k=3):
            return x * k
        by_name, by_value = pickle.dumps(f), cloudpickle.dumps(f)
        print(pickle.loads(by_name)(numpy.ones(1)))
        del f
        print(pickle.loads(by_value)(numpy.ones(1)))
    """
    assert run_python(code).split() == ["[3.]", "[3.]"]


def test_arguments_are_passed_as_they_are():
    table = pd.DataFrame({"name": ["a"], "value": [2.0]})
    for value in (np.float32, np.poly1d([1, 0]), table, np.array(["a"]), to.Float32TensorBuilder()):
        assert to.fuse(lambda x, given, value=value: given is value)(np.ones(1), value)
    result = scipy.stats.ttest_1samp(np.eye(3), 0)
    assert to.fuse(lambda r: r.statistic * r.df)(result).tolist() == pytest.approx([2, 2, 2])
    assert double(np.ma.masked_array([1.0, 2.0], [False, True])).tolist() == [2, None]


def test_explain_changes_no_argument():
    @to.fuse
    def f(x, z, builder, state, huge):
        x += huge[0, :1]
        z += 1
        builder.add(x)
        state["steps"].append(1)

    x, z, builder, state = (
        np.zeros(1),
        np.zeros(1, object),
        to.zeros(1).to_builder(),
        {"steps": []},
    )
    f.explain(x, z, builder, state, np.broadcast_to(1.0, (10**6, 10**6)))
    assert (x[0], z[0], builder.get_xy(0, 0), state) == (0, 0, 0, {"steps": []})


def test_threads_inside_the_body():
    @to.fuse
    def f(x):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda row: float(to.add(row, 1, out=row).sum()), x))

    for _ in range(10):
        assert f(np.zeros((64, 50_000))) == [50_000] * 64


@pytest.mark.parametrize(
    "loop",
    [
        lambda x: np.stack([row * 2 for row in x]),
        lambda x: np.array([row.sum() for row in x]),
        lambda x: np.array([np.dot(row, row) / row.max() * row for row in x]),
    ],
)
def test_loops_over_many_rows(loop, rng):
    x = rng.integers(1, 99, (3000, 4)) / 8  # whose sums are exact
    assert_same(to.fuse(loop)(x), loop(x))


@pytest.mark.slow
def test_a_long_loop_records_in_bounded_memory():
    @to.fuse(strict=True)  # which records at any size, and never goes on as plain Python
    def f(x, rounds):
        for i in range(rounds):
            x = x + i
        return x

    assert peak_growth(f, np.zeros(2), 60_000) < 1.5 * peak_growth(f, np.zeros(2), 20_000)


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize(
    ("fail", "error"),
    [
        (lambda i, row: i // 0, RuntimeWarning), (lambda i, row: (i % 0).sum(), RuntimeWarning),
        (lambda i, row: row[:, None] + row, MemoryError), (lambda i, row: i**-i, ValueError),
    ],
    ids=["division", "remainder", "memory", "exponent"],
)  # fmt: skip
@pytest.mark.parametrize("divided", [2, 3, 20_000, 30_000])
def test_a_failing_evaluation_keeps_earlier_changes(divided, fail, error, size):
    @to.fuse
    def f(a, i, row):
        a += 1
        return fail(i, row)

    a = np.zeros(size)
    with warnings.catch_warnings(action="error"), pytest.raises(error):
        f(a, np.ones(divided, int), np.broadcast_to(1.0, 2**28))
    assert_same(a, np.ones(size))


@pytest.mark.parametrize("shape", [(2, 3, 4), (20, 30, 40)], ids=str)
@pytest.mark.parametrize("axes", [(2, 1, 0), (1, 2, 0), (0, 2, 1)], ids=str)
@pytest.mark.parametrize(
    "op", [lambda x: x * 2, lambda x: x.astype("float32"), lambda x: x > 0, np.zeros_like]
)
def test_each_result_has_its_inputs_memory_order(op, axes, shape):
    a, b = np.ones(shape).transpose(axes).copy().transpose(np.argsort(axes)), np.ones(shape)
    first, second = to.fuse(lambda a, b: (op(a), op(b)))(a, b)
    assert (first.strides, second.strides) == (op(a).strides, op(b).strides)


@pytest.mark.parametrize("side", [2, 100])
def test_a_reshape_is_a_view_only_where_numpys_is(side):
    @to.fuse
    def f(a, b):
        a, b = a * 2, b * 2
        a.reshape(-1)[0] = b.reshape(-1)[0] = 7
        return a, b

    a, b = f(np.ones((side, side), order="F"), np.ones((side, side)))
    assert (a[0, 0], b[0, 0]) == (2, 7)
    a, b = to.fuse(lambda a, b: (a * 2, b * 2))(a, b)
    a.reshape(-1)[0] = b.reshape(-1)[0] = 9
    assert (a[0, 0], b[0, 0]) == (4, 9)


@pytest.mark.parametrize("size", [4, 200_000])
def test_a_tensors_methods_work_at_any_size_and_in_long_loops(size):
    def double(p):
        p.mul_(2)

    @to.fuse
    def body(p, rounds):
        for _ in range(rounds):
            double(p)
            p.div_(2)
        return p.square().sum().sqrt()

    assert body(to.full(size, 3.0, "f8"), 3000 if size == 4 else 3) == np.sqrt(9.0 * size)


def test_a_loop_of_matrix_products_goes_cold(rng, monkeypatch):
    """Being offered to the engine, and turned down, is no gain."""

    def gram(x):
        products = np.zeros((x.shape[1], x.shape[1]))
        for i in range(x.shape[1]):
            products[i, i:] = x[:, i] @ x[:, i:]
        return products

    class Stops(Watcher):
        def stop(self, cause, culprit, values):
            causes.append(cause)

    x, causes = rng.integers(0, 9, (300, 200)).astype(float), []
    monkeypatch.setattr(hooks, "new_watcher", Stops)
    assert_same(to.fuse(gram)(x), np.triu(x.T @ x))
    assert Cause.ON_THE_MACHINE in causes and len(causes) < 50
