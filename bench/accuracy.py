"""Measure the worst error of each function, in ULPs, beside NumPy's or SciPy's.

python -m bench.accuracy                    # a sample of every function
python -m bench.accuracy --sweep exp log    # and every float32 input of these
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import mpmath
import numpy as np
import scipy.special
from numpy.typing import NDArray

import tensorops as to

Array = NDArray[Any]
Function = Callable[..., Array]
FloatType = type[np.float32] | type[np.float64]
FLOAT_TYPES: tuple[FloatType, ...] = (np.float32, np.float64)
BLOCK = 2**14  # small enough for the temporaries to stay in cache


def rsqrt(x: Array) -> Array:
    """``1 / sqrt(x)``."""
    return np.asarray(1 / np.sqrt(x))


def sigmoid(x: Array) -> Array:
    """``1 / (1 + exp(-x))``."""
    return np.asarray(1 / (1 + np.exp(-x)))


def xlogy(x: Array, y: Array) -> Array:
    """``x * log(y)``, and 0 where ``x`` is 0."""
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


def erf(x: Array) -> Array:
    """The error function. SciPy has none in long double, so that sums a positive series."""
    if x.dtype == np.float64:
        return np.asarray(scipy.special.erf(x))
    x = np.clip(x, -7, 7)
    square, total = x * x, np.ones_like(x)
    for n in range(160, 0, -1):
        total = 1 + total * square / (n + 0.5)
    return np.asarray(x * total * np.exp(-square) / np.sqrt(np.arctan(np.longdouble(1))))


def erfc(x: Array, divisor: int = 1) -> Array:
    """``erfc(x / sqrt(divisor))``; in long double, by a continued fraction where erf cancels."""
    z = x / np.sqrt(x.dtype.type(divisor))
    if x.dtype == np.float64:
        return np.asarray(scipy.special.erfc(z))
    fraction = a = np.clip(z, 1, 40)
    for n in range(400, 0, -1):
        fraction = a + n / 2 / fraction
    # The square is split, since exp would magnify its rounding.
    x = np.clip(x, 0, 60)
    head = x.astype(np.float32).astype(x.dtype)
    bell = np.exp(-head * head / divisor) * np.exp((head - x) * (head + x) / divisor)
    return np.where(z > 1, bell / fraction / np.sqrt(4 * np.arctan(np.longdouble(1))), 1 - erf(z))


def gelu(x: Array) -> Array:
    """``x`` times the normal distribution function."""
    return np.asarray(np.maximum(x, -60) * erfc(-x, 2) / 2)


def silu(x: Array) -> Array:
    """``x * sigmoid(x)``."""
    return np.asarray(np.maximum(x, -800) * sigmoid(x))


def logit(x: Array) -> Array:
    """``log(x / (1 - x))``, with no cancellation near 1/2."""
    return np.asarray(np.where(x < 0.25, np.log(x / (1 - x)), np.log1p((2 * x - 1) / (1 - x))))


class Spec(NamedTuple):
    """How to check one function."""

    # What tensorops is compared with. In a wider type it is the reference too, unless one is given.
    peer: Function
    # The function in mpmath.
    exact: Callable[..., Any]
    # Uniform samples come from [-span, span].
    span: float = 10
    # Points where the formula changes, cancels or overflows.
    edges: tuple[float, ...] = ()
    bound: float = 2
    operands: int = 1
    reference: Function | None = None


LN2 = float(np.log(2))
EXP_EDGES = tuple(k * LN2 for k in (0.5, 1, 1.5, 126, 128, 129, 150, 1022, 1024, 1025, 1075))
LOG_EDGES = (1, 0.5**0.5, 2**0.5, 2, np.e, 10)
mp = mpmath.mp
SPECS = {
    "exp": Spec(np.exp, mp.exp, 750, EXP_EDGES, bound=1),
    "log": Spec(np.log, mp.log, 4, LOG_EDGES, bound=1),
    "sin": Spec(np.sin, mp.sin, 100, (np.pi / 4, np.pi / 2), bound=1),
    "cos": Spec(np.cos, mp.cos, 100, (np.pi / 4, np.pi / 2), bound=1),
    "pow": Spec(np.power, mp.power, 10, LOG_EDGES, bound=1, operands=2),
    "tan": Spec(np.tan, mp.tan, 100, (np.pi / 4, np.pi / 2)),
    "expm1": Spec(np.expm1, mp.expm1, 40, EXP_EDGES),
    "sigmoid": Spec(
        scipy.special.expit, lambda x: 1 / (1 + mp.exp(-x)), 40, EXP_EDGES, reference=sigmoid
    ),
    "erf": Spec(scipy.special.erf, mp.erf, 6, (0.5, 1, 4), reference=erf),
    "log1p": Spec(np.log1p, mp.log1p, 4, (1, 1 - 0.5**0.5, 2**0.5 - 1)),
    "log2": Spec(np.log2, lambda x: mp.log(x, 2), 4, LOG_EDGES),
    "log10": Spec(np.log10, mp.log10, 4, LOG_EDGES),
    "xlogy": Spec(
        scipy.special.xlogy, lambda x, y: x * mp.log(y), 4, LOG_EDGES, operands=2, reference=xlogy
    ),
    "logaddexp": Spec(np.logaddexp, lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), 4, operands=2),
    "asin": Spec(np.arcsin, mp.asin, 1, (0.5, 1)),
    "acos": Spec(np.arccos, mp.acos, 1, (0.5, 1)),
    "atan": Spec(np.arctan, mp.atan, 4, (0.25, 0.5, 1, 2)),
    "atan2": Spec(np.arctan2, mp.atan2, 4, (0.25, 0.5, 1, 2), operands=2),
    "sinh": Spec(np.sinh, mp.sinh, 40, EXP_EDGES),
    "cosh": Spec(np.cosh, mp.cosh, 40, EXP_EDGES),
    "tanh": Spec(np.tanh, mp.tanh, 20, (LN2 / 4, 0.25, 0.55, 1)),
    "asinh": Spec(np.arcsinh, mp.asinh, 4, (0.25, 0.5, 1)),
    "acosh": Spec(np.arccosh, mp.acosh, 4, (1, 1.125, 2)),
    "atanh": Spec(np.arctanh, mp.atanh, 1, (0.125, 0.25, 1)),
    "hypot": Spec(np.hypot, mp.hypot, 4, (1, 2), operands=2),
    "rsqrt": Spec(rsqrt, lambda x: 1 / mp.sqrt(x), 4, (1, 4)),
    "exp2": Spec(np.exp2, lambda x: 2**x, 1100, (0.5, 1, 125, 128, 150, 1021, 1024, 1075)),
    "cbrt": Spec(np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), 30, (*LOG_EDGES, 8**0.5)),
    "deg2rad": Spec(np.deg2rad, mp.radians, 360),
    "rad2deg": Spec(np.rad2deg, mp.degrees, 7),
    "erfc": Spec(scipy.special.erfc, mp.erfc, 28, (0.75, 1, 6, 9.2, 26.5), reference=erfc),
    "logit": Spec(
        scipy.special.logit, lambda x: mp.log(x / (1 - x)), 1, (0.25, 0.5, 1), reference=logit
    ),
    "softplus": Spec(
        lambda x: np.logaddexp(x, 0), lambda x: mp.log1p(mp.exp(x)), 40, (*EXP_EDGES, 16.6, 36.7)
    ),
    "silu": Spec(
        lambda x: x * scipy.special.expit(x),
        lambda x: x / (1 + mp.exp(-x)),
        40,
        (*EXP_EDGES, 40),
        reference=silu,
    ),
    "gelu": Spec(
        lambda x: x * scipy.special.ndtr(x),
        lambda x: x * mp.ncdf(x),
        40,
        (0.75 * 2**0.5, 8.5, 13.2, 37.6, 40),
        reference=gelu,
    ),
}


def jitter(rng: np.random.Generator, centres: Array, dtype: FloatType) -> Array:
    """Points at every distance from the centres, from half their size down to nothing."""
    n = len(centres)
    distance = 2 ** rng.uniform(-np.finfo(dtype).nmant - 3, -1, n)
    return np.asarray(centres * (1 + rng.uniform(-1, 1, n) * distance))


def near_quarter_turns(dtype: FloatType) -> Array:
    """For each exponent, a float about as close to a multiple of pi/2 as any."""
    info, angles = np.finfo(dtype), []
    one = 2**1400
    with mp.workprec(1500):
        two_over_pi = int(one * 2 / mp.pi)
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        # The best mantissas are the denominators of the continued fraction's convergents.
        a, b = one, (two_over_pi << (exponent + 64) >> 64) % one
        previous, mantissa = 0, 1
        while (following := a // b * mantissa + previous) < 2 ** (info.nmant + 1):
            a, b, previous, mantissa = b, a % b, mantissa, following
        angles.append(mantissa * 2.0**exponent)
    return np.array(angles, dtype)


def sample_one(name: str, dtype: FloatType, n: int, rng: np.random.Generator) -> Array:
    """About ``n`` values of one operand, in equal shares from each kind of region."""
    spec, info, share = SPECS[name], np.finfo(dtype), n // 8
    limits = [info.smallest_subnormal, info.smallest_normal, info.max]
    parts = [
        np.frombuffer(rng.bytes(share * info.bits // 8), dtype),
        rng.uniform(0, spec.span, share),
        rng.uniform(0, min(spec.span, 2), share),
        2 ** rng.uniform(-info.nmant - 8, 32, share),
        2 ** rng.uniform(-8, 7, share),
        jitter(rng, rng.choice(np.array(limits, float), share), dtype),
        jitter(rng, rng.choice(spec.edges or (1.0,), 2 * share), dtype),
    ]
    if name in ("sin", "cos", "tan"):
        parts.append(jitter(rng, np.rint(2 ** rng.uniform(0, 32, share)) * np.pi / 2, dtype))
        parts.append(near_quarter_turns(dtype))
    x = np.concatenate([part.astype(dtype) for part in parts])
    x[np.isnan(x)] = np.nan  # libraries rightly differ over signalling NaNs
    signed = name not in ("log", "log2", "log10", "acosh", "rsqrt", "pow", "logit")
    return np.where(rng.random(len(x)) < (0.5 if signed else 0.05), -x, x)


@np.errstate(all="ignore")
def sample(name: str, dtype: FloatType, n: int, seed: int = 0) -> tuple[Array, ...]:
    """The operands of about ``n`` calls, hard regions included."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    x = sample_one(name, dtype, n, rng)
    if SPECS[name].operands == 1:
        return (x,)
    y, n = rng.permutation(sample_one(name, dtype, n, rng)), len(x)
    if name == "pow":
        # Spread the results over the whole range, where the logarithm's error is magnified most.
        related = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, n) / np.log2(abs(x))
        related = np.where((x < 0) | (rng.random(n) < 0.1), np.rint(related), related)
        y = np.where(rng.random(n) < 0.2, rng.choice([-1, 0.5, 2, 3, 4, 5], n).astype(dtype), y)
    else:
        related = x * rng.choice([-1, 1], n) * 2 ** rng.uniform(-3, 3, n)
    return x, np.where(rng.random(n) < 0.6, related.astype(dtype), y)


