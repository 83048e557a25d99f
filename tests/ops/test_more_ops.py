"""More of NumPy's ops, the special functions, decimals, and quick forms of pow, // and %."""

import functools
import itertools
import operator

import dask.array as da
import mpmath
import numpy as np
import pytest
import scipy.special
from oracle import DTYPES, assert_same, random_values, special_values

import tensorops as to
from tensorops import graph

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [dtype for dtype in DTYPES if np.dtype(dtype).kind in "iu"]
inf, nan, pi = np.inf, np.nan, np.pi

DEFINITIONS = {
    "exp2": lambda x: 2**x,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "deg2rad": lambda x: x * mpmath.pi / 180,
    "rad2deg": lambda x: x * 180 / mpmath.pi,
    "erfc": mpmath.erfc,
    "logit": lambda x: mpmath.log(x / (1 - x)) if 0 <= x < 1 else inf if x == 1 else nan,
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "silu": lambda x: x / (1 + mpmath.exp(-x)),
    "gelu": lambda x: x * mpmath.ncdf(x),
}
BINARY = ["fmax", "fmin", "fmod", "heaviside", "isclose"]
NAMES = [*DEFINITIONS, *BINARY]

# Each row is the operands and then the result.
SPECIAL_CASES = {
    "exp2": [(0, 1), (-0.0, 1), (-inf, 0), (inf, inf), (2000, inf), (-2000, 0), (nan, nan)],
    "cbrt": [(0, 0), (-0.0, -0.0), (inf, inf), (-inf, -inf), (nan, nan)],
    "deg2rad": [(0, 0), (-0.0, -0.0), (inf, inf), (-inf, -inf), (nan, nan)],
    "rad2deg": [(0, 0), (-0.0, -0.0), (inf, inf), (-inf, -inf), (nan, nan)],
    "erfc": [(0, 1), (-inf, 2), (inf, 0), (30, 0), (nan, nan)],
    "logit": [(0, -inf), (0.5, 0), (1, inf), (-0.5, nan), (1.5, nan), (inf, nan), (nan, nan)],
    "softplus": [(-inf, 0), (inf, inf), (-2000, 0), (nan, nan)],
    "silu": [(0, 0), (-0.0, -0.0), (-inf, -0.0), (inf, inf), (-2000, -0.0), (nan, nan)],
    "gelu": [(0, 0), (-0.0, -0.0), (-inf, -0.0), (inf, inf), (-2000, -0.0), (nan, nan)],
    "fmax": [(1, 2, 2), (nan, -1, -1), (-inf, nan, -inf), (nan, nan, nan)],
    "fmin": [(1, 2, 1), (nan, -1, -1), (inf, nan, inf), (nan, nan, nan)],
    "fmod": [(7, -3, 1), (-7, 3, -1), (-6, 3, -0.0), (2, inf, 2), (inf, 2, nan), (1, 0, nan)],
    "heaviside": [(-2, 9, 0), (0, 9, 9), (-0.0, 0.5, 0.5), (2, nan, 1), (nan, 9, nan)],
}
KNOWN_VALUES = {
    "exp2": [(10, 1024), (-3, 0.125), (0.5, 1.4142135623730951)],
    "cbrt": [(27, 3), (-8, -2), (2, 1.2599210498948732)],
    "deg2rad": [(180, pi), (-90, -pi / 2)],
    "rad2deg": [(1, 57.29577951308232), (-2, -114.59155902616465)],
    "erfc": [(1, 0.15729920705028513), (-1, 1.8427007929497148), (5, 1.537459794428035e-12)],
    "logit": [(0.75, 1.0986122886681098), (0.25, -1.0986122886681098)],
    "softplus": [(0, 0.6931471805599453), (1, 1.3132616875182228), (2000, 2000)],
    "silu": [(1, 0.7310585786300049), (-1, -0.2689414213699951), (2000, 2000)],
    "gelu": [(1, 0.8413447460685429), (-1, -0.15865525393145705), (2000, 2000)],
}


def quietly(function, *operands, **keywords):
    with np.errstate(all="ignore"):
        return function(*operands, **keywords)


def operands_of(name, rng, dtype="float32"):
    x, y = random_values(rng, dtype, (2, 6, 50))
    y[0] = x[0]
    return (x, y) if name in BINARY else (x / 20 if name == "logit" else x,)


def pairs(rng, dtype, other=None):
    """Every pair of special values, and some ordinary ones."""
    x, y = (
        np.concatenate([special_values(kind), random_values(rng, kind, 30)])
        for kind in (dtype, other or dtype)
    )
    return np.repeat(x, y.size), np.tile(y, x.size)


