"""Every op, dtype pair and form against NumPy."""

import itertools
import operator

import numpy as np
import pytest
from oracle import (
    BINARY,
    DTYPES,
    FLOATS,
    INTEGERS,
    ROWS,
    UNARY,
    assert_matches,
    assert_same,
    cast,
    expected,
    random_values,
    special_values,
)

import tensorops as to

pytestmark = pytest.mark.filterwarnings("ignore:integer divide by zero")
REFUSALS = (TypeError, ValueError, OverflowError)


def check(name, *operands, **keywords):
    """NumPy's result or its class of error. Return the result, if there is one."""
    try:
        wanted = expected(name, *operands, **keywords)
    except REFUSALS as error:
        with pytest.raises(next(kind for kind in REFUSALS if isinstance(error, kind)), match=name):
            getattr(to, name)(*operands, **keywords)
        return None
    actual = getattr(to, name)(*operands, **keywords)
    assert type(actual) is (np.ndarray if wanted.ndim else wanted.dtype.type)
    assert_matches(name, actual, wanted)
    return actual


def check_forms(name, x, *others):
    result = check(name, x, *others)
    if result is None:
        return
    method = getattr(to.Tensor(x), name)
    if name not in ("real", "imag"):  # attributes, as on an ndarray
        method = method(*others)
    assert type(method) is to.Tensor
    assert_same(method, x.conj() if name == "conj" else result)  # which keeps bools
    out = np.empty_like(result)
    assert getattr(to, name)(x, *others, out=out) is out
    assert_same(out, result)
    t = to.Tensor(x, copy=True)
    if np.can_cast(result.dtype, x.dtype, "same_kind"):
        assert getattr(t, name + "_")(*others) is t
        assert_same(t, cast(result, x.dtype))
    else:
        with pytest.raises(TypeError, match="same_kind"):
            getattr(t, name + "_")(*others)
        assert_same(t, x)


def every_pair(left, right):
    return [grid.ravel() for grid in np.meshgrid(special_values(left), special_values(right))]


@pytest.mark.parametrize("name", UNARY)
def test_unary_special_values(name):
    for dtype in DTYPES:
        check_forms(name, np.tile(special_values(dtype), 5))


@pytest.mark.parametrize("name", BINARY)
def test_binary_special_values(name):
    for left, right in itertools.product(DTYPES, DTYPES):
        x, y = every_pair(left, right)
        check_forms(name, x, y)
        if name == "pow":
            check_forms(name, x[y >= 0], y[y >= 0])


@pytest.mark.parametrize("name", BINARY)
def test_scalar_operands(name):
    scalars = [
        0,
        1,
        2,
        -1,
        3,
        200,
        -200,
        2**40,
        0.0,
        -0.0,
        0.5,
        2.0,
        -1.0,
        0.1,
        1e10,
        np.inf,
        np.nan,
    ]
    scalars += [True, np.float32(0.1), np.float64(0.1), np.int8(3), np.uint64(2), np.array(2.5)]
    for dtype, scalar in itertools.product(DTYPES, scalars):
        x = special_values(dtype)
        check(name, x, scalar)
        check(name, scalar, x)


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_scalars_alone(name):
    for operands in itertools.product(
        [3, 0.5, True, np.float32(2)], repeat=len(ROWS[name].operands)
    ):
        check(name, *operands)


@pytest.mark.parametrize("name", [name for name in UNARY + BINARY if name != "round"])
def test_dtype_argument(name, rng):
    for source, wanted in itertools.product(["bool", "uint8", "int32", "float64"], DTYPES):
        operands = [abs(random_values(rng, source, 9)) for _ in ROWS[name].operands]
        if ROWS[name].predicate and wanted != "bool":
            with pytest.raises(TypeError):
                getattr(to, name)(*operands, dtype=wanted)
        else:
            check(name, *operands, dtype=wanted)


@pytest.mark.parametrize("name", ROWS)
def test_sizes_around_vectors_and_blocks(name, rng):
    check_sizes(name, rng, [1, 4, 8, 16, 32, 64, 512, 1024, 2048, 3072])


