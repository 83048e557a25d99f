"""Derive the constants and polynomial coefficients in coefficients.json.

Run ``python pyx/scalar/derive.py`` to rewrite that file. Each polynomial is a
weighted minimax fit (Remez exchange on a grid). Its first coefficients are
rounded one at a time, and the rest fitted again to absorb the rounding.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp, mpf

Real = Any  # mpmath has no type annotations
PRECISION = {"float": 24, "double": 53}
GRID_POINTS = 600


class Fit(NamedTuple):
    """A function to approximate; ``weight`` turns its error into the result's relative error."""

    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: float
    high: float
    terms: dict[str, int]


def odd_tail(function: Callable[[Real], Real], high: float, terms: dict[str, int]) -> Fit:
    """Fit P in ``function(r) = r + r**3 * P(r*r)``, for ``r*r`` up to ``high``."""
    return Fit(
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        0, high, terms,
    )  # fmt: skip


def log_ratio(z: Real) -> Real:
    """``log((1 + s) / (1 - s)) / s`` for ``z = s*s``."""
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def erfc_exponent(high: float, terms: dict[str, int]) -> Fit:
    """Fit P in ``erfc(1 + t) = exp(P(t))``; the floor on the weight keeps P tame far out."""
    floor = 100 * mp.erfc(1 + high)
    return Fit(lambda t: mp.log(mp.erfc(1 + t)), lambda t: mp.erfc(1 + t) + floor, 0, high, terms)


def erfc_ratio(high: float, terms: dict[str, int]) -> Fit:
    """Fit P in ``erfc(a) = exp(-a*a) (1 + P((a - 3) / (a + 3))) / (2a + 1)``, from ``a = 3/4``."""

    def function(q: Real) -> Real:
        a = 3 * (1 + q) / (1 - q)
        return mp.erfc(a) * mp.exp(a * a) * (2 * a + 1) - 1

    return Fit(function, lambda q: 1 / (1 + function(q)), -0.6, (high - 3) / (high + 3), terms)


def fits() -> list[tuple[str, Fit]]:
    """Every polynomial. The "wide" ones serve float32 functions that compute in double."""
    # fmt: off
    return [
        ("exp_tail", Fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / abs(mp.expm1(r)), -0.3467, 0.3467, {"float": 5, "double": 11})),
        ("plain_exp_tail", Fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), -0.3467, 0.3467, {"float": 5, "double": 10})),
        ("sinh_tail", odd_tail(mp.sinh, 0.1202, {"float": 3, "double": 5})),
        ("cosh_tail", Fit(lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, 0, 0.1202, {"float": 3, "double": 6})),
        ("log_tail", Fit(lambda z: (log_ratio(z) - 2) / z, lambda z: z / 2, 0, 0.02944, {"float": 3, "double": 7})),
        ("narrow_log_tail", Fit(lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / abs(mp.log1p(f)), -0.293, 0.4143, {"float": 9})),
        ("fine_log_tail", Fit(lambda z: (log_ratio(z) - 2 - 2 * z / 3) / z**2, lambda z: z**2 / 2, 0, 0.02944, {"double": 8})),
        ("wide_log2", Fit(lambda z: log_ratio(z) / mp.ln2, lambda z: mp.ln2 / 2, 0, 0.02944, {"double": 5})),
        ("wide_exp2_tail", Fit(lambda r: (2**r - 1) / r, lambda r: abs(r) / 2**r, -0.5, 0.5, {"double": 6})),
        ("wide_sin_tail", odd_tail(mp.sin, 2.4675, {"double": 4})),
        ("sin_tail", odd_tail(mp.sin, 0.6169, {"double": 6})),
        ("cos_tail", Fit(lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2, lambda z: z**2 / mp.cos(mp.sqrt(z)), 0, 0.6169, {"double": 6})),
        ("tan_tail", odd_tail(mp.tan, 0.63, {"float": 7})),
        ("tan_tail", odd_tail(mp.tan, 0.6169, {"double": 15})),
        ("asin_tail", odd_tail(mp.asin, 0.25, {"float": 5, "double": 12})),
        ("atan_tail", odd_tail(mp.atan, 0.25, {"float": 5, "double": 12})),
        ("erf_tail", Fit(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)), 0, 1, {"float": 7, "double": 13})),
        ("erfc_exponent", erfc_exponent(3, {"float": 7})),
        ("erfc_exponent", erfc_exponent(5, {"double": 18})),
        ("erfc_ratio", erfc_ratio(10.5, {"float": 9})),
        ("erfc_ratio", erfc_ratio(27.5, {"double": 21})),
        ("exp2_tail", Fit(lambda r: (2**r - 1) / r, lambda r: abs(r) / 2**r, -0.5, 0.5, {"float": 6, "double": 11})),
        ("inverse_cbrt", Fit(lambda f: 1 / mp.cbrt(1 + f), lambda f: mp.cbrt(1 + f), -0.293, 0.4143, {"double": 6})),
    ]
    # fmt: on


