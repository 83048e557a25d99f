import contextlib
import itertools
import sys
import warnings

import numpy as np
import pytest
from fusion_oracle import assert_alike
from oracle import assert_same, random_values

import tensorops as to


def bump(x):
    return to.clamp(np.exp(-x * x) * 3 - 1, 0, 1)


@contextlib.contextmanager
def calls_of(function):
    """Seen from outside, since a body that counted its own calls would have to run each time."""
    calls, previous = [], sys.getprofile()

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_qualname == function.__qualname__:
            calls.append(frame.f_lineno)

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(previous)


def test_mixed_sizes_and_dtypes(rng, thread_count):
    sizes = [*rng.integers(0, 3000, 300), 400_000, 1, 0]
    items = [random_values(rng, rng.choice(["float32", "float64", "int16"]), n) for n in sizes]
    for result, item in zip(to.batch.map(bump, items), items, strict=True):
        assert type(result) is np.ndarray
        assert_same(result, bump(to.Tensor(item) if item.size >= 1024 else item))


def test_items_after_a_longer_one_in_any_layout(rng, thread_count):
    def f(x, y):
        return (x * y + x) * 0.5, x > y

    def unaligned(x):
        moved = np.zeros(x.nbytes + 1, "u1")[1:].view(x.dtype)
        moved[:] = x
        return moved

    forms = [lambda x: x] * 4 + [lambda x: x[::-1], lambda x: x.repeat(2)[::2], unaligned]
    sizes = [9000, 9000, *rng.integers(2, 12_000, 200), 2, 127, 128, 2048, 2049]
    xs = [rng.choice(forms)(rng.random(size)) for size in sizes]
    ys = [rng.random(1 if rng.random() < 0.3 else size) for size in sizes]
    with calls_of(f) as calls:
        results = to.batch.map(f, xs, ys)
    assert_alike(results, list(map(f, xs, ys)))
    assert len(calls) == 1


def test_channels_of_images_after_a_larger_one(rng, thread_count):
    def grey(x, weights):
        return x[..., 0] * weights[0] + x[..., 1] * weights[1] + x[..., 2] * weights[2]

    forms = [lambda x: x] * 4 + [lambda x: x[:, 1:], lambda x: x[::-1, ::-1], lambda x: x[:, ::2]]
    sides = [(90, 100), (90, 100), *rng.integers(3, 110, (150, 2))]
    images = [rng.choice(forms)(rng.integers(256, size=(*s, 3), dtype="u1")) for s in sides]
    weights = [rng.random(3, "f4") for _ in images]
    with calls_of(grey) as calls:
        results = to.batch.map(grey, images, weights)
    assert_alike(results, list(map(grey, images, weights)))
    assert len(calls) == 1


def test_one_recording_serves_many_items():
    def f(x, k):
        return (x * k).sum(), None

    with calls_of(f) as calls:
        results = to.batch.map(f, [np.ones(n) for n in range(2, 102)], [2] * 50 + [3] * 50)
    assert results == [(n * (2 if n < 52 else 3), None) for n in range(2, 102)]
    assert len(calls) == 2


@pytest.mark.parametrize("size", [4, 90_000])
def test_each_item_draws_its_own_random_numbers(size):
    ours, theirs = np.random.default_rng(1), np.random.default_rng(1)
    results = to.batch.map(lambda x: x * ours.uniform(), [np.ones(size)] * 9)
    assert_same(results, [np.full(size, theirs.uniform()) for _ in range(9)])


@pytest.mark.parametrize("size", [4, 90_000])
@pytest.mark.parametrize("function", [to.batch.map, to.batch.imap])
def test_a_generator_that_refills_one_buffer(function, size):
    def refilled(buffer):
        for i in range(5):
            buffer[...] = i
            yield buffer

    results = function(lambda x: x * 2, refilled(np.empty(size)))
    assert [set(result) for result in results] == [{0}, {2}, {4}, {6}, {8}]


@pytest.mark.parametrize("size", [50, 90_000])
def test_a_body_that_updates_an_array_of_its_own(size):
    def f(x):
        total = np.zeros(size)
        total += x
        return total

    items = [np.full(size, float(i)) for i in range(6)]
    assert_same(to.batch.map(f, items), items)


def test_a_body_that_reads_shapes_or_values_runs_for_each_item():
    items = [np.full(n, float(n)) for n in range(2, 9)]
    for f in (
        lambda x: x / len(x), lambda x: x / x.size, lambda x: x / float(x[0]), lambda x: x[1:] * 2,
        lambda x: x + np.ones(x.shape), lambda x: x if x.max() > 4 else -x, lambda x: np.sort(x),
    ):  # fmt: skip
        for result, item in zip(to.batch.map(f, items), items, strict=True):
            assert_same(result, f(item))


