"""Random operands."""

import importlib
from typing import Any

import numpy as np

RNG = np.random.default_rng(0)


def uniform(shape: Any, dtype: str = "float32", low: float = 0.1, high: float = 10) -> Any:
    """Random values; each call gives others."""
    if dtype == "bfloat16":
        importlib.import_module("ml_dtypes")  # which teaches NumPy the name
    if dtype.startswith("complex"):
        real, imag = (uniform(shape, "float64", low, high) for _ in range(2))
        return (real + 1j * imag).astype(dtype)
    values: Any = RNG.random(shape, np.float64 if dtype == "float64" else np.float32)
    values *= high - low
    values += low
    return values.astype(dtype, copy=False)


def several(count: int, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """That many results of `uniform`."""
    return tuple(uniform(*args, **kwargs) for _ in range(count))


def half_zero(shape: Any, dtype: str = "float32") -> Any:
    """Random values, of which half are 0."""
    return uniform(shape, dtype) * RNG.integers(0, 2, shape, np.bool_)
