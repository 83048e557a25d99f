"""NumPy's reductions and statistics."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tensorops._astype import astype
from tensorops._core import (
    LeftToNumPyError,
    call_op,
    functions,
    is_numpy_code,
    is_usual_dtype,
    quietly,
)
from tensorops._numpy.arguments import (
    UNSET,
    Rule,
    copy_as,
    element,
    is_axes,
    is_flag,
    is_integer,
    is_numpys_own,
    is_real,
    strong,
    tensor,
)  # fmt: skip

# How a reduction takes in its initial value.
_JOINS: dict[str, Rule] = {
    "sum": functions.add, "prod": functions.mul, "min": functions.minimum, "max": functions.maximum,
}  # fmt: skip
_SUMS, _EXTREMES = "dtype out keepdims initial where", "out keepdims initial where"
# NumPy's parameters after the axis.
_PARAMETERS = {
    "sum prod nansum": _SUMS,
    "mean nanmean": "dtype out keepdims where",
    "min max nanmin nanmax": _EXTREMES,
    "any all": "out keepdims where",
    "var std nanvar nanstd": "dtype out ddof keepdims where",
    "argmin argmax": "out keepdims",
    "count_nonzero": "keepdims",
}
_SKIPPING_NAN = ("nansum", "nanmean", "nanvar", "nanstd")
_MASKED_ON_COMPLEX = ("sum", "nansum", "mean", "any", "all")
_EXTREME_NAMES = ("min", "max", "nanmin", "nanmax")
_COUNTS_IN_INTS = not hasattr(np.count_nonzero(np.ones(1)), "dtype")  # before NumPy 2.3


def reduction(function: Any) -> Rule:
    """The rule of a function, or of the ndarray method that takes the same arguments."""
    name = {"amin": "min", "amax": "max"}.get(function.__name__, function.__name__)
    names = next(text for group, text in _PARAMETERS.items() if name in group.split()).split()
    op, needs_a_float = getattr(functions, name), name in _SKIPPING_NAN

    def reduce(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        a = strong(a)
        if axis is not None and not (a.ndim and is_axes(axis)):
            return NotImplemented
        if needs_a_float and not is_numpys_own(a):
            return NotImplemented
        if name == "count_nonzero" and _COUNTS_IN_INTS and axis is None and is_numpy_code(a):
            return NotImplemented if args or kwargs else int(op(a))
        if not args and (not kwargs or (len(kwargs) == 1 and kwargs.get("keepdims") is True)):
            return op(a, axis, **kwargs)
        given = {
            key: value
            for key, value in (*zip(names, args, strict=False), *kwargs.items())
            if value is not (None if key in ("dtype", "out") else UNSET)
        }
        if "correction" in given and "ddof" not in given:
            given["ddof"] = given.pop("correction")
        if len(args) > len(names) or "out" in given or not set(given) <= set(names):
            return NotImplemented
        return _reduce(name, a, axis, **given)

    return reduce


def _reduce(
    name: str,
    a: Any,
    axis: Any,
    keepdims: Any = False,
    ddof: Any = 0,
    where: Any = True,
    initial: Any = UNSET,
    dtype: Any = None,
) -> Any:
    masks = [] if where is True else [tensor(where)]
    if not is_flag(keepdims) or not is_real(ddof):
        return NotImplemented
    if masks and not _takes_mask(name, tensor(a), masks[0], axis, initial):
        return NotImplemented
    if dtype is not None:
        dtype = np.dtype(dtype)
        if not (_computes_as(name, a.dtype, dtype) and is_usual_dtype(dtype)):
            return NotImplemented
        # NumPy casts floats a buffer at a time, and that decides the order of their sum.
        if not is_numpy_code(a) or dtype.kind != "f" or name in _EXTREME_NAMES:
            a, dtype = _as(dtype, a), None
    if initial is not UNSET:
        if (
            is_numpy_code(a)
            and (a.dtype if dtype is None else dtype).kind in "fc"
            and (name not in _EXTREME_NAMES)
        ):
            raise LeftToNumPyError  # which starts from it
        if not _joins_last(name, a, initial):
            return NotImplemented
    options = (axis, keepdims, ddof) if name.endswith(("var", "std")) else (axis, keepdims)
    result = call_op(name, (a, *masks), options, None, dtype)
    return result if initial is UNSET else _JOINS[name](result, element(initial, result.dtype))


def _takes_mask(name: str, a: Any, mask: Any, axis: Any, initial: Any) -> bool:
    if mask.dtype != bool or (initial is UNSET and name.endswith(("min", "max"))):
        return False
    if a.dtype.kind == "c" and name not in _MASKED_ON_COMPLEX:
        return False
    # The mask has a say in the result's memory order.
    return bool(axis is None or a.ndim <= 2 or a._in_c_order)


def _computes_as(name: str, given: np.dtype[Any], dtype: np.dtype[Any]) -> bool:
    """Whether NumPy's `dtype=` is the same as casting the operand first."""
    if name in _JOINS and dtype in (np.int64, np.uint64):
        return given.kind in "biu"
    if dtype not in (np.float32, np.float64) or given.kind == "c":
        return False
    # NumPy takes the deviations from the mean in another dtype.
    if name in ("nanvar", "nanstd") and given.kind == "f":
        return given == dtype
    return not name.endswith(("var", "std")) or np.can_cast(given, dtype)