def rounded(value: Real, c_type: str) -> Real:
    """The nearest number of that C type."""
    with mp.workprec(PRECISION[c_type]):
        return +value


def alternating_peaks(errors: list[Real], level: Real, count: int) -> list[int]:
    """The positions of ``count`` peaks of alternating sign that reach ``level``."""
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if abs(error) < 0.999 * level:
            continue
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(
    xs: list[Real], ys: list[Real], weights: list[Real], terms: int
) -> tuple[list[Real], Real]:
    """The polynomial with the least weighted error at these points, and that error."""
    points = [(2 * i + 1) * len(xs) // (2 * terms + 3) for i in range(terms + 1)]
    while True:
        system = [
            [xs[p] ** k for k in range(terms)] + [(-1) ** i / weights[p]]
            for i, p in enumerate(points)
        ]
        *coefficients, level = mp.lu_solve(mp.matrix(system), mp.matrix([ys[p] for p in points]))
        errors = [
            w * (mp.polyval(coefficients[::-1], x) - y)
            for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        worst = max(map(abs, errors))
        if worst <= 1.001 * abs(level):
            return coefficients, worst
        points = alternating_peaks(errors, abs(level), terms + 1)


def polynomial(fit: Fit, c_type: str) -> dict[str, Any]:
    """The rounded coefficients, lowest first, and their worst weighted error as a power of two."""
    angles = [mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    xs = [fit.low + (fit.high - fit.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys, weights = list(map(fit.function, xs)), list(map(fit.weight, xs))
    terms = fit.terms[c_type]
    fixed: list[Real] = []
    rest_ys, rest_weights = ys, weights
    for _ in range(2):
        fixed.append(rounded(remez(xs, rest_ys, rest_weights, terms - len(fixed))[0][0], c_type))
        rest_ys = [(y - fixed[-1]) / x for x, y in zip(xs, rest_ys, strict=True)]
        rest_weights = [w * abs(x) for x, w in zip(xs, rest_weights, strict=True)]
    fixed += [rounded(c, c_type) for c in remez(xs, rest_ys, rest_weights, terms - 2)[0]]
    error = max(
        abs(w * (mp.polyval(fixed[::-1], x) - y)) for x, y, w in zip(xs, ys, weights, strict=True)
    )
    return {
        "log2_error": round(float(mp.log(error, 2)), 1),
        "coefficients": list(map(float, fixed)),
    }


def parts(value: Real, c_type: str, count: int) -> list[float]:
    """``value`` as a sum of ``count`` numbers of that C type, largest first."""
    head = rounded(value, c_type)
    return [float(head), *(parts(value - head, c_type, count - 1) if count > 1 else [])]


def derive() -> dict[str, Any]:
    """The content of coefficients.json."""
    with mp.workprec(1400):
        # Two leading zero words let the huge-angle reduction index from any exponent.
        bits = int(mp.floor(2 / mp.pi * 2 ** (64 * 20)))
        words = [f"{bits >> 64 * i & 2**64 - 1:#018x}" for i in reversed(range(22))]
    with mp.workprec(300):
        values = {
            "ln2": (mp.ln2, 2), "log2_e": (1 / mp.ln2, 2), "log10_e": (1 / mp.ln10, 2),
            "half_pi": (mp.pi / 2, 3), "two_over_pi": (2 / mp.pi, 1), "two_thirds": (mpf(2) / 3, 2),
            "sqrt_half": (mp.sqrt(0.5), 2), "cbrt_two": (mp.cbrt(2), 1),
        }  # fmt: skip
        constants = {
            name: {t: parts(+v, t, count) for t in PRECISION} for name, (v, count) in values.items()
        }
        polynomials: dict[str, dict[str, Any]] = {}
        for name, fit in fits():
            polynomials.setdefault(name, {}).update({t: polynomial(fit, t) for t in fit.terms})
    return {"constants": constants, "polynomials": polynomials, "two_over_pi_words": words}


if __name__ == "__main__":
    Path(__file__).with_name("coefficients.json").write_text(json.dumps(derive(), indent=1) + "\n")
