"""Which bits fused NumPy code has: NumPy's, but for some functions of large arrays unless exact."""

import concurrent.futures
import os
import subprocess
import sys
import warnings

import dask.array as da
import numpy as np
import pytest
import scipy.special
from fusion_oracle import assert_alike, check, counting
from oracle import run_python
from programs import function_of

import tensorops as to
from tensorops._table import ELEMENTWISE

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UFUNCS = [getattr(np, row.ufunc) for row in ELEMENTWISE if row.ufunc]
UFUNCS += [getattr(scipy.special, row.special) for row in ELEMENTWISE if row.special]
UFUNCS += [scipy.special.log1p, np.fabs, np.radians, np.rint, np.float_power]
SPECIAL = [0.0, -0.0, 0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, 2, 1e30, 1e-30]


def sample(rng, dtype, size):
    def part():
        values = rng.normal(size=size) * 3
        odd = rng.random(size) < 0.3
        values[odd] = rng.choice(SPECIAL, odd.sum())
        return values

    values = part().astype(dtype)
    if values.dtype.kind == "c":
        values.imag = part()
    return values


def rounds_otherwise(rng):
    """An array on which tensorops's exponential is not NumPy's."""
    x = rng.normal(size=20_000).astype("f4")
    x = np.resize(x[to.exp(x) != np.exp(x)], 20_000)
    assert x.any()
    return x


@pytest.mark.once
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16", "i4"])
@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
@pytest.mark.parametrize(("size", "exact"), [(1, False), (1023, False), (50_000, True)])
def test_every_ufunc_has_numpys_bits(ufunc, dtype, size, exact, rng):
    def call(big, x, y):
        pending = big * 1
        operands = [(x, y), (pending[:size], y), (x, 0.5), (x, y[:1]), (x[::-1], y), (x[0], y[0])]
        return [ufunc(*pair[: ufunc.nin]) for pair in operands] + [ufunc(*[x, 3][: ufunc.nin]) * 2]

    arguments = sample(rng, dtype, 90_000), sample(rng, dtype, size), sample(rng, dtype, size)
    try:
        wanted = call(*arguments)
    except (TypeError, ValueError):
        return
    with counting() as counts:
        assert_alike(to.fuse(call, exact=exact)(*arguments), wanted)
    assert counts.ops


CALLS = [
    "x.max()", "x.min(0)", "np.nanmax(x, 1)", "np.clip(x, 0, 1)", "np.clip(x, -0.0, None)",
    "x.clip(y, 2)", "x.clip(y[0], 2)", "np.ptp(x, 0)", "np.median(x * 0, 0)", "x ** 3 + 1",
    "np.quantile(x * 0, 0.7)", "np.maximum.accumulate(x * 0)", "np.round(x, 3)", "np.round(x, -2)",
    "np.round(x * 1e30, 15)", "np.angle(x + 1j * y)", "np.isclose(x + 1j * y, y + 1j * x, 0.7)",
    "abs(x * (y + 2j) / (x + 1j))", "x.clip(0, 1) * 2",
    "x ** 3", "x ** 0.5", "x ** -1", "x ** y", "x ** y[:, :1]", "2 ** x", "x ** np.float64(2)",
    "np.power(x, 0.5)", "np.exp(x, where=y > 0, out=np.zeros_like(x))", "np.exp(x, dtype='f8')",
    "np.sin(x, out=y)", "np.exp(x[:, ::2], out=y[:, ::2])", "np.nan_to_num(x).sum() ** 0.3",
    "x.reshape(-1, 2, 3) @ y[:3, :3]", "np.einsum('ij,ij->i', x, y)", "np.cumsum(x, 0)",
]  # fmt: skip


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("shape", "exact"), [((30, 30), False), ((600, 600), True)])
def test_other_functions_have_numpys_bits(call, dtype, shape, exact, rng):
    function = function_of(f"def f(x, y):\n x, y = x * 1, y * 1\n return {call}")
    x, y = sample(rng, dtype, shape), sample(rng, dtype, shape)
    assert_alike(to.fuse(function, exact=exact)(x, y), function(x, y))


def test_exact_functions_still_share_one_pass(rng):
    fused = to.fuse(lambda x: np.clip(np.exp(x) ** 1.5 + np.maximum(x, 0), 0, 9), exact=True)
    listing = fused.explain(rng.random(50_000))
    assert listing.count("pass") == 1 and "stop" not in listing and "power(" in listing


@pytest.mark.parametrize("size", [1023, 1024, 3000, 20_000])
def test_only_the_size_decides_whose_bits_a_function_has(size, rng):
    def spellings(x, big):
        out, rounds = np.empty_like(x), []
        np.exp(x, out=out)
        for i in range(3000):
            if i % 1000 == 0:
                rounds.append(np.exp(x))
        return [np.exp(x), np.exp(x, dtype="f4"), np.exp((big * 1)[:size]), out, *rounds]

    big = rounds_otherwise(rng)
    x = big[:size]
    wanted = np.exp(x) if size < 1024 else to.exp(x)
    results = to.fuse(spellings)(x, big) + to.fuse(spellings, strict=True)(x, big)[:3]
    results += to.batch.map(np.exp, [big, big[:900], big[:2000], x, x, x])[3:]
    assert_alike(results, [wanted] * len(results))


