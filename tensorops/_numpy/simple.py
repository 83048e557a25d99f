"""NumPy's functions and ufuncs that are ops or views of tensorops."""

import sys
from typing import Any

import numpy as np

from tensorops._core import (
    Handle,
    View,
    assign,
    call_op,
    functions,
    is_numpy_code,
    is_usual_dtype,
    quietly,
    take,
)
from tensorops._numpy import reductions
from tensorops._numpy.arguments import (
    UNSET,
    WEAK,
    Rule,
    are_plain,
    copy_as,
    element,
    in_c_order,
    is_integer,
    is_numpys_own,
    is_real,
    is_tensor,
    operand,
    strong,
    tensor,
)  # fmt: skip
from tensorops._numpy.foreign import call_foreign
from tensorops._numpy.scans import accumulate
from tensorops._table import ELEMENTWISE

_ROWS = {getattr(np, row.ufunc): row for row in ELEMENTWISE if row.ufunc}
# Ufuncs that compute what an op does, but by dtype rules of their own.
ALIKE = {
    "numpy": {"rint": "round", "fabs": "abs", "radians": "deg2rad", "degrees": "rad2deg"},
    "scipy.special": {row.special: row.name for row in ELEMENTWISE if row.special},
}
# NumPy has these too, so in NumPy code the op would not say whose bits are wanted.
_ALIKE_ON_TENSORS = {name: name for name in ("expm1", "log1p", "exp2", "cbrt")}
_REDUCING = {
    ufunc: reductions.reduction(function)
    for ufunc, function in [
        (np.add, np.sum), (np.multiply, np.prod), (np.minimum, np.min), (np.maximum, np.max),
        (np.logical_and, np.all), (np.logical_or, np.any),
    ]
}  # fmt: skip
_DEFAULTS = {"casting": "same_kind", "order": "K", "subok": True}
_CASTINGS = ("no", "equiv", "safe", "same_kind")


def _op_for(ufunc: np.ufunc, inputs: Any, dtype: Any) -> tuple[Rule | None, Any]:
    """The op, and the dtype to ask it for."""
    if ufunc in _ROWS:
        return getattr(functions, _ROWS[ufunc].name), dtype
    others = [] if is_numpy_code(*inputs) else [("scipy.special", _ALIKE_ON_TENSORS)]
    for module, names in [*ALIKE.items(), *others]:
        if ufunc.__name__ in names and getattr(sys.modules.get(module), ufunc.__name__, 0) is ufunc:
            kinds = [getattr(value, "dtype", type(value)) for value in map(operand, inputs)]
            signature = (None,) * ufunc.nin + (dtype,)
            dtype = ufunc.resolve_dtypes((*kinds, None), signature=signature)[-1]
            return None if dtype.kind == "c" else getattr(functions, names[ufunc.__name__]), dtype
    return None, dtype


def _is_default(key: str, value: Any) -> bool:
    return key in _DEFAULTS and isinstance(value, str | bool) and value == _DEFAULTS[key]


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
    if not are_plain((*inputs, *keywords.values())):
        return NotImplemented
    if method == "reduce" and ufunc in _REDUCING:
        return _REDUCING[ufunc](*inputs, **{"axis": 0} | keywords)
    if method == "accumulate":
        return accumulate(ufunc, *inputs, **keywords)
    rest = {key: value for key, value in keywords.items() if not _is_default(key, value)}
    (out, *_), dtype, mask = (
        rest.pop("out", [None]),
        rest.pop("dtype", None),
        rest.pop("where", True),
    )
    op, dtype = _op_for(ufunc, inputs, dtype)
    if op is None and method == "__call__" and mask is True and not rest:
        return call_foreign(ufunc, list(map(operand, inputs)), out, dtype)
    if op is None or rest or method not in ("__call__", "outer"):
        return NotImplemented
    if method == "outer":
        if any(type(each) in WEAK for each in inputs):  # NumPy 2.6 keeps them weak, and 2.4 not
            return NotImplemented
        x, y = map(strong, inputs)
        inputs = x[(..., *[None] * y.ndim)], y
    if mask is True:
        return op(*inputs, out=out, dtype=dtype)
    mask, inputs = operand(mask), list(map(operand, inputs))
    if getattr(mask, "dtype", None) != np.bool_:
        return NotImplemented
    row = _ROWS.get(ufunc)
    # What is not selected must earn no warning and no error.
    if row and (row.divides or row.name == "pow"):
        if hasattr(inputs[-1], "dtype"):
            inputs[-1] = functions.where(mask, inputs[-1], np.ones((), inputs[-1].dtype))
        elif type(inputs[-1]) is int and (inputs[-1] == 0 if row.divides else inputs[-1] < 0):
            return NotImplemented
    result = op(*inputs, dtype=dtype)
    if out is None:
        return functions.where(mask, result, np.zeros((), result.dtype))
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot cast the result from {result.dtype} to {out.dtype} 'same_kind'")
    return call_op("masked_fill_", (result, mask, out), (), out, out.dtype)


def clip(a: Any, a_min: Any = UNSET, a_max: Any = UNSET, out: Any = None, **kwargs: Any) -> Any:
    if a_min is UNSET and a_max is UNSET:
        return clip_method(a, out=out, **kwargs)
    if a_min is UNSET or a_max is UNSET or kwargs:
        return NotImplemented
    return clip_method(a, a_min, a_max, out)


def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> Any:
    if kwargs or (min is None and max is None) or type(out) is tuple:
        return NotImplemented
    if not all(map(is_numpys_own, (a, min, max))):
        return NotImplemented
    return functions.clamp(strong(a), min, max, out=out)


