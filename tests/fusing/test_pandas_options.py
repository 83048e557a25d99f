"""pandas's reductions under `fuse`: its types, its options, and its order of work."""

import sys
import types

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import assert_alike, counting

import tensorops as to
from tensorops._fusing.labelled import pandas as rules

ROWS = 100_003
NAMES = ["sum", "mean", "min", "max", "var", "std"]


def has_option(name):
    group, _, key = name.partition(".")
    return key in dir(getattr(pd.options, group))


def needs(option):
    return pytest.mark.skipif(not has_option(option), reason=f"this pandas has no {option}")


def fused(body, *args):
    with counting() as counts:
        result = to.fuse(body)(*args)
    assert counts.ops
    return result


def reducing(name):
    return lambda table: CALLS[name](table * 2)


CALLS = {
    "sum": lambda t: t.sum(), "mean": lambda t: t.mean(), "min": lambda t: t.min(),
    "max": lambda t: t.max(), "var": lambda t: t.var(), "std": lambda t: t.std(),
}  # fmt: skip


def test_the_mean_of_no_numbers_does_not_widen_float32():
    x, series = np.ones(ROWS, np.float32), pd.Series(np.full(ROWS, np.nan))
    result = fused(lambda x, series: x - series.mean(), x, series)
    assert result.dtype == np.float32 and np.isnan(result).all()


@pytest.mark.parametrize("numbers", [[], [1.5], [1.5, 2.5]])
@pytest.mark.parametrize("name", NAMES)
def test_too_few_numbers(name, numbers, recwarn):
    series, body = pd.Series(numbers + [np.nan] * ROWS), reducing(name)
    assert_alike(fused(body, series), body(series))
    frame = pd.DataFrame({"few": series, "ones": 1.0})
    pd.testing.assert_series_equal(fused(body, frame), body(frame), check_exact=True)
    assert not recwarn


@pytest.mark.parametrize("name", ["sum", "min", "max"])
def test_a_formula_and_its_reduction_take_one_pass(name):
    listing = to.fuse(reducing(name)).explain(pd.Series(np.ones(ROWS)))
    assert "pass 1" in listing and "pass 2" not in listing and "stop" not in listing


@needs("future.python_scalars")
@pytest.mark.parametrize("name", NAMES)
def test_python_scalars(name):
    series, x = pd.Series([1.0, 3.0] * ROWS + [2.0]), np.ones(3, np.float32)
    wanted = {"sum": 8.0 * ROWS + 4, "mean": 4.0, "min": 2.0, "max": 6.0, "var": 4.0, "std": 2.0}
    with pd.option_context("future.python_scalars", True):
        assert_alike(fused(reducing(name), series), wanted[name])
        assert fused(lambda x, s: x * reducing(name)(s), x, series).dtype == np.float32
        assert_alike(fused(lambda s: (s > 2).sum(), series), ROWS)
    assert_alike(fused(reducing(name), series), np.float64(wanted[name]))


@needs("mode.use_inf_as_na")
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "body", [*map(reducing, NAMES), lambda s: (s * 2).fillna(0), lambda s: (s * 2).clip(0, 3)]
)
def test_infinities_as_gaps(body):
    series = pd.Series([1.0, 3.0, np.inf, -np.inf] * ROWS)
    with pd.option_context("mode.use_inf_as_na", True):
        assert_alike(np.asarray(fused(body, series)), np.asarray(body(series)))


@pytest.mark.parametrize("name", NAMES)
def test_what_bottleneck_would_do_is_left_to_pandas(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "bottleneck", sys.modules.get("bottleneck", pd))
    taken, statistic = [], rules._statistic
    monkeypatch.setattr(rules, "_statistic", lambda *args: taken.append(1) or statistic(*args))
    for is_used in (True, False):
        with pd.option_context("compute.use_bottleneck", is_used):
            fused(reducing(name), pd.Series(np.ones(ROWS)))
        assert bool(taken) == (name in ("sum", "mean") or not is_used)


