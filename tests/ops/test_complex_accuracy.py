"""Complex errors against mpmath, branch cuts and special values."""

import itertools

import mpmath
import numpy as np
import pytest
from oracle import assert_same

import tensorops as to

INF, NAN, PI = np.inf, np.nan, np.pi
SAMPLES = 200
TRUTHS = {
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "abs": abs,
    "angle": mpmath.arg,
    "sqrt": mpmath.sqrt,
    "exp": mpmath.exp,
    "log": mpmath.log,
}

pytestmark = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


def join(real, imag, dtype):
    """Unlike real + 1j * imag, this keeps infinities and the signs of zeros."""
    z = np.empty(np.broadcast(real, imag).shape, dtype)
    z.real, z.imag = real, imag
    return z


def assert_same_parts(actual, wanted, ulps=0):
    assert actual.dtype == wanted.dtype
    assert_same(actual.real, wanted.real, ulps)
    assert_same(actual.imag, wanted.imag, ulps)


def powers(rng, low, high):
    return rng.choice([-1, 1], SAMPLES) * np.exp2(rng.uniform(low, high, SAMPLES))


def samples(rng, dtype):
    """Ordinary numbers, those of any size, and those near the unit circle and near 1."""
    info = np.finfo(dtype)
    span = info.minexp - info.nmant + 2, info.maxexp - 0.01
    turn, size = rng.uniform(-PI, PI, SAMPLES), powers(rng, *span)
    near_one = 1 + powers(rng, -info.nmant, -1)
    regions = [
        rng.normal(0, 3, (2, SAMPLES)),
        (powers(rng, *span), powers(rng, *span)),
        (size * np.cos(turn), size * np.sin(turn)),
        (near_one * np.cos(turn), near_one * np.sin(turn)),
        (near_one, powers(rng, -info.nmant, 0)),
    ]
    return np.concatenate([join(*parts, dtype) for parts in regions])


def exp_samples(rng, dtype):
    info = np.finfo(dtype)
    reach = np.log(float(info.max))
    regions = [
        rng.normal(0, 3, (2, SAMPLES)),
        (rng.uniform(-1.2 * reach, reach, SAMPLES), powers(rng, -10, 30)),
        (rng.normal(0, 3, SAMPLES), powers(rng, info.minexp, info.maxexp - 1)),
        (rng.uniform(reach - 2, reach, SAMPLES), rng.uniform(-PI, PI, SAMPLES)),
        (0, np.arange(SAMPLES) * (PI / 2)),
    ]
    return np.concatenate([join(*parts, dtype) for parts in regions])


def errors(name, *operands):
    """In machine epsilons of the true modulus, wherever that does not overflow."""
    info = np.finfo(operands[0].dtype)
    columns = [getattr(to, name)(*operands), *operands]
    found = []
    with mpmath.workprec(200):
        for actual, *row in zip(*(column.tolist() for column in columns), strict=True):
            truth = TRUTHS[name](*map(mpmath.mpc, row))
            if abs(truth) <= float(info.max):
                size = max(abs(truth), float(info.smallest_normal))
                found.append(float(abs(actual - truth) / size) / float(info.eps))
    return np.array(found)


@pytest.mark.parametrize("name", TRUTHS)
def test_errors_are_within_three_epsilons(name, dtype, rng):
    draw = exp_samples if name == "exp" else samples
    found = errors(name, *(draw(rng, dtype) for _ in range(1 + (name in ("mul", "div")))))
    assert len(found) > 3 * SAMPLES
    assert found.max() <= 3


@pytest.mark.parametrize("name", ["div", "abs", "sqrt", "log"])
def test_nothing_overflows_or_underflows_on_the_way(name, dtype):
    info = np.finfo(dtype)
    sizes = [info.smallest_subnormal, info.smallest_normal, 1e-25, 1, 1e25, info.max / 4]
    z = np.concatenate([join(np.multiply(sizes, a), sizes, dtype) for a in (0, 1, -3)])
    z = np.append(z, join(info.max, info.max, dtype))
    operands = (np.repeat(z, len(z)), np.tile(z, len(z))) if name == "div" else (z,)
    assert errors(name, *operands).max() <= 3


def test_the_real_part_of_log_survives_near_the_unit_circle(dtype, rng):
    eps = float(np.finfo(dtype).eps)
    turn = rng.uniform(-PI, PI, SAMPLES)
    z = join(np.cos(turn), np.sin(turn), dtype)
    with mpmath.workprec(300):
        wanted = [float(mpmath.log(abs(mpmath.mpc(value)))) for value in z.tolist()]
    np.testing.assert_allclose(to.log(z).real, wanted, rtol=3 * eps, atol=eps**2)
    assert_same_parts(to.log(join([1], 2.0**-40, dtype)), join([2.0**-81], 2.0**-40, dtype), 1)


def test_a_part_of_exp_is_finite_although_the_modulus_is_not(dtype):
    info = np.finfo(dtype)
    reach = np.log(float(info.max))
    z = join([reach + 0.25, 1.9 * reach], [PI / 4, info.smallest_subnormal], dtype)
    with mpmath.workprec(200), np.errstate(over="ignore"):
        wanted = np.array([complex(mpmath.exp(value)) for value in z.tolist()]).astype(dtype)
    assert np.isfinite(wanted.imag).all()
    assert_same_parts(to.exp(z), wanted, ulps=4)


