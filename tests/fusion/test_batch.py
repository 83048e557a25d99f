import itertools
import sys

import numpy as np
import pytest
from oracle import assert_same, random_values

import tensorops as to


def bump(x):
    return to.clamp(np.exp(-x * x) * 3 - 1, 0, 1)


def test_mixed_sizes_and_dtypes(rng, thread_count):
    sizes = [*rng.integers(0, 3000, 300), 400_000, 1, 0]
    items = [random_values(rng, rng.choice(["float32", "float64", "int16"]), n) for n in sizes]
    for result, item in zip(to.batch.map(bump, items), items, strict=True):
        assert type(result) is np.ndarray
        assert_same(result, bump(to.Tensor(item)))


def test_one_recording_serves_many_items():
    calls = []

    def f(x, k):
        calls.append(k)
        return (x * k).sum(), None

    results = to.batch.map(f, [np.ones(n) for n in range(2, 102)], [2] * 50 + [3] * 50)
    assert results == [(n * (2 if n < 52 else 3), None) for n in range(2, 102)]
    assert calls == [2, 3]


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
    assert to.batch.map(lambda z: float(abs(z).sum()), [np.full(3, 1j * i) for i in range(3)]) == [
        0,
        3,
        6,
    ]
    assert to.batch.map(to.astype, [np.ones(2)] * 2, [np.int8, np.float32])[1].dtype == np.float32


@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize("reference", [0, 2])
def test_a_captured_array_that_is_also_an_item(size, reference):
    rows = [np.full(size, float(i)) for i in range(1, 6)]
    differences = to.batch.map(lambda row: row - rows[reference], rows)
    assert [row[0] for row in differences] == [i - reference for i in range(5)]
    to.batch.map(lambda row: row.sub_(rows[reference]), rows)
    assert [row[0] for row in rows] == [
        i - reference if i <= reference else i + 1 for i in range(5)
    ]


def test_large_items_are_not_read_far_ahead():
    source = itertools.count()
    results = to.batch.imap(np.ndim, (np.empty(2**21) for _ in source))
    assert list(itertools.islice(results, 300)) == [1] * 300
    assert next(source) <= 303