def test_ops_scalars_and_tensors():
    x = np.ones(2)
    results = to.batch.map(to.div, [x] * 4 + [to.Tensor(x)] * 2, [0.0, -0.0, 0.0, 2, x, x])
    assert [r[0].item() for r in results] == [np.inf, -np.inf, np.inf, 0.5, 1, 1]
    assert [type(r) for r in results] == [np.ndarray] * 4 + [to.Tensor] * 2


def test_writes_to_shared_memory_take_effect_in_order(thread_count):
    def accumulate(total, x):
        total *= 0.5
        total += x
        return total + 0

    total, items = np.zeros(500), [np.full(500, float(i)) for i in range(200)]
    results = to.batch.map(accumulate, [total] * 200, items)
    wanted = list(itertools.accumulate(range(200), lambda a, b: a * 0.5 + b))
    assert [result[-1] for result in results] == wanted


def test_the_lowest_failing_item_is_named():
    rights = [np.ones(2)] * 100
    rights[40], rights[70] = np.ones(3), "text"
    with pytest.raises(ValueError, match="broadcast") as caught:
        to.batch.map(to.add, [np.ones(2)] * 100, rights)
    assert caught.value.__notes__ == ["in batch item 40"]
    seen = []
    with pytest.raises(ValueError, match="broadcast"):
        seen.extend(to.batch.imap(to.add, [np.ones(2)] * 100, rights))
    assert len(seen) == 40


@pytest.mark.parametrize("position", [5, 127, 128, 300])
@pytest.mark.parametrize("odd", [np.ones((9, 2)).T, np.ones((2, 400_000)), np.ones(2, "f4"), None])
def test_an_odd_item_that_is_met_while_others_run(odd, position, thread_count):
    items = [np.full((2, 50 + i), float(i)) for i in range(400)]
    items[position] = odd
    results = to.batch.imap(lambda x: x * 2 + 1, items)
    for item in items[: position if odd is None else None]:
        assert_same(next(results), item * 2 + 1)
    with pytest.raises(TypeError if odd is None else StopIteration):
        next(results)


def test_an_item_is_written_only_after_earlier_ones_have_read_it(thread_count):
    def step(x, doubles):
        if doubles:
            x *= 2
        return x + 0

    flags = [int(i % 70 == 69) for i in range(700)]
    results = to.batch.map(step, [np.ones(300)] * 700, flags)
    assert [set(result) for result in results] == [{2**n} for n in itertools.accumulate(flags)]


def test_columns_of_unequal_length_and_empty_batches():
    with pytest.raises(ValueError, match=r"unequal lengths \[2, 1\]"):
        to.batch.map(to.add, [1, 2], [1])
    with pytest.raises(ValueError, match="shorter"):
        to.batch.map(to.add, iter([1, 2]), iter([1]))
    assert to.batch.map(to.add, [], []) == to.batch.map(to.exp) == []


def test_an_endless_iterable():
    source = itertools.count()
    results = to.batch.imap(to.neg, (np.full(3, i) for i in source))
    assert [r[0] for r in itertools.islice(results, 2000)] == list(range(0, -2000, -1))
    assert next(source) <= 2000 + 256


def test_progress(capsys, monkeypatch):
    to.batch.map(to.neg, [np.ones(2)] * 7, progress=True)
    assert "7/7" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ImportError, match="pip install tqdm"):
        to.batch.map(to.neg, [1], progress=True)


def test_arguments_that_tensors_cannot_hold():
    items = [np.full(3, -i, object) for i in range(3)]
    assert to.batch.map(lambda z: float(abs(z).sum()), items) == [0, 3, 6]
    assert to.batch.map(to.astype, [np.ones(2)] * 2, [np.int8, np.float32])[1].dtype == np.float32


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize("reference", [0, 2])
def test_a_captured_array_that_is_also_an_item(size, reference):
    rows = [np.full(size, float(i)) for i in range(1, 6)]
    differences = to.batch.map(lambda row: row - rows[reference], rows)
    assert [row[0] for row in differences] == [i - reference for i in range(5)]
    to.batch.map(lambda row: np.subtract(row, rows[reference], out=row), rows)
    assert [row[0] for row in rows] == [
        i - reference if i <= reference else i + 1 for i in range(5)
    ]


