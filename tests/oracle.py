"""What each op should give, worked out with NumPy and SciPy alone."""

import functools
import operator
import subprocess
import sys
import textwrap
import tracemalloc

import mpmath
import numpy as np
import scipy.special

from tensorops._table import COMPARISONS, ELEMENTWISE

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
ROWS = {row.name: row for row in ELEMENTWISE}
UNARY = [name for name, row in ROWS.items() if len(row.operands) == 1]
BINARY = [name for name, row in ROWS.items() if len(row.operands) == 2]
INEXACT = {"pow", "hypot", "rsqrt", "cbrt", "angle"} | {
    name
    for name, row in ROWS.items()
    if row.family in ("exponential", "logarithm", "trigonometric", "arc", "hyperbolic", "special")
}


def special_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, info.max - 1, info.max]
        return np.array(values + [-1, -2, -7, info.min + 1, info.min] * (info.min < 0), dtype)
    info = np.finfo(dtype)
    values = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 10, 88.5, 1000.25, np.inf]
    values += [info.smallest_subnormal, info.smallest_normal, info.eps, info.max]
    return np.array([*values, *(-value for value in values), np.nan], dtype)


def random_values(rng, dtype, shape):
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        return np.asarray(rng.integers(-100, 100, shape)).astype(dtype)
    return np.asarray(np.round(rng.normal(0, 4, shape), 2)).astype(dtype)


def _signed_zeros(ufunc, negative_wins):
    def function(x, y, dtype=None):
        result = ufunc(x, y, dtype=dtype)
        if result.dtype.kind != "f":
            return result
        x, y = np.asarray(x, result.dtype), np.asarray(y, result.dtype)
        zero = np.where(np.signbit(x) == negative_wins, x, y)
        return np.where((x == 0) & (y == 0), zero, result)

    return function


maximum, minimum = _signed_zeros(np.maximum, False), _signed_zeros(np.minimum, True)


def _skipping_nan(function):
    def skipping(x, y, dtype=None):
        result = np.asarray(function(x, y, dtype=dtype))
        x, y = np.asarray(x).astype(result.dtype), np.asarray(y).astype(result.dtype)
        return np.where(x != x, y, np.where(y != y, x, result))

    return skipping


def _no_nan(ufunc):
    def function(x, y, dtype=None):
        result = np.asarray(ufunc(x, y, dtype=dtype))
        return np.where(np.asarray(y).astype(result.dtype) == 0, np.zeros_like(result), result)

    return function


def _widened(function, like, wide_type=np.longdouble):
    """Accurate enough to judge by, with the dtype that the ufunc `like` gives."""

    def wide(*operands, dtype=None):
        result = like(*operands, dtype=dtype)
        if result.dtype.kind != "f":
            return result
        # Arrays, since NumPy takes shortcuts for some scalars.
        operands = np.broadcast_arrays(*(np.asarray(x).astype(result.dtype) for x in operands))
        wider = [np.array(x, wide_type, ndmin=1, order="C") for x in operands]
        return function(*wider).reshape(np.shape(result)).astype(result.dtype)

    return wide


def _power(x, y):
    result = np.power(x, y)
    # NumPy takes a repeated 0.5 for sqrt, which differs from C99's pow at -0 and -inf.
    return np.where((y == 0.5) & ((x == 0) | np.isinf(x)), abs(x), result)


def _compare(name):
    def function(x, y, dtype=None):
        result = getattr(np, COMPARISONS[name][1])(x, y, dtype=dtype)
        arrays = [v for v in (x, y) if type(v) not in (int, float)]
        if len(arrays) == 1 and np.asarray(arrays[0]).dtype.kind != "f":
            exact = [v if type(v) in (int, float) else np.asarray(v).astype(object) for v in (x, y)]
            return np.asarray(getattr(operator, name)(*exact), bool)
        return result

    return function


