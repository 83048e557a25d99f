"""What ``explain`` reports, what ``strict`` refuses, and how ``fuse`` takes its options."""

import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same

import tensorops as to

LARGE = 300_000
SIZES = [1, 10, 5000, LARGE]
BIG_GLOBAL = np.ones(4 * LARGE)

# Each body is on one line, with the cause that explain gives and the name that strict gives.
NEEDS_NUMPY = {
    "sort": (lambda x: np.sort(x * 2) + 1, "np.sort ran in NumPy", r"np\.sort"),
    "argument": (lambda x: np.sort(x), "np.sort ran in NumPy", r"np\.sort"),
    "method": (lambda x: (x * 2).argsort(), "argsort ran in NumPy", "argsort"),
    "ufunc": (lambda x: np.modf(x + 1)[0], "modf ran in NumPy", "modf"),
    "accumulate": (lambda x: np.subtract.accumulate(x), "ran in NumPy", "accumulate"),
    "matmul": (lambda x: (x + 1) @ x, "ran in NumPy", "matmul|@"),
}
# Each with an instruction of one of its passes.
FUSES = {
    "median": (lambda x: x - np.median(x * 2), "median"),
    "percentile": (lambda x: np.nanpercentile(x, [5, 95]), "nanquantile"),
    "cumsum": (lambda x: (x * 2).cumsum(), "cumsum"),
    "accumulate": (lambda x: np.maximum.accumulate(x), "cummax"),
    "ufunc": (lambda x: np.spacing(x + 1), "add"),
    "asarray": (lambda x: np.asarray(x * 2) + 1, "add"),
    "asarray of an argument": (lambda x: np.asarray(x) + 1, "add"),
    "global": (lambda x: x * 2 + BIG_GLOBAL[: len(x)], "add"),
    "bound method": (lambda x: (x.max if x.ndim else None)(), "max"),
    "getattr": (lambda x: getattr(x, "m" + "ax")(), "max"),
}
READS = {
    "if": lambda x: x + 1 if (x > 0).any() else x,
    "float": lambda x: x / float(x.max()),
    "print": lambda x: print(x * 2) or x + 1,
}


def data(size):
    return np.arange(size, 0, -1.0)


def stops(body, *args):
    """The line and cause of each stop, all of which must be in this file."""
    found = []
    for line in to.fuse(body).explain(*args).splitlines():
        if line.startswith("stop"):
            match = re.fullmatch(r"stop: (.+?\.py):(\d+): (.+)", line)
            assert match and Path(match[1]).name == Path(__file__).name, line
            found.append((int(match[2]), match[3]))
    return found


def line_of(function, offset=0):
    return function.__code__.co_firstlineno + offset


def test_a_formula_that_fuses_is_one_pass_and_no_stop():
    def body(x, y):
        return np.where(x > y, np.exp(-x), y * x.shape[0] / len(y))

    first, *rest = to.fuse(body).explain(data(LARGE), data(LARGE)).splitlines()
    assert first.startswith("pass 1:")
    assert not [line for line in rest if line.startswith(("pass", "stop"))]
    assert stops(body, data(3), data(3)) == []


def test_passes_and_stops_are_listed_in_order():
    def body(x):
        x = np.sort(x * 2)
        x = np.argsort(x + 1)
        return x - 3

    listing = to.fuse(body).explain(data(LARGE))
    headings = re.findall(r"^(pass \d+|stop):", listing, re.MULTILINE)
    assert headings == ["pass 1", "stop", "pass 2", "stop", "pass 3"]
    assert all(line.startswith(("pass ", "stop: ", " ")) for line in listing.splitlines())
    (first, sort), (second, argsort) = stops(body, data(LARGE))
    assert (first, second) == (line_of(body, 1), line_of(body, 2))
    assert "np.sort ran in NumPy" in sort and "np.argsort ran in NumPy" in argsort


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        *(pytest.param(body, cause, id=name) for name, (body, cause, _) in NEEDS_NUMPY.items()),
        *(pytest.param(body, "read a value", id=name) for name, body in READS.items()),
    ],
)
def test_a_stop_has_its_line_and_cause_at_any_size(body, cause):
    found = [stops(body, data(size)) for size in SIZES]
    assert found == [found[-1]] * len(SIZES)
    [(line, text)] = found[-1]
    assert line == line_of(body)
    assert cause in text and not text.endswith("times)")


@pytest.mark.parametrize("size", [10, LARGE])
def test_a_stop_in_a_loop_is_listed_once_with_its_count(size):
    def body(x):
        for _ in range(3):
            x = np.sort(-x)
            if x.max() > 0:
                x = x + 1
        return np.sort(x)

    found = stops(body, data(size))
    assert [line for line, _ in found] == [line_of(body, offset) for offset in (2, 3, 5)]
    assert [text.endswith(" (3 times)") for _, text in found] == [True, True, False]
    assert "np.sort ran in NumPy" in found[0][1] and "read a value" in found[1][1]


