"""The error bounds, on a seeded sample and on the worst inputs known."""

import mpmath
import numpy as np
import pytest
from oracle import assert_same

import tensorops as to
from bench import accuracy

# For float32 and for float64, as the accuracy tool found them.
WORST_KNOWN = {
    "exp": ([-5.848642], [-708.7924962869088]),
    "log": ([1.5645645], [1.4142135504664817]),
    "sin": ([8.292736e07], [-0.7853981604441927]),
    "cos": ([266658.3], [0.7982160676057006]),
    "pow": ([0.70710677, -235.78697], [0.7100983454011193, 2069.8672495927804]),
    "tan": ([10099.444], [-2186905383.6050196]),
    "expm1": ([-0.34785387], [-0.34657361698396266]),
    "sigmoid": ([-87.635765], [-708.7345153254695]),
    "erf": ([0.9836891], [-0.9999999998445288]),
    "log1p": ([0.277136], [0.27912774491352305]),
    "log2": ([1.4025294], [1.4142135623721395]),
    "log10": ([1.3241171], [1.3219383850779025]),
    "xlogy": ([5.962014e-38, 1.3748708], [0.7071067811784574, 0.7071064732454145]),
    "logaddexp": ([-0.3766755, 0.65902513], [-0.351831212771198, 0.6551424403050251]),
    "asin": ([0.526666], [-0.5000193136125896]),
    "acos": ([0.5447005], [0.5600325559185342]),
    "atan": ([0.5031112], [0.5000000022165877]),
    "atan2": ([-0.25000134, 1.9999999], [-0.7359441585915691, 1.4310299222883065]),
    "sinh": ([0.35683697], [-0.34657359754777817]),
    "cosh": ([5.9024076], [-19.053850888715502]),
    "tanh": ([0.061673597], [8.329605308025949]),
    "asinh": ([0.24782349], [-0.250023873138108]),
    "acosh": ([1.0299286], [1.057452459517443]),
    "atanh": ([0.124192156], [0.12433089077679935]),
    "hypot": ([6.633728e-10, 1.2770013e-10], [0.04456848546647775, 0.031735099052829535]),
    "rsqrt": ([4.0248985], [1.0001053293247641]),
    "exp2": ([-126.42215], [-1022.4448259663]),
    "cbrt": ([-228694.36], [9.50990294589722e185]),
    "deg2rad": ([-228.98653], [8.933293370934966e291]),
    "rad2deg": ([-4.844221e-19], [4567.570535725366]),
    "logit": ([0.56146], [0.5610361207151492]),
    "softplus": ([0.54109], [0.5135461872318473]),
    "silu": ([-91.85988], [-715.1143438499163]),
    "erfc": ([0.7498045], [0.7302369417474761]),
    "gelu": ([-1.0511514], [-1.0606601717797626]),
}


@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
@pytest.mark.parametrize("name", accuracy.SPECS)
def test_a_sample_of_every_region(name, dtype):
    if dtype is np.float64 and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("needs a long double that is wider than double")
    operands = accuracy.sample(name, dtype, 20_000 if dtype is np.float64 else 200_000, seed=1)
    found = accuracy.worst(name, getattr(to, name), operands, accuracy.reference(name, *operands))
    assert found.error <= accuracy.SPECS[name].bound, found


def error_by_mpmath(name, dtype, operands):
    operands = [dtype(operand) for operand in operands]
    with mpmath.workprec(1300):
        truth = accuracy.SPECS[name].exact(*(mpmath.mpf(float(x)) for x in operands))
        size = max([abs(truth), *(abs(float(x)) for x in operands if name == "logaddexp")])
        info = np.finfo(dtype)
        ulp = mpmath.ldexp(1, max(mpmath.frexp(size)[1] - 1, info.minexp) - info.nmant)
        return abs(float(getattr(to, name)(*operands)) - truth) / ulp


@pytest.mark.parametrize("name", accuracy.SPECS)
def test_the_worst_inputs_known(name):
    for dtype, operands in zip(accuracy.FLOAT_TYPES, WORST_KNOWN[name], strict=True):
        assert error_by_mpmath(name, dtype, operands) <= accuracy.SPECS[name].bound


@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_quarter_turns(name, dtype):
    for angle in accuracy.near_quarter_turns(dtype):
        assert error_by_mpmath(name, dtype, [angle]) <= accuracy.SPECS[name].bound, angle


@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
def test_exp2_is_exact_at_integers(dtype):
    info = np.finfo(dtype)
    k = np.arange(info.minexp - info.nmant, info.maxexp)
    np.testing.assert_array_equal(to.exp2(k.astype(dtype)), np.ldexp(dtype(1), k))


@pytest.mark.parametrize(
    ("dtype", "x", "y"),
    [
        (np.float32, 2.371390573057547e-13, 3),
        (np.float32, 3.8169789551290023e-10, 4),
        (np.float64, 3.252448780547762e-103, 3),
        (np.float64, 1.2585071422982694e-77, 4),
    ],
)
def test_whole_powers_near_underflow(dtype, x, y):
    assert error_by_mpmath("pow", dtype, [x, y]) <= accuracy.SPECS["pow"].bound


@pytest.mark.parametrize(
    ("name", "x"), [("exp", -1.4583959987701401e-08), ("acosh", 1.0070844378006212)]
)
def test_where_the_c_library_of_windows_exceeds_the_bound(name, x):
    assert error_by_mpmath(name, np.float64, [x]) <= accuracy.SPECS[name].bound


@pytest.mark.parametrize("y", [3, 4])
def test_whole_powers_do_not_pile_up_roundings(y, rng):
    errors = [error_by_mpmath("pow", np.float64, [x, y]) for x in rng.uniform(1, 2, 500)]
    assert max(errors) <= accuracy.SPECS["pow"].bound


@pytest.mark.parametrize("exponent", [-49, 0, 1, 20])
@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
def test_cbrt_is_exact_on_cubes(dtype, exponent):
    top = int(2 ** ((np.finfo(dtype).nmant + 1) / 3))
    x = np.ldexp(np.arange(-top, top + 1, dtype=dtype), exponent)
    np.testing.assert_array_equal(to.cbrt(x * x * x), x)


@pytest.mark.parametrize("exponent", [-1, 0.5, 2, 3, 4])
@pytest.mark.parametrize("dtype", accuracy.FLOAT_TYPES)
def test_a_scalar_exponent_gives_the_bits_of_an_array(dtype, exponent):
    x, _ = accuracy.sample("pow", dtype, 20_000)
    np.testing.assert_array_equal(to.pow(x, exponent), to.pow(x, np.full_like(x, exponent)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("zero", [0.0, -0.0])
@pytest.mark.parametrize("exponent", [2.2, 5, 1e-30, 3e38, 0, -0.0, -5, -2.2, np.inf, np.nan])
def test_powers_of_zero_among_ordinary_numbers(dtype, zero, exponent):
    x = np.tile(np.array([1, zero], dtype), 300)
    with np.errstate(divide="ignore"):
        for y in (exponent, np.full_like(x, exponent)):
            assert_same(to.pow(x, y), np.power(x, y))
