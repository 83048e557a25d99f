"""What pandas and xarray objects have in common."""

import operator
from typing import Any

import numpy as np

from tensorops._core import HUGE_FACTOR, OPERATOR_NAMES, Handle, Helpers, is_usual_dtype
from tensorops._lazy_array import LazyArray

# By Python's function for an operator, its number among the helpers' spellings.
OPERATORS = {
    getattr(operator, f"__{name}__"): number
    for number, name in enumerate(OPERATOR_NAMES)
    if name != "matmul"
}


def is_large(helpers: Helpers, size: int) -> bool:
    """Whether an object of that many elements is worth fusing."""
    return size > 0 and size >= HUGE_FACTOR * helpers.large


def is_plain(value: Any) -> bool:
    """Whether it is a number or an array of them, pending or not, whose arithmetic is NumPy's."""
    if isinstance(value, Handle):
        return isinstance(value, LazyArray) and value._is_traced
    if type(value) is np.ndarray or (
        isinstance(value, np.generic) and type(value).__module__ == "numpy"
    ):
        return value.dtype.kind in "biuf" and is_usual_dtype(value.dtype)
    return type(value) in (bool, int, float)


def is_elementwise(function: Any, kwargs: dict[str, Any]) -> bool:
    """For an operator or a ufunc with one result, and no ``out``."""
    if isinstance(function, np.ufunc):
        return function.nout == 1 and function.signature is None and not kwargs
    return any(function is each for each in (abs, *OPERATORS))