def _saturating(operation):
    def function(x, y, dtype=None):
        code = np.gcd(x, y, dtype=dtype).dtype
        x, y = (np.asarray(v).astype(code) for v in (x, y))
        exact = np.asarray(operation(x.astype(object), y.astype(object)), object)
        info = np.iinfo(code)
        return np.asarray(np.clip(exact, info.min, info.max)).astype(code)

    return function


def _reciprocal(x, dtype=None):
    result = np.reciprocal(x, dtype=dtype)
    return result if result.dtype.kind == "f" else np.where(x == 0, np.zeros_like(result), result)


def _nextafter(x, y, dtype=None):
    result = np.nextafter(x, y, dtype=dtype)
    x, y = np.asarray(x).astype(result.dtype), np.asarray(y).astype(result.dtype)
    return np.where(x == y, y, result)  # as in C99, which NumPy's float16 does not follow


def _same_type(function):
    return lambda x, dtype=None: function(np.asarray(np.maximum(x, x, dtype=dtype)))


def _converted(function):
    return lambda x, dtype=None: np.maximum(*[np.asarray(function(x))] * 2, dtype=dtype)


def _isclose(x, y, dtype=None):
    return np.logical_or(*[np.isclose(x, y)] * 2, dtype=dtype)


def _logit(x):
    """The quotient loses digits near 0.5, and not every platform has a long double to spare."""
    return np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))


def _by_mpmath(function, far_below, far_above):
    """For tails that SciPy is too rough in. Beyond 40, float64 holds only the limits."""

    @functools.cache
    def one(x):
        if not abs(x) < 40:
            return x if x != x else far_below if x < 0 else x if far_above is None else far_above
        with mpmath.workprec(80):
            return float(function(mpmath.mpf(x)))

    return np.vectorize(one, otypes=[float])


_gelu = _by_mpmath(lambda x: x * mpmath.ncdf(x), 0.0, None)

ORACLES = {name: getattr(np, row.ufunc) for name, row in ROWS.items() if row.ufunc}
ORACLES |= {name: _widened(ORACLES[name], ORACLES[name]) for name in INEXACT & set(ORACLES)}
ORACLES |= {name: _compare(name) for name in COMPARISONS}
ORACLES |= {
    "pow": _widened(_power, np.power, np.float64),  # x87 powl mistakes (-inf) ** -(2**63)
    "maximum": maximum,
    "minimum": minimum,
    "mul_no_nan": _no_nan(np.multiply),
    "div_no_nan": _no_nan(np.divide),
    **{f"{name}_saturate": _saturating(getattr(operator, name)) for name in ("add", "sub", "mul")},
    "reciprocal": _reciprocal,
    "nextafter": _nextafter,
    "rsqrt": _widened(lambda x: 1 / np.sqrt(x), np.sqrt),
    "sigmoid": _widened(lambda x: 1 / (1 + np.exp(-x)), np.exp),
    "erf": _widened(scipy.special.erf, np.exp, np.float64),
    "xlogy": _widened(scipy.special.xlogy, np.arctan2, np.float64),
    "nan_to_num": _same_type(np.nan_to_num),
    "round": _same_type(np.round),
    "clamp": lambda x, low, high: minimum(maximum(x, low), high),
    "where": np.where,
    "fmax": _skipping_nan(maximum),
    "fmin": _skipping_nan(minimum),
    "erfc": _widened(_by_mpmath(mpmath.erfc, 2.0, 0.0), np.exp, np.float64),
    "logit": _widened(_logit, np.exp),
    "softplus": _widened(lambda x: np.logaddexp(0, x), np.exp),
    "silu": _widened(lambda x: np.where(x == -np.inf, -0.0, x / (1 + np.exp(-x))), np.exp),
    "gelu": _widened(lambda x: np.copysign(_gelu(x), x), np.exp, np.float64),
    "isclose": _isclose,
    "real": _converted(lambda x: np.asarray(x).real),
    "imag": _converted(lambda x: np.asarray(x).imag),
    "angle": _converted(_widened(np.angle, lambda x, dtype: np.arctan2(0, x))),
}