def _joins_last(name: str, a: Any, initial: Any) -> bool:
    """NumPy starts from the initial value, which may keep its total from overflowing."""
    if name not in _JOINS or not a.size or not is_real(initial):
        return False
    if name in ("min", "max") or a.dtype.kind in "biu" or initial == (name == "prod"):
        return True
    # Below half a unit in the last place of the largest float32.
    return bool(name == "sum" and a.dtype.itemsize > 2 and abs(float(initial)) < 2.0**103)


def _widened(x: Any) -> Any:
    """Products and sums of float16 leave its range too soon, so they round once, at the end."""
    return _as(np.dtype(np.float32), x) if x.dtype.type is np.float16 else x


def _as(dtype: np.dtype[Any], x: Any) -> Any:
    return x if x.dtype == dtype else astype(x, dtype)


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    a, as_numpy = tensor(a), is_numpy_code(a, weights)
    if returned or not is_flag(keepdims) or not is_axes(axis) or not is_numpys_own(a):
        return NotImplemented
    if not a.size or not a.ndim:
        return quietly(np.average, a, axis, weights, keepdims=keepdims)
    if weights is None:
        return functions.mean(a, axis, keepdims)
    weights = tensor(weights)
    if not is_numpys_own(weights):
        return NotImplemented
    if weights.shape != a.shape:
        if not is_integer(axis) or weights.shape != (a.shape[normalize_axis_index(axis, a.ndim)],):
            return NotImplemented
        weights = weights[(*[None] * (axis % a.ndim), ..., *[None] * (a.ndim - 1 - axis % a.ndim))]
    dtype = np.result_type(a.dtype, weights.dtype, *["f8"] * (a.dtype.kind in "biu"))
    wide = np.promote_types(dtype, np.float32)
    if not as_numpy:
        total = functions.sum(_as(wide, weights), axis, keepdims)
    elif wide != dtype:
        raise LeftToNumPyError
    elif is_numpy_code(weights):
        total = call_op("sum", (weights,), (axis, keepdims), None, dtype)
    else:
        total = tensor(np.sum(weights._values(), axis, dtype, keepdims=keepdims))
    if not total._values().all():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return _as(dtype, functions.sum(functions.mul(a, weights, dtype=wide), axis, keepdims) / total)


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    if out is not None or not is_flag(keepdims) or not is_axes(axis):
        return NotImplemented
    return functions.sub(functions.max(a, axis, keepdims), functions.min(a, axis, keepdims))


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if not (ord is None or type(ord) is str or is_real(ord)):
        return NotImplemented
    if not is_axes(axis) or not is_flag(keepdims):
        return NotImplemented
    x = tensor(x)
    if not x.ndim:
        return quietly(np.linalg.norm, x, ord, axis, keepdims)
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    x = x if x.dtype.kind in "fc" and is_numpys_own(x) else copy_as(x, float)
    is_default = ord is None and (axis is None or count in (1, 2))
    if is_default or (count, ord) in ((1, 2), (2, "fro"), (2, "f")):
        # NumPy leaves a whole array to the BLAS, and multiplies a complex one by its conjugate.
        if is_numpy_code(x) and (axis is None or x.dtype.char not in "fd"):
            raise LeftToNumPyError
        parts = [functions.real(x), functions.imag(x)] if x.dtype.kind == "c" else [x]
        first, *others = (functions.square(_widened(part)) for part in parts)
        length = functions.sqrt(functions.sum(sum(others, first), axis, keepdims))
        return _as(parts[0].dtype.newbyteorder("="), length)
    folds: dict[Any, Rule] = {1: functions.sum, math.inf: functions.max, -math.inf: functions.min}
    if count != 1 or ord not in folds:
        return NotImplemented
    if not x.size:
        return quietly(np.linalg.norm, x, ord, axis, keepdims)
    return folds[ord](abs(x), axis, keepdims)
