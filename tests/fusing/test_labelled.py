"""xarray and pandas arguments, with their labels kept or dropped."""

import operator
import pickle
import random
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fusion_oracle import counting
from oracle import assert_same, run_python
from programs import function_of, noting

import tensorops as to

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def labelled(size=6):
    """A square field with gaps, weights along one axis, and a Dataset. All sums are exact."""
    rng, ticks = np.random.default_rng(0), np.arange(size) * 10
    values = rng.integers(-20, 20, (size, size)) / 4
    values[1, 2] = values[4] = np.nan
    field = xr.DataArray(
        values,
        dims=("lat", "lon"),
        coords={"lat": ticks, "lon": ticks + 5, "height": 2.0, "zone": ("lat", ticks // 30)},
        name="heat",
        attrs={"units": "K"},
    )
    weights = xr.DataArray(np.arange(1, size + 1, dtype="float32"), {"lat": ticks}, name="weight")
    variables = {"u": field * 2, "v": field.T + 1, "count": weights.astype("int16")}
    variables["station"] = ("lat", [f"s{tick}" for tick in ticks])
    return field, weights, xr.Dataset(variables, attrs={"title": "winds"}).copy(deep=True)


def tables():
    frame = pd.DataFrame(
        {
            "price": [1.5, np.nan, 4.0, 2.25],
            "amount": pd.array([2, 3, None, 2**53 + 1], "Int64"),
            "kind": list("abab"),
        },
        index=list("wxyz"),
    )
    return frame, pd.Series([1.0, 2.0, np.nan, 8.0], list("zyxq"), name="rate"), np.arange(4.0)


def assert_identical(actual, wanted):
    """Values, labels, names, attributes and dtypes, and the type that holds the data."""
    assert type(actual) is type(wanted)
    if isinstance(wanted, dict):
        assert_identical(list(actual.items()), list(wanted.items()))
    elif isinstance(wanted, tuple | list):
        for one, other in zip(actual, wanted, strict=True):
            assert_identical(one, other)
    elif isinstance(wanted, xr.DataArray | xr.Dataset | xr.Variable):
        assert storage(actual) == storage(wanted)
        xr.testing.assert_identical(actual, wanted)
    elif isinstance(wanted, pd.DataFrame):
        assert actual.attrs == wanted.attrs
        pd.testing.assert_frame_equal(actual, wanted, check_exact=True)
    elif isinstance(wanted, pd.Series):
        assert actual.attrs == wanted.attrs
        pd.testing.assert_series_equal(actual, wanted, check_exact=True)
    else:
        np.testing.assert_array_equal(actual, wanted, strict=True)


def storage(value):
    variables = {**getattr(value, "coords", {}), **getattr(value, "data_vars", {None: value})}
    return {name: (type(v.data), v.dtype, v.chunks) for name, v in variables.items()}


def check(body, make):
    """With labels kept, the result and the arguments end up as without the decorator."""
    ours, plain = make(), make()
    assert_identical(to.fuse(body, labels="keep")(*ours), body(*plain))
    assert_identical(ours, plain)


XARRAY_CODE = {
    "broadcast by name": lambda a, w, ds: a * w + 1,
    "transposed": lambda a, w, ds: a - 2 * a.T,
    "misaligned": lambda a, w, ds: a[1:] * w[:-2] + w[::-1],
    "disjoint": lambda a, w, ds: a[:2] + w[3:],
    "xr.where": lambda a, w, ds: xr.where(a > 0, a, w),
    "where": lambda a, w, ds: a.where(w > 2).fillna(-1).clip(-2, 2),
    "ufuncs": lambda a, w, ds: np.sqrt(abs(a)) + np.maximum(a, w),
    "mean": lambda a, w, ds: a - a.mean("lon"),
    "mean of everything": lambda a, w, ds: a.mean(),
    "sums": lambda a, w, ds: (a.sum("lat"), a.sum("lat", skipna=False), a.max("lat"), a.count()),
    "weighted": lambda a, w, ds: a.weighted(w).mean("lat"),
    "selections": lambda a, w, ds: (a.sel(lat=20), a.isel(lon=[3, 0]), a[0, 0], a.diff("lon")),
    "shifted": lambda a, w, ds: a.shift(lon=1) + a.roll(lat=2),
    "groups": lambda a, w, ds: a.groupby("zone").sum(),
    "concatenated": lambda a, w, ds: xr.concat([a, a * 2], "time"),
    "coordinates": lambda a, w, ds: (a * a.lat).assign_coords(twice=w * 2),
    "names and attributes": lambda a, w, ds: (-a).rename(a.name * 2).assign_attrs(was=a.units),
    "astype": lambda a, w, ds: (a.astype("float32"), a.notnull(), w.astype("uint8") // 2),
    "values": lambda a, w, ds: (a.values * 2, float(a.max()), w.to_series()),
    "variable": lambda a, w, ds: a.variable * w.variable,
    "unchanged": lambda a, w, ds: (a, ds),
    "containers": lambda a, w, ds: {"scaled": [a * w], "size": a.sizes["lat"]},
    "variables of a dataset": lambda a, w, ds: ds.u * ds["v"] + ds["count"],
    "whole dataset": lambda a, w, ds: ds[["u", "v"]] * w - ds[["u", "v"]].mean("lon"),
    "assign": lambda a, w, ds: ds.assign(speed=np.sqrt(ds.u**2 + ds.v**2)),
    "new dataset": lambda a, w, ds: xr.Dataset({"a": a + 1, "w": w}),
}


@pytest.mark.parametrize("case", XARRAY_CODE)
def test_xarray_code_means_what_it_means_without_fuse(case):
    check(XARRAY_CODE[case], labelled)


@pytest.mark.parametrize("case", ["broadcast by name", "misaligned", "mean", "whole dataset"])
def test_larger_xarray_objects(case):
    check(XARRAY_CODE[case], lambda: labelled(400))


@pytest.mark.parametrize("case", ["broadcast by name", "xr.where", "mean", "whole dataset"])
def test_chunked_arrays_stay_lazy_beside_ones_in_memory(case):
    def chunked():
        field, weights, dataset = labelled()
        return field.chunk(lat=2), weights, dataset.chunk(lon=3)

    check(XARRAY_CODE[case], chunked)


def test_labelled_arguments_among_others_in_containers_and_by_keyword():
    def body(state, plain, *, weights):
        return state["fields"][0] * weights + plain, plain * 2

    field, weights, _ = labelled()
    args = {"fields": [field]}, np.arange(6.0)
    actual = to.fuse(body, labels="keep")(*args, weights=weights)
    assert_identical(actual, body(*args, weights=weights))
    assert args[0]["fields"][0] is field


def scale_in_place(a, w, ds):
    a *= w
    a += 1
    return a * 2


def assign_items(a, w, ds):
    a[0] = 7
    a.loc[{"lon": 15}] = w
    w.values[-1] = 0


def update_a_dataset(a, w, ds):
    ds["u"] += a
    ds.v[0] = 0


def add_and_remove_variables(a, w, ds):
    ds["sum"] = ds.u + ds.v
    del ds["count"]


def relabel(a, w, ds):
    a.attrs["units"] = "C"
    a.name = "cooled"
    a.coords["share"] = w / 2


@pytest.mark.parametrize(
    "body", [scale_in_place, assign_items, update_a_dataset, add_and_remove_variables, relabel]
)
def test_changes_in_place_reach_the_callers_objects(body):
    check(body, labelled)


def test_xarrays_own_errors_come_through():
    field, weights, _ = labelled()
    with pytest.raises(ValueError, match="align"):
        to.fuse(lambda a, w: xr.where(a > 0, a, w[1:]), labels="keep")(field, weights)
    assert_identical(field, labelled()[0])


@pytest.mark.parametrize(
    "body",
    [
        lambda a, w, ds: (a * w + 1) / (abs(a) + 2),
        lambda a, w, ds: xr.where(a > 0, a * w, -a),
        lambda a, w, ds: np.sqrt(ds.u**2 + ds.v**2),
    ],
    ids=["by name", "xr.where", "dataset"],
)
def test_xarray_arithmetic_takes_one_pass(body):
    arguments = labelled(400)
    listing = to.fuse(body, labels="keep").explain(*arguments)
    assert re.findall(r"^(pass \d+|stop):", listing, re.MULTILINE) == ["pass 1"], listing
    assert_identical(to.fuse(body, labels="keep", strict=True)(*arguments), body(*arguments))


def random_tables(seed, size):
    """Three objects that need no alignment, and one that does. All their sums are exact."""
    rng, index = np.random.default_rng(seed), np.arange(size * size) * 2

    def values(shape, dtype="float64"):
        numbers = rng.integers(-9, 9, shape).astype(dtype)
        return np.where(rng.random(shape) < 0.02, np.nan, numbers) if "f" in dtype else numbers

    dtypes = ["float64", *rng.choice(["float64", "float32", "int64"], 2)]
    if seed % 3 == 0:
        a, b, c = (pd.Series(values(index.size, d), index, name=d[0]) for d in dtypes)
    elif seed % 3 == 1:
        a, b, c = (pd.DataFrame(values((index.size, 2), d), index, ["u", "v"]) for d in dtypes)
    else:
        coords = {"p": index[:size], "q": index[:size] + 1}
        a, b, c = (xr.DataArray(values((size, size), d), coords, name=d[0]) for d in dtypes)
        b, c = b.T, c[0] if seed % 2 else c
    a.attrs["units"] = "K"
    return a, b, c, (a + 1)[::-1]


LABELLED_STEPS = [
    "{a} + {b}", "{a} - {b}", "{a} * 2", "3 - {a}", "{a} / 4", "-{a}", "abs({a})", "{a} % 5",
    "{a} * ({b} > 0)", "np.floor({a} / 2)", "np.maximum({a}, 1)", "{a}.clip(-3, 6)",
    "{a}.where({a} > -2)", "{a}.where({a} < 4, 1)", "{a}.fillna(2)", "{a} - {b}.max()",
    "{a} + {b}.sum() % 4", "{a} + np.isnan({b})", "{a}.astype('float64')", "{a}.copy()",
    "{a} + 0; {new} *= 2", "{a}; {new} += 1", "{a} * 1; {new}[:2] = 0",
]  # fmt: skip


@pytest.mark.parametrize("chunk", range(2))
def test_random_programs_give_the_librarys_own_result(chunk, laziness):
    size, ops = 260 if laziness == "default" else 4, 0
    for seed in range(chunk * 30, (chunk + 1) * 30):
        draw, names, lines = random.Random(seed), list("aabbcd"), ["def f(a, b, c, d):"]
        for new in ("v0", "v1", "v2", "v3", "v4", "v5"):
            a, b = draw.choice(names[-3:] * 2 + names), draw.choice(names)
            lines.append(f"{new} = " + draw.choice(LABELLED_STEPS).format(a=a, b=b, new=new))
            names.append(new)
        source = "\n ".join([*lines, f"return v5, {draw.choice(names)}, v4.sum()"])
        with noting(f"with seed {seed}:\n{source}"), counting() as counts:
            check(function_of(source), lambda seed=seed: random_tables(seed, size))
        ops += counts.ops
    assert ops > 60


def change_a_frame(frame, rate, x):
    frame["total"] = frame.price * frame.amount
    frame.loc["w", "price"] = 0
    rate *= 2


PANDAS_CODE = {
    "columns": lambda frame, rate, x: frame.price * frame.amount,
    "nullable integers": lambda frame, rate, x: (frame.amount + 1, frame.amount > 2),
    "alignment": lambda frame, rate, x: frame["price"] * rate,
    "skipped NaNs": lambda frame, rate, x: (rate - rate.mean(), rate.sum()),
    "ufuncs": lambda frame, rate, x: np.sqrt(frame[["price"]]),
    "groups": lambda frame, rate, x: frame.groupby("kind").price.sum(),
    "with an array": lambda frame, rate, x: (rate * x, (x + 1) * rate, np.maximum(x, rate)),
    "masked by an array": lambda frame, rate, x: frame[x > 1],
    "in place": change_a_frame,
}


@pytest.mark.parametrize("case", PANDAS_CODE)
def test_pandas_code_means_what_it_means_without_fuse(case):
    check(PANDAS_CODE[case], tables)


@pytest.mark.parametrize("case", ["columns", "in place"])
def test_explain_changes_no_labelled_argument(case):
    for body, make in [(PANDAS_CODE[case], tables), (scale_in_place, labelled)]:
        arguments = make()
        to.fuse(body, labels="keep").explain(*arguments)
        assert_identical(arguments, make())


def test_pandas_objects_and_chunked_arrays_pass_as_they_are():
    frame, series, _ = tables()
    for value in (frame, series, labelled()[0].chunk(2)):
        assert to.fuse(lambda given, value=value: given is value, labels="keep")(value)


def misaligned_pairs():
    field, series = labelled()[0], tables()[1]
    frame = pd.DataFrame(np.arange(6.0).reshape(3, 2), columns=["a", "b"])
    return [(field, field.T), (series, series[::-1]), (frame, frame[["b", "a"]])]


@pytest.mark.parametrize("pair", range(3), ids=["DataArray", "Series", "DataFrame"])
def test_only_dropped_labels_go_by_position(pair):
    x, y = misaligned_pairs()[pair]
    assert_identical(to.fuse(operator.sub)(x, y), x - y)
    result = to.fuse(operator.sub, labels="drop")(x, y)
    assert type(result) is np.ndarray
    assert_same(result, x.values - y.values)


def test_with_labels_dropped_nans_count_and_writes_still_arrive():
    def body(a):
        a += 1
        return a.mean()

    field = labelled()[0]
    assert np.isnan(to.fuse(body, labels="drop")(field))
    assert_same(field.data, labelled()[0].data + 1)


@pytest.mark.parametrize("size", [4, 90_000])
def test_with_labels_dropped_a_write_to_a_copy_is_an_error(size):
    @to.fuse(labels="drop")
    def double(table):
        table[..., ::2] *= 2

    frame = pd.DataFrame({"a": np.ones(size), "b": np.full(size, 2**53 + 1)}, np.arange(size))
    before = frame.copy(deep=True)
    for table in (frame, frame.index):
        with pytest.raises(ValueError, match="read-only"):
            double(table)
    assert_identical(frame, before)


@pytest.mark.parametrize("size", [6, 300])
def test_what_only_the_libraries_have(size):
    def body(field, frame):
        field.encoding["dtype"] = "int16"
        tree = xr.DataTree((field * 2).to_dataset())
        return tree, frame.columns, (frame * 2).columns, (frame["a"] + 1).max(), field - field.T

    def make():
        field = labelled(size)[0]
        return field, pd.DataFrame({"a": field.data.ravel()})

    field, frame = make()
    (tree, *others), (wanted_tree, *wanted) = to.fuse(body)(field, frame), body(*make())
    assert field.encoding == {"dtype": "int16"} and type(tree["heat"].data) is np.ndarray
    assert tree.identical(wanted_tree) and others[2] == np.nanmax(field.data) + 1
    assert_identical(others, wanted)


def test_pickles_keep_the_choice():
    x, y = misaligned_pairs()[1]
    for labels, wanted in [("keep", x - y), ("drop", x.values - y.values)]:
        restored = pickle.loads(pickle.dumps(to.fuse(operator.sub, labels=labels)))
        assert_identical(restored(x, y), wanted)


def test_neither_library_is_imported_for_callers_who_do_not_use_it():
    code = """
        import sys, warnings
        import numpy as np
        import tensorops as to

        warnings.simplefilter("error")
        for labels in (None, "keep", "drop"):
            fused = to.fuse(lambda x, options: x * 2, labels=labels)
            fused(np.ones(3), {"other": object()})
            fused.explain(np.ones(3), None)
        print(sorted({"xarray", "pandas"} & set(sys.modules)))
    """
    assert run_python(code) == "[]"