@pytest.mark.once
@pytest.mark.parametrize("exponent", [2, 0.5, -1])
def test_powers_that_numexpr_would_take(exponent):
    pytest.importorskip("numexpr")

    def body(s):
        return (s + 1) ** exponent, np.power(s * 2, exponent)

    series = pd.Series(np.random.default_rng(0).random(1_000_001))
    for ours, theirs in zip(fused(to.fuse(body, exact=True), series), body(series), strict=True):
        assert_alike(ours.to_numpy(), theirs.to_numpy())


def numbers(has_gaps, columns=3):
    values = np.random.default_rng(0).normal(3, 1, (ROWS, columns))
    values[::7, 0] = np.nan if has_gaps else 1
    return values


def wrapped(values):
    return pd.DataFrame(values, copy=False)


LAYOUTS = {
    "series": lambda values: pd.Series(values[:, 0].copy()),
    "strided series": lambda values: pd.Series(values[::-1, 0], copy=False),
    "by columns": lambda values: wrapped(np.asfortranarray(values)),
    "by rows": wrapped,
    "wide": lambda values: wrapped(values[:-3].reshape(300, -1)),
    "wide, by columns": lambda values: wrapped(values[:-3].reshape(-1, 300).T),
    "every second row": lambda values: wrapped(np.asfortranarray(values)).iloc[::2],
    "a block a column": lambda values: wrapped(dict(enumerate(values.T.copy()))),
    "one column": lambda values: wrapped(values[:, :1]),
}


@pytest.mark.once
@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_steps_have_pandass_bits_when_numpy_takes_them(layout, has_gaps):
    plainly = types.SimpleNamespace(call=lambda f, args, kwargs: f(*args), commit=lambda: None)
    table = LAYOUTS[layout](numbers(has_gaps))
    with pd.option_context("compute.use_bottleneck", False):
        for name in NAMES:
            ours = rules._statistic(plainly, name, rules._table(plainly, table))
            assert_alike(np.asarray(ours), np.asarray(CALLS[name](table)))


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_pending", [False, True])
def test_fused_reductions_have_pandass_bits(is_pending, layout, has_gaps):
    def body(table):
        return [CALLS[name](table * 3 if is_pending else table) for name in NAMES]

    table = LAYOUTS[layout](numbers(has_gaps))
    with pd.option_context("compute.use_bottleneck", False):
        for ours, theirs in zip(fused(body, table), body(table), strict=True):
            assert type(ours) is type(theirs)
            assert_alike(np.asarray(ours), np.asarray(theirs))


def lies_by_rows(frame):
    return [
        abs(frame[label].to_numpy().strides[0]) > frame[label].dtype.itemsize for label in frame
    ]


@pytest.mark.once
@pytest.mark.parametrize("layout", ["by columns", "by rows", "a block a column"])
@pytest.mark.parametrize(
    "formula",
    [
        "d + 1", "d.abs()", "d + rows", "d + columns", "d + rows.values", "d + columns.values",
        "d + rows.values * 2", "d + columns.values * 2", "d - d.mean()", "np.maximum(d, 0)",
        "np.maximum(d, rows)", "np.maximum(d, columns.values)", "d.where(d > 3)",
        "d.where(d > -9)", "d.where(rows > 3, rows)", "d.where(d > 3, rows.values)",
        "d.clip(-9, 9)", "d.clip(2, 3)", "d.fillna(0)", "d.astype(float)", "d.astype('float32')",
    ],
)  # fmt: skip
def test_a_result_lies_in_memory_as_pandass_does(formula, layout, module_of):
    """That decides the bits of any later sum."""
    module = module_of(f"import numpy as np\ndef f(d, rows, columns):\n return {formula}")
    args = [LAYOUTS[each](numbers(False)) for each in (layout, "by rows", "by columns")]
    assert lies_by_rows(to.fuse(module.f)(*args)) == lies_by_rows(module.f(*args))
