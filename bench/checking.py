"""Whether a contender's result is NumPy's."""

import os
from typing import Any

import numpy as np

# Loose enough for NumPy's own float32 sums, which drift.
TOLERANCES = {"float64": 1e-9, "complex128": 1e-9, "float16": 1e-2, "bfloat16": 5e-2}
FLOAT32_TOLERANCE = 2e-3
BLOCK = 2**15  # compared in cache, with no large temporaries
SAMPLE = 2**16


def is_exact() -> bool:
    """Whether this process has fused code give every bit of the plain code's results."""
    return "exact" in os.environ.get("TENSOROPS_FUSE", "").split(",")


def exact_environment() -> dict[str, str]:
    """What makes a new process so, and keeps this one's other choices."""
    modes = [*filter(None, os.environ.get("TENSOROPS_FUSE", "").split(","))]
    return {"TENSOROPS_FUSE": ",".join(dict.fromkeys([*modes, "exact"]))}


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _wrong(found: Any, wanted: Any) -> int:
    """How many elements of two flat arrays differ by more than rounding explains."""
    if wanted.dtype.kind in "biu":
        return int(np.count_nonzero(found != wanted))
    tolerance = TOLERANCES.get(wanted.dtype.name, FLOAT32_TOLERANCE)
    wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
    wrong = 0
    for start in range(0, wanted.size, BLOCK):
        a, b = found[start : start + BLOCK], wanted[start : start + BLOCK]
        if not np.array_equal(a, b):
            a, b = a.astype(wide), b.astype(wide)
            # Cancellation leaves errors in proportion to the typical value.
            typical = min(1, np.nanmean(np.abs(b[:256])))
            close = np.isclose(a, b, tolerance, tolerance * typical, equal_nan=True)
            wrong += close.size - int(np.count_nonzero(close))
    return wrong


def have_same_bits(a: Any, b: Any) -> bool:
    """So -0 is not +0, but one NaN is as good as another."""
    a, b = np.asarray(a), np.asarray(b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.dtype.kind == "c":
        return have_same_bits(a.real, b.real) and have_same_bits(a.imag, b.imag)
    if a.dtype.kind in "biu":
        return np.array_equal(a, b)
    return bool(np.where(a != a, b != b, (a == b) & (np.signbit(a) == np.signbit(b))).all())


def check_ours(result: Any, wanted: Any, in_every_bit: bool = False) -> None:
    """Every element of every result must agree, and so must the type, dtype and shape."""
    for a, b in zip(_parts(result), _parts(wanted), strict=True):
        forms = [(type(x).__name__, np.asarray(x).dtype.name, np.shape(x)) for x in (a, b)]
        if forms[0] != forms[1]:
            raise AssertionError(f"tensorops gives {forms[0]}, and NumPy {forms[1]}")
        if wrong := _wrong(np.ravel(a), np.ravel(b)):
            raise AssertionError(f"tensorops disagrees with NumPy in {wrong} elements")
        if in_every_bit and not have_same_bits(a, b):
            raise AssertionError("tensorops has other bits than NumPy")


def check_peer(name: str, result: Any, wanted: Any) -> None:
    """A sample from all over the last result shows that the peer was given the right formula."""
    a, b = _parts(result)[-1], np.asarray(_parts(wanted)[-1])
    if str(getattr(a, "dtype", "")) == "torch.bfloat16":
        a = a.float()
    step = b.size // SAMPLE | 1
    sample = b.flat[::step]
    # A peer that computes in another precision may differ at a threshold or a pole.
    if np.shape(a) != b.shape or _wrong(np.asarray(a).flat[::step], sample) > sample.size / 1000:
        raise AssertionError(f"{name} disagrees with NumPy")