@pytest.mark.parametrize("name", ROWS)
def test_sizes_around_tasks(name, rng, always_threaded):
    check_sizes(name, rng, [3072, 8192, 12288, 65536], thread_counts=[1, 2, 3, 4])


def check_sizes(name, rng, edges, thread_counts=(1,)):
    """The oracle is slow, so the operands repeat, with a period that no block divides."""
    cases = []
    for dtype in ("uint8", "int64", "float32", "float64"):
        period = [abs(random_values(rng, dtype, 3079)) for _ in ROWS[name].operands]
        result = check(name, *period)
        for size in [] if result is None else [edge + k for edge in edges for k in (-1, 0, 1)]:
            cases.append([np.resize(x, size) for x in (result, *period)])
    for count, (wanted, *operands) in itertools.product(thread_counts, cases):
        with to.threads(count):
            actual = getattr(to, name)(*operands)
        if (actual.dtype, actual.tobytes()) != (wanted.dtype, wanted.tobytes()):
            assert_same(actual, wanted)  # which is slower, and excuses NaN payloads


@pytest.mark.parametrize("name", UNARY + BINARY)
@pytest.mark.parametrize("dtype", FLOATS)
def test_position_and_neighbours_never_change_a_bit(name, dtype, rng):
    if ROWS[name].types == "integer":
        dtype = dtype.replace("float", "int")
    function = getattr(to, name)
    operands = [abs(random_values(rng, dtype, 200)) for _ in ROWS[name].operands]
    whole = function(*operands)
    for size in range(1, 201):
        repeated = [np.full(size, x[size - 1]) for x in operands]
        assert_same(function(*repeated), np.full(size, whole[size - 1]))
    assert_same(function(*(np.repeat(x, 3)[::3] for x in operands)), whole)
    assert_same(function(*(x[::-1] for x in operands)), whole[::-1])
    # A rare input sends its neighbours down another path.
    mixed = [np.concatenate([x, special_values(dtype)]) for x in operands]
    assert_same(function(*mixed)[:200], whole)


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row.operator])
def test_operators(name, rng):
    row = ROWS[name]
    dtype = "int32" if row.types == "integer" else "float32"
    operands = [abs(random_values(rng, dtype, 20)) + 1 for _ in row.operands]
    function, wanted = getattr(operator, f"__{row.operator}__"), expected(name, *operands)
    for kinds in itertools.product([to.Tensor, np.asarray], repeat=len(operands)):
        if to.Tensor in kinds:
            result = function(*(kind(x) for kind, x in zip(kinds, operands, strict=True)))
            assert type(result) is to.Tensor
            assert_matches(name, result, wanted)
    if len(operands) == 2:
        assert_matches(name, function(2, to.Tensor(operands[1])), expected(name, 2, operands[1]))
        if not row.predicate:
            t = to.Tensor(operands[0])
            assert getattr(operator, f"__i{row.operator}__")(t, operands[1]) is t
            assert_matches(name, operands[0], wanted)


def test_clamp_and_where_over_dtypes(rng):
    for left, right in itertools.product(DTYPES, DTYPES):
        x, y = every_pair(left, right)
        check_forms("clamp", x, y, y[::-1])
        assert_same(to.clamp(x, min=y), expected("maximum", x, y))
        assert_same(to.clamp(x, max=y), expected("minimum", x, y))
        check("where", y[::-1], x, y)


def test_where_as_a_method():
    t = to.Tensor([1.0, 2.0, 3.0])
    assert t.where([True, False, True], 0).tolist() == [1, 0, 3]
    assert t.where_([0, 0, 7], [8, 9, 10]) is t
    assert t.tolist() == [8, 9, 3]
    assert_same(to.where([True, False], np.float32([1, 2]), 0.5), np.float32([1, 0.5]))
    assert_same(to.where([True, False], 1, 2.5), [1, 2.5])
    with pytest.raises(OverflowError, match="300"):
        to.where([True], np.uint8([1]), 300)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_clamp_ignores_integer_bounds_that_cannot_bind(dtype):
    x = special_values(dtype)
    assert_same(to.clamp(x, -(10**30), 10**30), x)
    assert_same(to.clamp(x), x)
    assert not np.shares_memory(to.clamp(x), x)
    with pytest.raises(OverflowError):
        to.clamp(x, min=10**30)


