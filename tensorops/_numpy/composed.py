"""NumPy's functions that are a few ops."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tensorops._core import Handle, functions, quietly
from tensorops._numpy import simple
from tensorops._numpy.arguments import (
    WEAK,
    in_c_order,
    is_integer,
    is_numpys_own,
    operand,
    tensor,
)  # fmt: skip


def diff(a: Any, n: Any = 1, axis: Any = -1, *ends: Any, **named_ends: Any) -> Any:
    if ends or named_ends or not (is_integer(n) and is_integer(axis)) or n < 0 or not a.ndim:
        return NotImplemented
    before = [slice(None)] * (normalize_axis_index(axis, a.ndim) if n else 0)
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not all(isinstance(each, list | tuple | Handle) for each in (condlist, choicelist)):
        return NotImplemented
    conditions, choices = list(map(tensor, condlist)), list(map(operand, [*choicelist, default]))
    if len(conditions) != len(choices) - 1 or {each.dtype.kind for each in conditions} != {"b"}:
        return NotImplemented
    if not all(map(is_numpys_own, choices)):
        return NotImplemented
    dtype = np.result_type(*(getattr(choice, "dtype", choice) for choice in choices))
    # Once the dtype is settled, NumPy casts Python numbers as it does arrays.
    *choices, last = (np.asarray(each) if type(each) in WEAK else each for each in choices)
    if not all(np.can_cast(choice.dtype, dtype, "same_kind") for choice in choices):
        return NotImplemented
    result: Any = last if isinstance(last, Handle) else last.astype(dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = functions.where(condition, choice, result, dtype=dtype)
    return in_c_order(result) if result.ndim else quietly(np.array, result)


def outer(a: Any, b: Any, out: Any = None) -> Any:
    return functions.mul(tensor(a).ravel()[:, None], tensor(b).ravel(), out=out)


def polyval(p: Any, x: Any) -> Any:
    x = tensor(x)
    y = np.zeros_like(x)
    for coefficient in tensor(p):
        y = y * x + coefficient
    return y


def _holds_everywhere(truths: Any) -> bool:
    return bool(functions.all(tensor(truths))._values())


def allclose(*args: Any, **kwargs: Any) -> Any:
    close = simple.isclose(*args, **kwargs)
    return close if close is NotImplemented else _holds_everywhere(close)


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    try:
        x, y = tensor(a1), tensor(a2)
    except ValueError:  # a ragged list
        return False
    if x.shape != y.shape:
        return False
    return _holds_everywhere((x == y) | ((x != x) & (y != y)) if equal_nan else x == y)