def expected(name, *operands, **keywords):
    with np.errstate(all="ignore"):
        return np.asarray(ORACLES[name](*operands, **keywords))


def cast(x, dtype):
    """astype, with floats truncating and saturating."""
    x = np.asarray(x)
    if x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        with np.errstate(all="ignore"):
            return x.astype(dtype)
    info = np.iinfo(dtype)
    items = [0 if v != v else int(min(max(v, info.min), info.max)) for v in x.ravel().tolist()]
    return np.array(items, dtype).reshape(x.shape)


def _equal(actual, wanted, ulps):
    """Which elements have the same bits, but for NaN payloads and an allowance in ULPs."""
    if wanted.dtype.kind == "c":
        good = _equal(actual.real, wanted.real, 0) & _equal(actual.imag, wanted.imag, 0)
        if ulps:
            size = np.minimum(abs(wanted), np.finfo(wanted.dtype).max / 2)
            good = good | (abs(actual - wanted) <= ulps * np.spacing(size))
        return good
    if wanted.dtype.name == "bfloat16":  # the upper half of a float32
        return _equal(actual.astype("float32"), wanted.astype("float32"), ulps * 2**16)
    good = actual == wanted
    if wanted.dtype.kind != "f":
        return good
    if ulps:
        size = np.minimum(abs(wanted), np.finfo(wanted.dtype).max / 2)
        good = good | (abs(actual - wanted) <= ulps * np.spacing(size))
    good = good & (np.signbit(actual) == np.signbit(wanted))
    return good | (np.isnan(actual) & np.isnan(wanted))


def _same_bytes(actual, wanted):
    """A quick way to most verdicts."""
    bits = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}.get(wanted.itemsize)
    return bits and not wanted.dtype.hasobject and (actual.view(bits) == wanted.view(bits)).all()


def _same_order(actual, wanted):
    """Whether no two axes lie in memory one way round in one array, and the other in the other."""
    steps = [
        (abs(ours), abs(theirs))
        for length, ours, theirs in zip(wanted.shape, actual.strides, wanted.strides, strict=True)
        if length > 1 and ours and theirs
    ]
    return not wanted.size or not any(a < c and b > d for a, b in steps for c, d in steps)


def assert_same(actual, wanted, ulps=0, *, order=True):
    """The same dtype, shape, bits and, unless `order` is false, order of axes in memory.

    NaN payloads may differ, and values by `ulps`: for complex numbers, ULPs of the modulus.
    Axes of length 0 or 1 and broadcast axes have no place in the order.
    """
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    is_same_dtype = actual.dtype == wanted.dtype
    assert actual.shape == wanted.shape and (
        is_same_dtype or actual.dtype.name == wanted.dtype.name
    ), f"{actual.dtype.name}{actual.shape} is not {wanted.dtype.name}{wanted.shape}"
    if not (is_same_dtype and _same_bytes(actual, wanted)):
        with np.errstate(all="ignore"):
            good = _equal(actual, wanted, ulps)
        bad = [] if good.all() else np.argwhere(~np.atleast_1d(good))[:3].tolist()
        assert not bad, [(i, np.atleast_1d(actual)[*i], np.atleast_1d(wanted)[*i]) for i in bad]
    assert not order or _same_order(actual, wanted), (
        f"memory order: shape {wanted.shape} has strides {actual.strides}, not {wanted.strides}"
    )


def assert_matches(name, actual, wanted, *, order=True):
    """As close as the op promises to be, given that the oracle is not exact either."""
    if name == "logaddexp":
        tolerance = 4 * np.finfo(wanted.dtype).eps
        np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance, strict=True)
    else:
        assert_same(actual, wanted, ulps=3 * (name in INEXACT), order=order)


def run_python(code, timeout=120, env=None, cwd=None):
    """Run the code in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", textwrap.dedent(code)],
        capture_output=True, text=True, timeout=timeout, env=env, cwd=cwd,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def peak_growth(function, *args):
    """The most bytes that the call had allocated at one time."""
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