def where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2 or not all(map(is_numpys_own, choices)):
        return NotImplemented
    result = functions.where(condition, *choices)
    return result if result.ndim else quietly(np.array, result)  # which is no scalar


def round_(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a = tensor(a)
    if not is_integer(decimals) or not is_numpys_own(a) or type(out) is tuple:
        return NotImplemented
    if a.dtype.kind == "f" and not decimals:
        return functions.round(a, out=out)
    if out is not None:  # in whose dtype NumPy would scale
        same = a.dtype.kind == "f" and getattr(out, "dtype", None) == a.dtype
        return functions.round(a, decimals, out=out) if same else NotImplemented
    is_scaled = a.dtype.kind == "f" or (a.dtype.kind in "iu" and decimals < 0)
    if is_scaled and a._in_c_order and a.dtype.isnative:
        return functions.round(a, decimals)
    return quietly(np.round, a, decimals)


def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if not is_real(nan) or not all(value is None or is_real(value) for value in (posinf, neginf)):
        return NotImplemented
    if x.dtype.kind == "c" or not (x.dtype.isnative and is_numpys_own(x) and (copy or x.ndim)):
        return NotImplemented
    if not copy and x.dtype.kind in "biu":
        return x
    return functions.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    for tolerance in (rtol, atol):  # a NumPy scalar may widen the sum that it is part of
        if type(tolerance) not in (int, float) and not (
            isinstance(tolerance, np.floating) and np.can_cast(tolerance.dtype, tensor(b).dtype)
        ):
            return NotImplemented
    if not (is_numpys_own(a) and is_numpys_own(b)):
        return NotImplemented
    if is_tensor(b) and b.dtype.kind in "biu" and not b._in_c_order:
        b = copy_as(b, float)
    return functions.isclose(a, b, rtol=rtol, atol=atol, equal_nan=equal_nan)


def astype(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    device: str | None = None,
) -> Any:
    dtype = np.dtype(dtype)
    if casting != "unsafe" and not (casting in _CASTINGS and np.can_cast(x.dtype, dtype, casting)):
        return NotImplemented
    if device not in (None, "cpu") or type(copy) is not bool:
        return NotImplemented
    if order == "A":
        order = "K" if not copy and x.dtype == dtype and x.flags.forc else "CF"[x.flags.fnc]
    if is_numpy_code(x) and not is_usual_dtype(dtype):
        return quietly(np.ndarray.astype, x, dtype, order, copy=copy)
    if copy or x.dtype != dtype:
        x = copy_as(x, dtype)
    if order == "K" or (order == "C" and x.ndim and copy):
        return x if order == "K" else x.copy()
    return quietly(np.ndarray.astype, x, dtype, order, copy=False)


def like(function: Rule, *fill: Any) -> Rule:
    """In a fused function, these are constants that take no memory."""

    def rule(*args: Any, **kwargs: Any) -> Any:
        if not args or (fill and args[0]._runs_at_once):
            return quietly(function, *args, **kwargs)
        a, args = args[0], args[1:]
        given = dict(zip(("fill_value", "dtype")[len(fill) :], args, strict=False)) | kwargs
        value, dtype = fill[0] if fill else given.pop("fill_value"), given.pop("dtype", None)
        if given or len(args) + len(fill) > 2 or not a.ndim:
            return quietly(function, a, *args, **kwargs)
        dtype = a.dtype if dtype is None else np.dtype(dtype)
        if np.ndim(value) or not dtype.isnative:
            return quietly(function, a, *args, **kwargs)
        if not isinstance(value, Handle) or not np.can_cast(value.dtype, dtype, "same_kind"):
            value = quietly(np.full, (), value, dtype)
        return call_op("full_like", (value, a), (), None, dtype)

    return rule


def fill(a: Any, value: Any) -> Any:
    if not is_tensor(value):
        return assign(a, element(value, a.dtype))
    is_safe = not value.ndim and np.can_cast(value.dtype, a.dtype)
    return assign(a, value) if is_safe else NotImplemented


def take_(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    a, indices = strong(a), strong(indices)
    if a.ndim != 1 or not a.dtype.isnative or out is not None or mode != "raise":
        return NotImplemented
    if not (axis is None or (is_integer(axis) and axis in (0, -1))):
        return NotImplemented
    if indices.dtype.kind not in "iu":
        return NotImplemented
    if not indices.ndim:
        return tensor(a)[int(indices)]
    return in_c_order(take(a, indices))


def angle(z: Any, deg: bool = False) -> Any:
    return functions.angle(z) * (180 / np.pi) if deg else functions.angle(z)


def conjugate(a: Any, out: Any = None, /) -> Any:
    if out is not None or not is_numpys_own(a):
        return NotImplemented
    return functions.conj(a) if a.dtype.kind == "c" else a


def at_least(function: Rule) -> Rule:
    view = View(function)
    return lambda *arrays: view(*arrays) if len(arrays) == 1 else NotImplemented


def squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None:  # reading the shape tells a recording that the rank depends on it
        axis = tuple(axis for axis, length in enumerate(a.shape) if length == 1)
    return a._view(np.ndarray.squeeze, axis)


def result_type(*arrays: Any) -> Any:
    return np.result_type(*(a.dtype if isinstance(a, Handle) else a for a in arrays))


def size(a: Any, axis: Any = None) -> Any:
    return np.size(np.broadcast_to(0, a.shape), axis)
