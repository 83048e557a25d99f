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
    return found | {"sum": digest(*(to.sum(x, axis) for x in tables for axis in (None, 0, 1)))}