@pytest.mark.parametrize("dtype", ["int8", "uint64", *FLOATS])
def test_clamp_between_scalars(dtype):
    x = np.tile(special_values(dtype), 3)
    for low, high in itertools.product(special_values(dtype), repeat=2):
        assert_same(to.clamp(x, low, high), expected("clamp", x, low, high))
        assert_same(
            to.clamp(x[::-1], low.item(), high.item()), expected("clamp", x[::-1], low, high)
        )


def test_clamp_keeps_a_bound_that_binds_after_promotion():
    assert to.clamp(np.uint8([3]), min=-129).tolist() == [3]
    assert to.clamp(np.int8([1]), np.int16([300]), 200).tolist() == [200]
    assert to.clamp(np.int8([1]), np.float16([1]), np.uint8([1])).dtype == np.float16
    assert to.clamp([5.0], 3, 1).tolist() == [1]


@pytest.mark.parametrize("source", DTYPES)
def test_astype(source, rng):
    x = np.concatenate([special_values(source), random_values(rng, source, 100)])
    if source in FLOATS:
        edges = [sign * 2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1)]
        edges = cast(edges, source)
        x = np.concatenate([x, edges, np.nextafter(edges, np.zeros_like(edges))])
    for target in DTYPES:
        result = to.astype(x, target)
        assert_same(result, cast(x, target))
        assert not np.shares_memory(result, x)
        assert_same(to.Tensor(x).astype(target), result)
        if source in INTEGERS and target in INTEGERS:
            info = np.iinfo(target)
            wanted = [min(max(value, info.min), info.max) for value in x.tolist()]
            assert to.astype(x, target, saturate=True).tolist() == wanted
    assert to.astype(x, ">f4").dtype == ">f4"
    assert_same(to.astype(x, ">f4"), cast(x, "float32"))


def test_float16_conversions_round_once():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_same(to.astype(halves, "float32"), cast(halves, "float32"))
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float64)
    for dtype in ("float32", "float64"):
        ties = ((finite[1:] + finite[:-1]) / 2).astype(dtype)
        for x in (ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)):
            assert_same(to.astype(x, "float16"), x.astype("float16"))


@pytest.mark.parametrize("dtype", FLOATS)
def test_round_ties(dtype):
    below_half = np.nextafter(np.array(0.5, dtype), np.array(0, dtype))
    x = np.array([0.5, 1.5, 2.5, -0.5, -2.5, below_half, -0.25], dtype)
    assert_same(to.round(x), np.array([0, 2, 2, -0.0, -2, 0, -0.0], dtype))
    assert_same(to.round(x, ties="away"), np.array([1, 2, 3, -1, -3, 0, -0.0], dtype))
    with pytest.raises(ValueError, match="ties"):
        to.round(x, ties="up")


def test_nan_to_num_replacements():
    x = np.float32([np.nan, np.inf, -np.inf, 1])
    assert_same(to.nan_to_num(x, nan=np.inf, posinf=2, neginf=-3), np.float32([np.inf, 2, -3, 1]))


@pytest.mark.parametrize("exponent", [2, 0.5, -1])
@pytest.mark.parametrize("dtype", FLOATS)
def test_simple_powers_give_the_bits_of_an_array_exponent(exponent, dtype, rng):
    x = np.concatenate([special_values(dtype), random_values(rng, dtype, 5000)])
    assert_same(to.pow(x, exponent), to.pow(x, np.full_like(x, exponent)))


def test_bools_may_hold_any_byte():
    odd = np.uint8([0, 2, 255, 1]).view(bool)
    assert to.eq(odd, True).tolist() == [False, True, True, True]
    assert to.astype(odd, "int8").tolist() == [0, 1, 1, 1]
    assert to.bitwise_and(odd, odd[::-1]).view(np.uint8).tolist() == [0, 1, 1, 0]
    assert to.sum(odd) == 3


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    x = np.zeros(2**31 + 100, np.uint8)
    x[-1], x[2**31] = 7, 5
    result = to.add(x, 1)
    assert (result[0], result[2**31 - 1], result[2**31], result[-1]) == (1, 1, 6, 8)
    assert to.sum(result) == len(x) + 12