@np.errstate(all="ignore")
def reference(name: str, *operands: Array) -> Array:
    """The function in a type with at least 11 more bits."""
    spec, dtype = SPECS[name], operands[0].dtype
    wide = np.float64 if dtype == np.float32 else np.longdouble
    if np.finfo(wide).nmant < np.finfo(dtype).nmant + 11:
        raise NotImplementedError("float64 needs a reference in a wider long double")
    return (spec.reference or spec.peer)(*(operand.astype(wide) for operand in operands))


@np.errstate(all="ignore")
def ulp_errors(name: str, operands: tuple[Array, ...], result: Array, truth: Array) -> Array:
    """The errors in ULPs of the true value. A wrong NaN or sign is an infinite error."""
    info = np.finfo(result.dtype)
    size = abs(truth)
    if name == "logaddexp":
        for operand in operands:
            size = np.fmax(size, np.where(np.isinf(operand), 0, abs(operand)))
    exponent = np.frexp(np.clip(size, info.smallest_normal, info.max))[1]
    # Infinity counts as the number after the largest.
    top = np.ldexp(truth.dtype.type(1), info.maxexp)
    gap = np.clip(result.astype(truth.dtype), -top, top) - np.clip(truth, -top, top)
    errors = np.ldexp(abs(gap), info.nmant + 1 - exponent)
    errors[np.isnan(errors)] = np.inf
    if name != "logaddexp":
        errors[np.signbit(result) != np.signbit(truth)] = np.inf
    errors[np.isnan(result) & np.isnan(truth)] = 0
    return np.asarray(errors)