def exponential(x):
    return np.exp(x * 1)


INNER = to.fuse(exponential)


def on_a_thread(function, x):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function, x).result()


def generated(x):
    yield np.exp(x)


@pytest.mark.parametrize(
    "function",
    [
        exponential,
        lambda x: INNER(x),
        lambda x: next(map(INNER, [x])),
        lambda x: next(generated(x)),
        lambda x: on_a_thread(exponential, x),
        lambda x: on_a_thread(INNER, x),
        lambda x: to.batch.map(exponential, [x] * 9)[-1],
        lambda x: next(map(INNER, [da.from_array(x, 5000)])).compute(),
    ],
)
def test_exact_holds_for_all_that_the_call_runs(function, rng):
    x = rounds_otherwise(rng)
    assert_alike(to.fuse(function, exact=True)(x), np.exp(x))
    assert_alike(to.fuse(function)(x), to.exp(x))


def test_an_exact_function_stays_exact_wherever_it_is_used(rng):
    x, fused = rounds_otherwise(rng), to.fuse(exponential, exact=True)
    results = [to.fuse(lambda x: fused(x))(x), to.fuse(fused, strict=True)(x)]
    results += [*to.batch.map(fused, [x] * 9), fused(da.from_array(x, 5000)).compute()]
    assert_alike(results, [np.exp(x)] * len(results))
    assert_alike(to.fuse(lambda x: to.exp(x * 1), exact=True)(x), to.exp(x))


SCRIPT = """
import numpy as np
x = np.linspace(0, 1, 100_000, dtype="f4")
print(np.exp(x * 3).tobytes() == eval("np.exp(x * 3)").tobytes())
"""


@pytest.mark.parametrize(
    ("options", "mode", "is_same"), [([], "", False), (["--exact"], "", True), ([], "exact", True)]
)
def test_a_whole_program_is_exact_on_request(options, mode, is_same, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output(
        [sys.executable, "-m", "tensorops", *options, "script.py"],
        cwd=tmp_path, env=os.environ | {"TENSOROPS_FUSE": mode}, text=True,
    )  # fmt: skip
    assert printed.strip() == str(is_same)


def test_a_bad_value_of_exact_is_an_error():
    with pytest.raises(TypeError, match="exact must be True or False, got 'no'"):
        to.fuse(exponential, exact="no")
    code = "try:\n import tensorops\nexcept ImportError as error:\n print(error)"
    printed = run_python(code, env=os.environ | {"TENSOROPS_FUSE": "exactly"})
    assert "'exactly', which is unknown; choose from auto, all, exact, off" in printed


@pytest.mark.parametrize("source", ["f2", "f4", "f8"])
@pytest.mark.parametrize("target", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_floats_out_of_range_become_the_integers_that_numpy_gives(source, target, rng):
    def cast(x, out):
        out[...] = x * 1
        filled = np.zeros(x.shape, target)
        filled[x != 0] = (x * 1)[x != 0]
        return (x * 1).astype(target), filled

    x = sample(rng, "f8", 50_000) * 10.0 ** rng.integers(0, 21, 50_000)
    check(cast, x.astype(source), np.empty(50_000, target))


def test_nan_does_not_become_a_valid_index(rng):
    def bins(x):
        i = np.floor(x).astype(int)
        return i[i >= 0]

    x = rng.random((300, 300)) + 1
    x[::3] = np.nan
    kept = check(bins, x)
    assert len(kept) == (60_000 if np.array([np.nan]).astype(int)[0] < 0 else 90_000)


EVENTS = ["np.log(x - 2)", "1 / (x - x)", "(x * 1e300) ** 2", "(x * np.nan).astype(int)"]
EVENTS += ["(x * 1e308).sum()", "np.nanmean(x * np.nan, 0)", "np.nanmax(x * np.nan)"]
EVENTS += ["np.nanmedian(x * np.nan, 0)", "(x * 2)[:0].mean()", "(x * 2).var(0, ddof=300)"]


@pytest.mark.parametrize("formula", EVENTS)
@pytest.mark.parametrize(
    "call", [lambda f, x: to.fuse(f)(x), lambda f, x: to.batch.map(f, [x] * 3)[2]]
)
def test_a_warning_that_the_filters_make_an_error_is_raised(formula, call, rng):
    body = f"try: {formula}\n except RuntimeWarning as error: return str(error)"
    function, x = function_of(f"def f(x):\n {body}"), rng.random((300, 300))
    with warnings.catch_warnings(action="error"):
        assert call(function, x) == function(x) is not None


def test_an_error_filter_costs_nothing_where_events_are_ignored(rng):
    with warnings.catch_warnings(action="error"):
        assert np.isnan(check(lambda x: np.log(x - 2), rng.random(50_000))).all()
        assert np.isnan(to.log(np.full(9, -1.0))).all()


@pytest.mark.parametrize("update", ["z **= 3", "np.arccos(z, out=z)", "np.maximum(z, 1, out=z)"])
def test_a_complex_update_that_has_no_kernel(update, rng):
    check(function_of(f"def f(z):\n {update}\n return z"), sample(rng, "c16", 50_000))


def test_scalars_keep_their_own_promotion(rng):
    result = check(lambda x, y: 1j * x.mean() * y, rng.random(50_000), np.ones(50_000, "f4"))
    assert result.dtype == np.complex64


@pytest.mark.parametrize("exponent", [2, 2.0, 0.5, -1, 1, 0, np.float64(2), np.array(0.5), True])
@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "f8"])
def test_simple_powers_are_the_installed_numpys(exponent, dtype):
    x = np.resize([-np.inf, -0.0, 0, 1, 4], 50_000).astype(dtype)
    check(lambda x: (x**exponent, np.power(x, exponent)), x, fuses=False, raises=None)


