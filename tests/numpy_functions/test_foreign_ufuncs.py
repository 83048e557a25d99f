"""Other libraries' ufuncs as steps of a pass, against the same calls without fuse."""

import importlib.util
import re
import subprocess
import sys
import sysconfig
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.special as sp
from oracle import DTYPES, assert_same, peak_growth, random_values

import tensorops as to

SHAPE = (130, 131)


@pytest.mark.parametrize("dtype", [*DTYPES, "complex128"])
@pytest.mark.parametrize("ufunc", [sp.gamma, sp.beta, np.gcd, np.float_power, np.ldexp, np.spacing])
def test_every_dtype(ufunc, dtype, rng):
    def call(x):
        return ufunc(*[x, 3][: ufunc.nin])

    x = random_values(rng, dtype, SHAPE)
    with np.errstate(all="ignore"):
        try:
            wanted = call(x)
        except TypeError:
            with pytest.raises(TypeError):
                to.fuse(call)(x)
        else:
            assert_same(to.fuse(call)(x), wanted)
            assert_same(call(to.Tensor(x)), wanted)


FORMULAS = [
    lambda x: sp.gammaln(x + 1) * 2 - sp.digamma(x + 1),
    lambda x: sp.j0(x.T) + 1,
    lambda x: sp.beta(x[1:, ::-2], x[:1, ::-2] + 1),
    lambda x: sp.betainc(x[:, :1] + 1, x[0], x),
    lambda x: sp.hyp2f1(1, 0.5, np.float64(2), x / 2),
    lambda x: sp.beta(x, 2) - sp.beta(x, 3),
    lambda x: sp.beta(x.max(1, keepdims=True), x) * sp.gamma(x.max(1, keepdims=True)),
    lambda x: sp.beta(x, x.max()),
    lambda x: sp.gamma(x.astype("float32"), dtype="float64").max(0),
    lambda x: sp.erf(x + 1j),
    lambda x: sp.gamma(x, out=x),
    lambda x: np.lcm((x * 50).astype("int16"), 12),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas_need_no_numpy(formula, rng, thread_count):
    x = rng.random(SHAPE)
    assert_same(to.fuse(strict=True)(formula)(x.copy()), formula(x.copy()))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: sp.sici(x)[1],
        lambda x: sp.hyp2f1(x, x, x + 1, x / 2),
        lambda x: np.float_power(x, 3, where=x > 0.5, out=x * 0),
        lambda x: sp.gamma(x[:0]),
        lambda x: sp.gamma(x[0, 0]),
        lambda x: np.frompyfunc(abs, 1, 1)(x).astype(float),
        lambda x: sp.gamma(x.astype(">f8")),
    ],
)
def test_other_calls(formula, rng):
    x = rng.random(SHAPE)
    assert_same(to.fuse(formula)(x), formula(x))


def test_a_step_takes_no_memory(rng):
    x = rng.random(500_000)
    assert peak_growth(to.fuse(lambda x: (sp.gammaln(x + 1) * x).sum()), x) < x.nbytes / 8


def test_scipys_error_state_is_that_of_the_call(thread_count):
    def watched(x):
        with sp.errstate(singular="raise"):
            y = sp.gammaln(x)
        return y

    def watched_later(x):
        y = sp.gammaln(x)
        with sp.errstate(singular="raise"):
            return y.max(), sp.geterr()["singular"]

    x = np.arange(50_000.0)[::-1]
    with pytest.raises(sp.SpecialFunctionError):
        to.fuse(watched)(x)
    assert to.fuse(watched_later)(x) == (np.inf, "raise")


@pytest.mark.parametrize("place", [0, -1])
def test_what_a_loop_warns_of_or_raises_on_any_thread(place, thread_count):
    def truncating(n):
        return sp.expn(n, 0.5) + 1

    n = np.full(50_000, 3.0)
    n[place] = 3.5
    with warnings.catch_warnings(record=True) as plain:
        warnings.simplefilter("always")
        truncating(n)
    category = plain[0].category
    with pytest.warns(category):
        to.fuse(truncating)(n)
    with warnings.catch_warnings(action="error"), pytest.raises(category):
        to.fuse(truncating)(n)


def test_numpys_errstate_is_obeyed():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        to.fuse(lambda x: np.float_power(x, 400))(np.full(50_000, 10.0))


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """The kernel that the docs show."""
    page = (Path(__file__).parents[2] / "docs/ops.md").read_text()
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "mine.pyx").write_text(re.search(r"```cython\n(.*?)```", page, re.DOTALL)[1])
    pytest.importorskip("Cython")
    if sys.platform != "linux":
        pytest.skip("the compiler's options are Linux's")
    includes = [f"-I{path}" for path in (sysconfig.get_path("include"), np.get_include())]
    for command in (
        [sys.executable, "-m", "cython", "-3", "mine.pyx"],
        ["cc", "-shared", "-fPIC", *includes, "mine.c", "-o", "mine.so"],
    ):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    spec = importlib.util.spec_from_file_location("mine", folder / "mine.so")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.slow
def test_a_users_cython_kernel(mine, thread_count):
    def steps(n):
        return mine.collatz(n + 1) * 2

    n = np.arange(50_000)
    assert steps(n)[26] == 2 * 111
    assert_same(to.fuse(strict=True)(steps)(n), steps(n))


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, -1])
def test_its_error_comes_before_a_write(mine, place, thread_count):
    def update(n):
        n[...] = mine.collatz(n)

    n = np.arange(1, 50_000)
    n[place] = 0
    before = n.copy()
    with pytest.raises(ValueError, match=r"^n must be positive$"):
        to.fuse(update)(n)
    assert_same(n, before)


@pytest.mark.slow
def test_it_sees_only_the_elements_that_it_was_given(mine):
    def formula(n):
        inner = mine.collatz(n[:, 1:]) + n[:, 1:]
        positive = n > 0
        n[positive] = mine.collatz(n[positive])
        return inner + n[:, 1:]

    n = np.tile(np.arange(40), (2000, 1))
    assert_same(to.fuse(formula)(n.copy()), formula(n.copy()))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "parallel"])
def test_numba(target, thread_count):
    numba = pytest.importorskip("numba")

    @numba.vectorize(["f8(f8, f8)"], target=target)
    def rise(x, y):
        if x < 0:
            raise ValueError("negative")
        return x * x + y

    def formula(x):
        return rise(x + 1, 2.0) - x

    x = np.arange(50_000.0)
    assert_same(to.fuse(strict=target == "cpu")(formula)(x), formula(x))
    if target == "cpu":
        with pytest.raises(ValueError, match="negative"):
            to.fuse(formula)(49_990 - x)


@pytest.mark.slow
def test_numba_compiles_on_demand_and_keeps_python_on_the_callers_thread(always_threaded):
    numba = pytest.importorskip("numba")
    lazy, threads = numba.vectorize(lambda x: x + 1), set()

    def note():
        threads.add(threading.get_ident())

    @numba.vectorize(["f8(f8)"], forceobj=True)
    def in_python(x):
        note()
        return x

    fused, x = to.fuse(lambda x: in_python(lazy(x * 2))), np.arange(20_000)
    for data in (x, x, x / 2):
        assert_same(fused(data), data * 2.0 + 1)
    assert threads == {threading.get_ident()}