class Worst(NamedTuple):
    """The largest error seen, and the operands that gave it."""

    error: float = 0
    operands: tuple[float, ...] = ()


@np.errstate(all="ignore")
def worst(name: str, function: Function, operands: tuple[Array, ...], truth: Array) -> Worst:
    """The worst that ``function`` does on these operands."""
    errors = ulp_errors(name, operands, function(*operands), truth)
    i = errors.argmax()
    return Worst(float(errors[i]), tuple(float(operand[i]) for operand in operands))


def measure(name: str, dtype: FloatType, n: int) -> tuple[Worst, Worst]:
    """The worst errors of tensorops and of its peer on the same ``n`` samples."""
    ours = theirs = Worst()
    for start in range(0, n, 16 * BLOCK):
        operands = sample(name, dtype, min(16 * BLOCK, n - start), seed=start)
        truth = reference(name, *operands)
        ours = max(ours, worst(name, getattr(to, name), operands, truth))
        theirs = max(theirs, worst(name, SPECS[name].peer, operands, truth))
    return ours, theirs


def every_float32(name: str) -> Iterator[tuple[Array, Array]]:
    """Blocks of inputs and their references. Symmetry saves half of the slowest references."""
    parity = {"sin": -1, "cos": 1, "tan": -1}.get(name)
    offsets = np.arange(BLOCK, dtype=np.uint32)
    for start in range(0, 2**31, BLOCK):
        x = (offsets + np.uint32(start)).view(np.float32)
        truth = reference(name, x)
        yield x, truth
        if name in ("log", "log2", "log10") and start > 0:
            yield -x, np.full(BLOCK, np.nan)  # libm is slow to say so
        else:
            yield -x, parity * truth if parity else reference(name, -x)