@pytest.mark.parametrize("decorate", [lambda function: function, to.fuse], ids=["plain", "fused"])
def test_a_stop_in_a_helper_has_the_helpers_line(decorate):
    def helper(x):
        return np.sort(x)

    inner = decorate(helper)
    assert [line for line, _ in stops(lambda x: inner(x + 1), data(10))] == [line_of(helper, 1)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("case", FUSES)
def test_what_fuses_is_listed_as_a_pass_and_is_no_stop(case, size):
    body, instruction = FUSES[case]
    assert stops(body, data(size)) == []
    assert f" {instruction}(" in to.fuse(body).explain(data(size))
    assert_same(to.fuse(body, strict=True)(data(size)), body(data(size)))


@pytest.mark.parametrize("size", [10, LARGE])
def test_explain_changes_no_argument(size):
    def body(x, tensor, state, *, out):
        x += 1
        x[x > 3] = 0
        tensor.sort()
        np.asarray(state["w"])[...] = 0
        state["steps"].append(1)
        np.cumsum(x, out=out)

    x, shared, weights, out = arrays = [data(size) for _ in range(4)]
    state = {"w": weights, "steps": []}
    assert "stop: " in to.fuse(body).explain(x, to.Tensor(shared), state, out=out)
    assert state["w"] is weights and state["steps"] == []
    for array in arrays:
        assert_same(array, data(size))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("case", NEEDS_NUMPY)
def test_strict_refuses_and_names_the_function(case, size):
    body, _, name = NEEDS_NUMPY[case]
    for x in (data(size), to.Tensor(data(size))):
        with pytest.raises(RuntimeError, match=name):
            to.fuse(body, strict=True)(x)
    for result in (to.fuse(body)(data(size)), body(to.Tensor(data(size)))):
        assert_same(result, body(data(size)))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("case", READS)
def test_strict_allows_reading_a_value(case, size, capsys):
    result = to.fuse(READS[case], strict=True)(data(size))
    printed = capsys.readouterr().out
    assert_same(result, READS[case](data(size)))
    assert printed == capsys.readouterr().out


@pytest.mark.parametrize("size", [3, LARGE])
@pytest.mark.parametrize(
    ("body", "error"),
    [(lambda x: x + x[1:], ValueError), (lambda x: x[x.astype(int)], IndexError)],
)
def test_under_strict_a_bad_call_has_numpys_error(body, error, size):
    with pytest.raises(error):
        to.fuse(body, strict=True)(data(size))


def test_strict_allows_numpy_on_other_arrays():
    fused = to.fuse(lambda x: x + np.sort(np.asarray([3.0, 1.0])), strict=True)
    assert fused(np.ones(2)).tolist() == [2, 4]


@pytest.mark.parametrize("size", [10, LARGE])
def test_a_refusal_keeps_earlier_writes_and_ends_with_the_call(size):
    kept = []

    @to.fuse(strict=True)
    def body(x):
        x += 1
        kept.append(x * 2)
        x.sort()
        x += 1

    x = data(size)
    with pytest.raises(RuntimeError, match="sort"):
        body(x)
    assert_same(x, data(size) + 1)
    assert_same(np.sort(kept[0]), np.sort(x * 2))


def test_strict_covers_the_fused_functions_that_the_body_calls():
    inner = to.fuse(ordered)
    for outer in (inner, lambda x: inner(x + 1)):
        with pytest.raises(RuntimeError, match="sort"):
            to.fuse(outer, strict=True)(data(3))
    assert inner(data(3)).tolist() == [1, 2, 3]


def ordered(x, scale=1):
    """Sort and scale."""
    return np.sort(x) * scale


@to.fuse(strict=True)
def strictly_ordered(x):
    return np.sort(x)


class Model:
    scale = 2

    @to.fuse
    def bare(self, x):
        return np.sort(x) * self.scale

    @to.fuse(strict=True, labels="drop")
    def strict(self, x, sort=True):
        return (np.sort(x) if sort else x) * self.scale


@pytest.mark.parametrize(
    "make",
    [
        lambda f: to.fuse(f),
        lambda f: to.fuse()(f),
        lambda f: to.fuse(function=f),
        lambda f: to.fuse(f, strict=False, labels=None),
        lambda f: to.fuse(labels="keep")(f),
        lambda f: to.fuse(strict=False, labels="drop")(f),
    ],
)
def test_bare_and_with_options(make):
    fused = make(ordered)
    assert (fused.__name__, fused.__doc__) == ("ordered", "Sort and scale.")
    assert inspect.signature(fused) == inspect.signature(ordered)
    for function in (fused, pickle.loads(pickle.dumps(fused))):
        assert function(data(3), scale=2).tolist() == [2, 4, 6]
        assert "np.sort ran in NumPy" in function.explain(data(3), scale=2)


def test_methods_keep_their_options():
    model = Model()
    assert model.bare(data(2)).tolist() == Model.bare(model, data(2)).tolist() == [2, 4]
    assert "np.sort ran in NumPy" in model.bare.explain(data(2))
    assert model.strict(data(2), sort=False).tolist() == [4, 2]
    for call in (model.strict, lambda x: Model.strict(model, x)):
        with pytest.raises(RuntimeError, match="sort"):
            call(data(2))


def test_pickles_keep_their_options():
    for fused in (strictly_ordered, to.fuse(ordered, strict=True), Model().strict):
        restored = pickle.loads(pickle.dumps(fused))
        with pytest.raises(RuntimeError, match="sort"):
            restored(data(2))


@pytest.mark.parametrize("labels", ["Keep", "ignore", "", True])
def test_an_unknown_choice_of_labels(labels):
    with pytest.raises(ValueError, match="labels"):
        to.fuse(ordered, labels=labels)
    with pytest.raises(ValueError, match="labels"):
        to.fuse(labels=labels)(ordered)


def test_options_go_by_keyword_and_the_function_must_be_callable():
    for call in (lambda: to.fuse(ordered, True), lambda: to.fuse(3), lambda: to.fuse()(3)):
        with pytest.raises(TypeError):
            call()