# For a + bi with b positive. Each function commutes with conj, which gives the other half.
# fmt: off
SPECIAL = {
    "sqrt": [
        ((0, 0), (0, 0)), ((-0.0, 0), (0, 0)), ((4, 0), (2, 0)), ((-4, 0), (0, 2)),
        ((3, 4), (2, 1)), ((-3, 4), (1, 2)), ((0, 2), (1, 1)),
        ((1, INF), (INF, INF)), ((-INF, INF), (INF, INF)), ((NAN, INF), (INF, INF)),
        ((-INF, 1), (0, INF)), ((INF, 1), (INF, 0)), ((INF, NAN), (INF, NAN)),
        ((1, NAN), (NAN, NAN)), ((NAN, 0), (NAN, NAN)), ((NAN, NAN), (NAN, NAN)),
    ],
    "log": [
        ((0, 0), (-INF, 0)), ((-0.0, 0), (-INF, PI)), ((1, 0), (0, 0)), ((-1, 0), (0, PI)),
        ((0, 1), (0, PI / 2)), ((1, INF), (INF, PI / 2)), ((-INF, 1), (INF, PI)),
        ((INF, 1), (INF, 0)), ((-INF, INF), (INF, 3 * PI / 4)), ((INF, INF), (INF, PI / 4)),
        ((INF, NAN), (INF, NAN)), ((-INF, NAN), (INF, NAN)), ((NAN, INF), (INF, NAN)),
        ((1, NAN), (NAN, NAN)), ((NAN, 1), (NAN, NAN)), ((NAN, NAN), (NAN, NAN)),
    ],
    "exp": [
        ((0, 0), (1, 0)), ((-0.0, 0), (1, 0)), ((INF, 0), (INF, 0)), ((-INF, 0), (0, 0)),
        ((-INF, 2), (-0.0, 0)), ((-INF, 4), (-0.0, -0.0)), ((INF, 2), (-INF, INF)),
        ((2000, 0), (INF, 0)), ((2000, 4), (-INF, -INF)), ((-2000, 1), (0, 0)),
        ((1, INF), (NAN, NAN)), ((1, NAN), (NAN, NAN)), ((NAN, 0), (NAN, 0)),
        ((NAN, 1), (NAN, NAN)), ((NAN, NAN), (NAN, NAN)),
    ],
}
# fmt: on


@pytest.mark.parametrize("name", SPECIAL)
@pytest.mark.parametrize("side", [1, -1])
def test_special_values_and_branch_cuts(name, side, dtype):
    (a, b), (real, imag) = np.array(SPECIAL[name]).transpose(1, 2, 0)
    actual = getattr(to, name)(join(a, side * b, dtype))
    assert_same_parts(actual, join(real, side * imag, dtype))


def test_special_values_whose_signs_are_left_open(dtype):
    z = join([-INF, -INF, INF, INF], [INF, NAN, INF, NAN], dtype)
    assert_same(np.abs(to.exp(z).real), np.array([0, 0, INF, INF], z.real.dtype))
    assert_same(np.abs(to.exp(z).imag), np.array([0, 0, NAN, NAN], z.real.dtype))
    root = to.sqrt(z)[1]
    assert np.isnan(root.real) and np.isinf(root.imag)


def test_special_values_of_abs_and_angle(dtype):
    z = join([-0.0, -3, -INF, NAN, NAN, 0, -1, -1], [-0.0, 4, NAN, -INF, 0, -0.0, 0, -0.0], dtype)
    assert_same(to.abs(z), np.array([0, 5, INF, INF, NAN, 0, 1, 1], z.real.dtype))
    wanted = [-PI, np.arctan2(4, -3), NAN, NAN, NAN, -0.0, PI, -PI]
    assert_same(to.angle(z), np.array(wanted, z.real.dtype), ulps=2)


@pytest.mark.parametrize(
    ("name", "ufunc"),
    [("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("div", np.divide)],
)
def test_arithmetic_on_zeros_infinities_and_nan_is_numpys(name, ufunc, dtype):
    parts = [0.0, -0.0, 2, -2, INF, -INF, NAN]
    z = join(*np.transpose(list(itertools.product(parts, parts))), dtype)
    x, y = np.repeat(z, len(z)), np.tile(z, len(z))
    with np.errstate(all="ignore"):
        wanted = ufunc(x, y)
    assert_same_parts(getattr(to, name)(x, y), wanted)


def test_small_whole_quotients_are_exact(dtype, rng):
    x, y = join(*rng.integers(1, 40, (2, 2, 1000)), dtype)
    assert_same(to.div(x * y, y), x)


def test_square_and_reciprocal_have_the_bits_of_mul_and_div(dtype, rng):
    z = np.append(samples(rng, dtype), join([0, INF, 1, NAN], [0, 1, -INF, 1], dtype))
    assert_same_parts(to.square(z), to.mul(z, z))
    assert_same_parts(to.pow(z, 2), to.mul(z, z))
    assert_same_parts(to.reciprocal(z), to.div(1, z))


@pytest.mark.parametrize("name", [*TRUTHS, "mul_no_nan", "div_no_nan"])
def test_bits_do_not_depend_on_position_or_on_extreme_neighbours(name, dtype, rng):
    function = getattr(to, name)
    operands = join(*rng.normal(0, 3, (2, 1 + name.startswith(("mul", "div")), 1500)), dtype)
    wanted = function(*operands)
    assert_same_parts(function(*operands[:, 3:]), wanted[3:])
    operands[:, ::100] = complex(1e30, 1e30) if dtype == "complex64" else complex(1e300, 1e300)
    others = np.arange(1500) % 100 > 0
    assert_same_parts(function(*operands)[others], wanted[others])