def test_large_items_are_not_read_far_ahead():
    source = itertools.count()
    results = to.batch.imap(np.ndim, (np.empty(2**21) for _ in source))
    assert list(itertools.islice(results, 300)) == [1] * 300
    assert next(source) <= 303


def triple_and_subtract(a, b):
    a *= 3
    return a - b


@pytest.mark.parametrize("repeats", [1, 3000])
@pytest.mark.parametrize("alias", [lambda x: x[:], np.ndarray.view, lambda x: x, memoryview])
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("aliased_item", [0, 1])
def test_one_items_aliasing_is_not_anothers(aliased_item, packed, alias, repeats):
    x, a, b = (np.tile(pair, repeats) for pair in ([5.0, 6], [1.0, 2], [10.0, 10]))
    rows, wanted = [(a, b)], [[-7, -4]]
    rows.insert(aliased_item, (x, alias(x)))
    wanted.insert(aliased_item, [0, 0])
    if packed:
        results = to.batch.map(lambda row: triple_and_subtract(*row), rows)
    else:
        results = to.batch.map(triple_and_subtract, *zip(*rows, strict=True))
    assert [result[-2:].tolist() for result in results] == wanted
    assert (x[-2:].tolist(), a[-2:].tolist(), b[-1]) == ([15, 18], [3, 6], 10)


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize(
    "read",
    [lambda g: g, lambda g: g[::-1], lambda g: g[:1], lambda g: g[0], lambda g: g * 1, to.Tensor],
    ids=["itself", "reversed", "a part", "an element", "computed by NumPy", "as a Tensor"],
)
@pytest.mark.parametrize("writer", [0, 2])
def test_an_item_writes_to_an_array_that_the_body_reads(writer, read, size):
    def f(out, x):
        out[...] = x + read(captured)

    captured = np.ones(size)
    outs = [captured[:] if i == writer else np.zeros(size) for i in range(5)]
    to.batch.map(f, outs, [np.full(size, 10.0) for _ in outs])
    assert [out[-1] for out in outs] == [11] * (writer + 1) + [21] * (4 - writer)


@pytest.mark.parametrize("size", [1, 5000])
@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_a_running_total_in_a_0d_array(dtype, size, thread_count):
    def f(total, x):
        total += x.max()
        return total, total + 0

    total = np.zeros((), dtype)
    results = to.batch.map(f, [total] * 12, [np.ones(size, dtype) for _ in range(12)])
    assert [so_far for _, so_far in results] == list(range(1, 13))
    assert all(itself is total for itself, _ in results)
    assert total == 12


def test_a_running_total_read_as_an_element(thread_count):
    def f(totals, x):
        totals += x.sum()
        return totals[0]

    results = to.batch.map(f, [np.zeros(2)] * 12, [np.ones(1) for _ in range(12)])
    assert results == list(range(1, 13))


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize("divide", [to.floor_divide, to.remainder, lambda x, y: (x // y).sum()])
def test_a_warning_that_is_an_error_is_an_items_error(divide, size):
    xs, ys = ([np.full(size, value) for _ in range(9)] for value in (7, 2))
    ys[5][-1] = ys[7][0] = 0
    seen = []
    with warnings.catch_warnings(action="error"):
        for call in (to.batch.map, lambda *args: seen.extend(to.batch.imap(*args))):
            with pytest.raises(RuntimeWarning, match="divide by zero") as caught:
                call(divide, xs, ys)
            assert getattr(caught.value, "__notes__", None) == ["in batch item 5"]
    assert_same(seen, [divide(xs[0], ys[0])] * 5)


def test_each_result_has_its_own_items_memory_order():
    c, fortran = np.ones((3, 4)), np.ones((3, 4), order="F")
    results = to.batch.map(lambda a, b: (a * 2, b * 2), [c, fortran, c], [c, c, fortran])
    assert [[part.strides for part in result] for result in results] == [
        [(32, 8), (32, 8)], [(8, 24), (32, 8)], [(32, 8), (8, 24)],
    ]  # fmt: skip


def test_one_recording_serves_views_and_keyword_arguments():
    def f(x, *, gain):
        return (x[1:] - x[:-1])[..., 0] * gain

    items = [np.arange(2.0 * n).reshape(n, 2) for n in range(5000, 5020)]
    with calls_of(f) as calls:
        results = to.batch.map(f, items, kwargs={"gain": 3})
    for result, item in zip(results, items, strict=True):
        assert_same(result, np.full(len(item) - 1, 6.0))
    assert len(calls) == 1