@np.errstate(all="ignore")
def sweep(name: str) -> Worst:
    """The worst error over all 2**32 float32 inputs."""
    function, found = getattr(to, name), Worst()
    for x, truth in every_float32(name):
        result, nearest = function(x), truth.astype(np.float32)
        # A correctly rounded result is within half an ULP, so only the others need measuring.
        wrong = np.flatnonzero(
            (result.view(np.uint32) != nearest.view(np.uint32))
            & ~(np.isnan(result) & np.isnan(nearest))
        )
        if len(wrong):
            found = max(found, worst(name, function, (x[wrong],), truth[wrong]))
    return max(found, Worst(0.5))


def main() -> None:
    """Print the table, and fail if a function is over its bound."""
    parser = argparse.ArgumentParser(description="Measure the worst errors, in ULPs.")
    parser.add_argument("names", nargs="*", metavar="function", help="all of them by default")
    parser.add_argument("--samples", type=int, default=2**20, help="for each function and dtype")
    parser.add_argument("--dtype", choices=["float32", "float64"], help="both by default")
    parser.add_argument(
        "--sweep", action="store_true", help="try every float32 input of one-argument functions"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(SPECS):
        parser.error(f"unknown functions {sorted(unknown)}; choose from {', '.join(SPECS)}")
    print("| function | dtype | inputs | worst error | at | NumPy or SciPy |")
    print("| --- | --- | --- | ---: | --- | ---: |")
    over = []
    for name in args.names or SPECS:
        for dtype in (t for t in FLOAT_TYPES if args.dtype in (None, t.__name__)):
            ours, theirs = measure(name, dtype, args.samples)
            swept = args.sweep and dtype is np.float32 and SPECS[name].operands == 1
            if swept:
                ours = max(ours, sweep(name))
            at = ", ".join(str(dtype(operand)) for operand in ours.operands)
            peer = f"{theirs.error:.2f}" if theirs.error < 1000 else "over 1000"
            cells = f"`{name}`", dtype.__name__, "all" if swept else "sample", f"{ours.error:.3f}"
            print("|", " | ".join([*cells, f"`{at}`", peer]), "|", flush=True)
            if ours.error > SPECS[name].bound:
                over.append(f"{name} {dtype.__name__}")
    if over:
        raise SystemExit(f"over the bound: {', '.join(over)}")


if __name__ == "__main__":
    main()