def any_bits(rng, dtype, size):
    """Values from the whole range of the dtype."""
    x = rng.integers(0, 256, size * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    return np.concatenate([special_values(dtype), x[np.isfinite(x)]])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", SPECIAL_CASES)
def test_values_written_out(name, dtype):
    for table, ulps in [(SPECIAL_CASES, 0), (KNOWN_VALUES, 3)]:
        if name in table:
            *operands, wanted = np.array(table[name], dtype).T.copy()
            assert_same(getattr(to, name)(*operands), wanted, ulps)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", DEFINITIONS)
def test_against_the_definition_in_the_middle_and_in_both_tails(name, dtype, rng):
    sizes = np.array([1e-30, 1e-7, 0.001, 0.4999, 0.5001, 0.999, 5, 9, 12, 26, 36, 80, 700])
    x = np.concatenate([sizes, -sizes, rng.random(20), rng.normal(0, 3, 20)]).astype(dtype)
    x = x[x != 0]
    with mpmath.workprec(200):
        wanted = np.array([float(DEFINITIONS[name](mpmath.mpf(value))) for value in x.tolist()])
    assert_same(getattr(to, name)(x), quietly(wanted.astype, dtype), ulps=3)


@pytest.mark.parametrize("name", ["cbrt", "deg2rad", "softplus", "silu", "gelu"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_largest_number_does_not_overflow_on_the_way(name, dtype):
    x = np.array([np.finfo(dtype).max])
    wanted = getattr(np, name, np.positive)(x.astype("float64")).astype(dtype)
    result = getattr(to, name)(x)
    assert np.isfinite(result).all()
    assert_same(result, wanted, ulps=3)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_integers_promote_as_in_exp(name, dtype):
    x = np.array([0, 1, 2, 7], dtype)
    assert_same(getattr(to, name)(x), getattr(to, name)(x.astype(np.exp(x).dtype)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # integer fmod by zero
@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize(
    "dtypes",
    [*zip(DTYPES, DTYPES, strict=True), ("int8", "uint8"), ("int32", "float32"), FLOATS[:2]],
    ids="-".join,
)
def test_exact_ops_give_numpys_values(name, dtypes, rng):
    x, y = pairs(rng, *dtypes)
    for operands in [(x, y), (x, 3), (2.5, y)]:
        actual, wanted = getattr(to, name)(*operands), getattr(np, name)(*operands)
        if name in ("fmax", "fmin") and wanted.dtype.kind == "f":
            actual, wanted = actual + 0, wanted + 0  # NumPy has no rule for which zero wins
        assert_same(actual, wanted)


def test_isclose_written_out():
    x = np.array([1, 1, 1e-9, 1e-7, inf, inf, 1e308, nan, nan])
    y = np.array([1 + 9e-6, 1 + 2e-5, 0, 0, inf, -inf, inf, nan, 1])
    assert to.isclose(x, y).tolist() == [1, 0, 1, 0, 1, 0, 0, 0, 0]
    assert to.isclose(x, y, equal_nan=True).tolist() == [1, 0, 1, 0, 1, 0, 0, 1, 0]
    assert to.isclose(x, y, rtol=0, atol=1e-3).tolist() == [1, 1, 1, 1, 1, 0, 0, 0, 0]
    # The tolerance is relative to the second operand, and includes its bound.
    assert to.isclose([1.0, 2.0], [2.0, 1.0], rtol=0.5, atol=0).tolist() == [True, False]
    assert to.isclose(np.uint8([1, 255]), np.uint8([2, 0]), atol=1).tolist() == [True, False]
    with pytest.raises(TypeError):
        to.isclose(x, y, 0.1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_numpys_isclose_takes_its_tolerances_by_position_too(dtype, rng):
    x, y = pairs(rng, dtype)
    for arguments in [(), (0.25,), (0, 0.5), (0.125, 1, True)]:
        wanted = quietly(np.isclose, x, y, *arguments)
        assert_same(to.fuse(np.isclose, strict=True)(x, y, *arguments), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_methods_in_place_forms_out_and_dtype(name, rng):
    x, *others = operands_of(name, rng)
    function = getattr(to, name)
    wanted, tensor = function(x, *others), to.Tensor(x.copy())
    result = getattr(tensor, name)(*others)
    assert (type(wanted), type(result)) == (np.ndarray, to.Tensor)
    assert_same(result, wanted)
    assert getattr(tensor, name + "_")(*others) is tensor
    assert_same(tensor, wanted.astype("float32"))
    out = np.zeros(x.shape)
    assert function(x, *others, out=out) is out
    assert_same(out, wanted.astype("float64"))
    if name != "isclose":
        assert_same(function(x, *others, dtype="float64"), function(x.astype("float64"), *others))


SPELLINGS = {f"to.{name}": (name, lambda *xs, name=name: getattr(to, name)(*xs)) for name in NAMES}
SPELLINGS |= {f"np.{name}": (name, getattr(np, name)) for name in NAMES if hasattr(np, name)}
SPELLINGS |= {"np.radians": ("deg2rad", np.radians), "np.degrees": ("rad2deg", np.degrees)}
SPELLINGS |= {
    f"scipy.{name}": (name, getattr(scipy.special, name))
    for name in ("erfc", "logit", "exp2", "cbrt")
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_numpys_and_scipys_names_run_the_op(spelling, dtype, rng):
    name, function = SPELLINGS[spelling]
    operands = operands_of(name, rng, dtype)
    wanted = getattr(to, name)(*operands)
    result = function(*map(to.Tensor, operands))
    assert type(result) is to.Tensor
    assert_same(result, wanted)
    assert_same(to.fuse(function, strict=True)(*map(to.Tensor, operands)), wanted)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((name, {}) for name in NAMES),
        ("isclose", {"rtol": 0.5, "atol": 1, "equal_nan": True}),
        ("round", {"decimals": 1}),
        ("round", {"decimals": 1, "ties": "away"}),
    ],
    ids=str,
)
def test_on_dask_arrays_and_in_graphs(name, keywords, rng):
    x, *others = operands_of(name, rng)
    function = functools.partial(getattr(to, name), **keywords)
    wanted = function(x, *others)
    for spelling in (function, to.fuse(lambda *operands: function(*operands))):
        lazy = spelling(da.from_array(x, (4, 30)), *others)
        assert (type(lazy), lazy.dtype) == (da.Array, wanted.dtype)
        assert_same(lazy.compute(scheduler="synchronous"), wanted)
    scope = graph.Scope()
    placeholder = scope.placeholder("float32")
    output = function(placeholder, *others)
    assert (output.operation.type, output.dtype) == (name, wanted.dtype)
    assert_same(scope.run(output, {placeholder: x}), wanted)


@pytest.mark.parametrize("dtype", ["float32", "float64", *INTEGERS])
@pytest.mark.parametrize("decimals", [-3, -2, -1, 0, 1, 2, 5])
def test_round_with_decimals_is_numpys(decimals, dtype, rng):
    if dtype in INTEGERS:
        limit = min(np.iinfo(dtype).max * 9 // 10, 10**6)
        x = rng.integers(0 if dtype.startswith("u") else -limit, limit, 500).astype(dtype)
    else:
        halves = (np.arange(-50, 50) + 0.5) / 10.0**decimals
        x = np.concatenate([rng.normal(0, 900, 400), halves, [-0.0, inf, -inf, nan]]).astype(dtype)
    wanted = np.round(x, decimals)
    assert_same(to.round(x, decimals), wanted)
    for function in (to.round, np.round, np.around, lambda t, decimals: t.round(decimals)):
        assert_same(function(to.Tensor(x), decimals), wanted)
        assert_same(to.fuse(function, strict=True)(x, decimals=decimals), wanted)
    assert_same(to.Tensor(x).round_(decimals), wanted)
    assert_same(x, wanted)


@pytest.mark.parametrize(
    ("dtypes", "x", "decimals", "even", "away"),
    [
        (FLOATS, [0.25, 0.75, -1.25], 1, [0.2, 0.8, -1.2], [0.3, 0.8, -1.3]),
        (FLOATS, [0.125, -0.625, -0.001], 2, [0.12, -0.62, -0.0], [0.13, -0.63, -0.0]),
        ([*FLOATS, "int8", "int64"], [5, 15, 25, -25], -1, [0, 20, 20, -20], [10, 20, 30, -30]),
        (["uint8", "uint64"], [49, 50, 150, 249], -2, [0, 0, 200, 200], [0, 100, 200, 200]),
        (["int64", "uint64"], [2**63 - 1], 3, [2**63 - 1], [2**63 - 1]),
    ],
)
def test_round_breaks_ties_either_way(dtypes, x, decimals, even, away):
    for dtype in dtypes:
        assert_same(to.round(np.array(x, dtype), decimals), np.array(even, dtype))
        assert_same(to.round(np.array(x, dtype), decimals, ties="away"), np.array(away, dtype))


@pytest.mark.parametrize("ties", ["even", "away"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_round_does_not_overflow_on_the_way(dtype, ties):
    largest = np.finfo(dtype).max
    x = np.array([largest, -largest / 2, 1024, 0, -0.0, inf, nan], dtype)
    for decimals in (2, 5, 40, 308, 400):
        result = to.round(x, decimals, ties=ties)
        assert_same(result, x, ulps=1)
        assert np.isfinite(result[:5]).all()
    x = np.array([1024, -1.5, 0], dtype)
    for decimals in (-5, -40, -400):
        assert_same(to.round(x, decimals, ties=ties), np.array([0, -0.0, 0], dtype))


def test_round_takes_ndarrays_out_and_only_whole_decimals():
    x, out = np.array([1.26, -3.14]), np.zeros(2)
    assert to.Tensor(x).round(1, out) is out
    assert out.tolist() == [1.3, -3.1]
    with pytest.raises(TypeError):
        to.round(x, 1.5)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "exponent", [0, 1, 2, 3, 4, 5, 7, 16, -1, -2, -3, 3.0, 0.5, -0.5, 1.5, 0.25, 1 / 3, 2.4, inf]
)
def test_scalar_exponents_give_the_bits_of_array_exponents(exponent, dtype, rng):
    x = np.concatenate([any_bits(rng, dtype, 1000), rng.normal(0, 4, 3000).astype(dtype)])
    exponents = np.full_like(x, exponent)
    wanted = to.pow(x, exponents)
    close = quietly(lambda: np.power(x.astype("float64"), exponents.astype("float64")))
    assert_same(wanted, quietly(close.astype, dtype), ulps=2)
    for scalar in (exponent, exponents[0], exponents[:1]):
        assert_same(to.pow(x, scalar), wanted)
        assert_same(to.Tensor(x) ** scalar, wanted)
        assert_same(to.fuse(to.pow, strict=True)(x, scalar), wanted)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["remainder", "floor_divide", "fmod"])
def test_float_remainders_and_quotients_are_numpys(name, dtype, rng):
    wide = any_bits(rng, dtype, 3000)
    divisors = rng.uniform(0.01, 9, 1000).astype(dtype)
    multiples = divisors * rng.integers(-1000, 1000, 1000).astype(dtype)
    cases = [pairs(rng, dtype), (wide, rng.permutation(wide))]
    cases += [(np.nextafter(multiples, side), divisors) for side in (-inf, multiples, inf)]
    cases += itertools.product([wide, multiples], [1, -1, 0.1, 2 * pi, 360, -0.0, inf])
    for x, y in cases:
        wanted = quietly(getattr(np, name), x, y)
        assert_same(getattr(to, name)(x, y), wanted)
        assert_same(to.fuse(getattr(np, name), strict=True)(x, y), wanted)


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning")  # the lowest integer by -1
@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("function", [operator.floordiv, operator.mod, np.fmod])
def test_integer_division_by_scalars(function, dtype, rng):
    values = any_bits(rng, dtype, 300)
    for divisor in [value for value in values[:40] if value]:
        multiples = quietly(operator.floordiv, values, divisor) * divisor
        x = np.concatenate([values, multiples - 1, multiples, multiples + 1])
        wanted = quietly(function, x, divisor)
        assert_same(function(to.Tensor(x), int(divisor)), wanted)
        assert_same(to.fuse(function, strict=True)(x, divisor), wanted)
    with pytest.warns(RuntimeWarning):
        assert_same(function(to.Tensor(values), 0), np.zeros_like(values))
    with pytest.raises(OverflowError):
        function(to.Tensor(values), np.iinfo(dtype).max + 1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap_around(dtype, rng):
    x, info = any_bits(rng, dtype, 200), np.iinfo(dtype)

    def power(base, exponent):
        return (pow(base, exponent, 2**info.bits) - info.min) % 2**info.bits + info.min

    for exponent in (0, 1, 2, 3, 5, 8, 63, 64, 127, info.max):
        wanted = np.array([power(base, exponent) for base in x.tolist()], dtype)
        assert_same(to.pow(x, exponent), wanted)
        assert_same(to.fuse(operator.pow, strict=True)(x, exponent), wanted)
    exponents = rng.permutation(x) & info.max
    wanted = np.array(list(map(power, x.tolist(), exponents.tolist())), dtype)
    assert_same(to.pow(x, exponents), wanted)


@pytest.mark.parametrize("exponent", [-1, np.r_[np.full(4999, 2), -1]], ids=["scalar", "array"])
def test_a_negative_integer_exponent_is_refused_before_anything_is_written(exponent):
    x = np.full(5000, 3)
    with pytest.raises(ValueError):
        to.Tensor(x).pow_(exponent)
    assert (x == 3).all()
