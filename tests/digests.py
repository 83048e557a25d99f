"""A digest of each inexact function's results, on inputs that are the same on any machine."""

import hashlib

import numpy as np
from oracle import INEXACT, ROWS

import tensorops as to


def inputs(dtype, seed):
    """Arbitrary bit patterns, and values near 1 at several scales."""
    raw = np.frombuffer(hashlib.shake_128(bytes([seed])).digest(2**17), "<i4")
    scaled = [raw * 2.0**exponent for exponent in (-36, -31, -28, -24, -10)]
    return np.concatenate([raw.view(dtype), *scaled], dtype=dtype)


def digest(*results):
    canonical = [np.where(np.isnan(result), np.nan, result).tobytes() for result in results]
    return hashlib.sha256(b"".join(canonical)).hexdigest()[:12]


def digests():
    operands = [[inputs(dtype, seed) for seed in range(2)] for dtype in ("float32", "float64")]
    found = {
        name: digest(*(getattr(to, name)(*pair[: len(ROWS[name].operands)]) for pair in operands))
        for name in sorted(INEXACT)
    }
    tables = [x[-150_000:].reshape(500, 300) / x.dtype.type(3) for x, _ in operands]
    for name in ("sum", "prod", "var", "logsumexp", "softmax"):
        data = tables if name == "sum" else [1 + x / 256 for x in tables]
        found[name] = digest(*(getattr(to, name)(x, axis) for x in data for axis in (None, 0, 1)))
    return found | complex_digests(operands) | bfloat16_digests(operands[0])


def complex_digests(operands):
    pairs = [[x.view(np.result_type(x, 1j)) for x in pair] for pair in operands]
    found = {}
    for name in ("mul", "div", "square", "reciprocal", "abs", "sqrt", "exp", "log", "angle"):
        results = [getattr(to, name)(*pair[: len(ROWS[name].operands)]) for pair in pairs]
        found[f"complex {name}"] = digest(*(part for z in results for part in (z.real, z.imag)))
    return found


def bfloat16_digests(floats):
    x, y = (to.astype(values, "bfloat16") for values in floats)
    results = {"div": to.div(x, y), "exp": to.exp(x), "sum": to.sum(x[-150_000:])}
    return {f"bfloat16 {name}": digest(to.astype(z, "float32")) for name, z in results.items()}