def test_the_median_of_huge_frames_is_numpys():
    check(lambda x: np.nanmedian(x * 1, 0), np.full((3, 300, 300), 3e38, "f4"))


@pytest.mark.parametrize("name", ["median", "nanmedian"])
def test_a_median_owns_its_data(name, rng):
    assert check(lambda x: getattr(np, name)(x * 1, 0), rng.random((300, 300))).flags.owndata


def test_a_count_has_the_installed_numpys_type(rng):
    check(lambda x: np.count_nonzero(x > 0.5), rng.random(50_000))


ODD_DTYPES = [">u2", ">f8", "q", "Q", np.dtype("f8", metadata={"unit": "m"})]
USES = [
    "a[image]", "np.take(a, image)", "a[a > 3]", "a + a", "-a", "a.copy()", "np.roll(a, 1)",
    "np.where(a > 3, a, a)", "np.concatenate([a] * 9)", "a.max()", "np.cumsum(a)", "image + a[0]",
    "(image + 1).astype(a.dtype)", "np.asarray(image + 1, a.dtype)", "np.ones_like(a)",
    "np.sum(image + 1, dtype=a.dtype.type)", "np.zeros_like(image, a.dtype)",
    "np.add(image, 1, dtype=a.dtype.type, casting='unsafe')", "np.arange(99_999, dtype=a.dtype)",
    "np.full(99_999, 2, a.dtype)", "np.empty(99_999, a.dtype)[:0]",
    "np.cumsum(image, dtype=a.dtype.type)",
]  # fmt: skip


@pytest.mark.parametrize("dtype", ODD_DTYPES, ids=str)
@pytest.mark.parametrize("use", USES)
def test_dtypes_are_numpys_in_full(dtype, use, rng):
    function = function_of(f"def f(a, image):\n result = {use}\n return result, result.dtype")
    a, image = np.arange(40_000).astype(dtype), rng.integers(0, 256, 99_999)

    def facts(result, seen):
        return [(kind.str, kind.char, kind.metadata) for kind in (result.dtype, seen)]

    ours = check(function, a, image, fuses=False)
    assert facts(*ours) == facts(*function(a, image))


@pytest.mark.parametrize(
    "call",
    [
        "x.std(correction=1)", "np.asarray(x, subok=True)", "np.astype(x, 'f4', 'C')",
        "np.einsum('ij,jk- >ik', x, x[:3, :3])", "np.einsum('. ..j,jk', x, x[:3, :3])",
        "np.count_nonzero(x, 0, True)", "np.argmax(x, 0, None, True)",
        "x.astype('f4', device='cpu')",
        "np.any(x, 0, None, False, True)", "np.ascontiguousarray(x, copy=True)",
        "np.asanyarray(x, subok=True)", "np.hstack([x, x], axis=1)", "np.sum(x, correction=1)",
        "x.mul_(2)", "x.astype('u1', saturate=True)", "x.round(ties='away')",
    ],
)  # fmt: skip
def test_a_call_that_numpy_rejects_is_rejected(call, rng):
    check(
        function_of(f"def f(x):\n x = x * 1\n return {call}"), rng.random((90_000, 3)), raises=True
    )


def test_a_result_has_the_order_of_the_temporary_that_numpy_reuses(rng):
    def mixed(x):
        kept = x.T * 2
        return x.T * 2 + x, x + np.abs(x.T), x - x.T * 2, kept + x, (x.T * 2 + x).sum()

    check(mixed, rng.random((300, 300)))


def test_dask_arrays_keep_their_meaning():
    def doubled(x):
        return np.sqrt(x * 2 + 1) / 3

    assert type(to.fuse(lambda x: np.asarray(x) * 2)(da.ones(9))) is np.ndarray
    masked = da.arange(8.0, chunks=4).map_blocks(np.ma.masked_less, 2, meta=np.empty(0))
    result = to.fuse(doubled)(masked)
    assert result.name.startswith("tensorops")
    assert result.compute().tolist() == doubled(masked).compute().tolist()
    assert result.compute().tolist()[:2] == [None, None]
