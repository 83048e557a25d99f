"""NumPy's functions and ufuncs that are ops or views of tensorops."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._astype import astype
from tensorops._core import Handle, View, as_array, assign, call_op, functions, quietly, take, wrap
from tensorops._rules.foreign import call_foreign
from tensorops._rules.scans import accumulate
from tensorops._table import ELEMENTWISE

Rule = Callable[..., Any]

_UNSET: Any = np._NoValue
_ROWS = {getattr(np, row.ufunc): row for row in ELEMENTWISE if row.ufunc}
# Ufuncs that compute what an op does, but by dtype rules of their own.
ALIKE = {
    "numpy": {"rint": "round", "fabs": "abs", "radians": "deg2rad", "degrees": "rad2deg"},
    "scipy.special": {"expit": "sigmoid"}
    | {name: name for name in ("erf", "erfc", "logit", "expm1", "log1p", "xlogy", "exp2", "cbrt")},
}
_REDUCING = {
    np.add: np.sum, np.multiply: np.prod, np.minimum: np.min, np.maximum: np.max,
    np.logical_and: np.all, np.logical_or: np.any,
}  # fmt: skip
# How a reduction takes in its initial value.
_JOINS: dict[str, Rule] = {
    "sum": functions.add, "prod": functions.mul, "min": functions.minimum, "max": functions.maximum,
}  # fmt: skip
_DEFAULTS = {"casting": "same_kind", "order": "K", "subok": True}


def operand(value: Any) -> Any:
    """A Tensor or a Python number as it is, and anything else as an array."""
    return (
        value
        if isinstance(value, Handle) or type(value) in (int, float, complex)
        else as_array(value)
    )


def tensor(value: Any) -> Any:
    """The value as a Tensor."""
    return value if isinstance(value, Handle) else wrap(as_array(value))


def _op_for(ufunc: np.ufunc, inputs: Any, dtype: Any) -> tuple[Rule | None, Any]:
    """The op, and the dtype to ask it for."""
    if ufunc in _ROWS:
        return getattr(functions, _ROWS[ufunc].name), dtype
    for module, names in ALIKE.items():
        if ufunc.__name__ in names and getattr(sys.modules.get(module), ufunc.__name__, 0) is ufunc:
            kinds = [getattr(value, "dtype", type(value)) for value in map(operand, inputs)]
            signature = (None,) * ufunc.nin + (dtype,)
            dtype = ufunc.resolve_dtypes((*kinds, None), signature=signature)[-1]
            return None if dtype.kind == "c" else getattr(functions, names[ufunc.__name__]), dtype
    return None, dtype


def _is_default(key: str, value: Any) -> bool:
    return key in _DEFAULTS and isinstance(value, str | bool) and value == _DEFAULTS[key]


def _ufunc(ufunc: np.ufunc, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
    if method == "reduce" and ufunc in _REDUCING:
        return TABLE[_REDUCING[ufunc]](*inputs, **{"axis": 0} | keywords)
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
        x, y = (value if isinstance(value, Handle) else as_array(value) for value in inputs)
        inputs = x[(..., *[None] * y.ndim)], y  # type: ignore[index]
    if mask is True:
        return op(*inputs, out=out, dtype=dtype)
    mask, inputs = operand(mask), list(map(operand, inputs))
    if getattr(mask, "dtype", None) != np.bool_:
        return NotImplemented
    row = _ROWS.get(ufunc)
    if row and (row.divides or row.name == "pow") and hasattr(inputs[-1], "dtype"):
        # What is not selected must earn no warning and no error.
        inputs[-1] = functions.where(mask, inputs[-1], np.ones((), inputs[-1].dtype))
    result = op(*inputs, dtype=dtype)
    if out is None:
        return functions.where(mask, result, np.zeros((), result.dtype))
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot cast the result from {result.dtype} to {out.dtype} 'same_kind'")
    return call_op("masked_fill_", (result, mask, out), (), out, out.dtype)


def _reduction(name: str, positional: str) -> Rule:
    """`positional` lists NumPy's parameters after the axis."""
    op, names = getattr(functions, name), positional.split()

    def reduce(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        if not args and (not kwargs or (len(kwargs) == 1 and kwargs.get("keepdims") is True)):
            return op(a, axis, **kwargs)
        pairs = (*zip(names, args, strict=False), *kwargs.items())
        given = {key: value for key, value in pairs if value is not None and value is not _UNSET}
        if "correction" in given and "ddof" not in given:
            given["ddof"] = given.pop("correction")
        if len(args) > len(names) or "out" in given or not set(given) <= set(names):
            return NotImplemented
        return _reduce(name, a if isinstance(a, Handle) else as_array(a), axis, **given)

    return reduce


def _reduce(
    name: str,
    a: Any,
    axis: Any,
    keepdims: Any = False,
    ddof: Any = 0,
    where: Any = True,
    initial: Any = None,
    dtype: Any = None,
) -> Any:
    masks = [] if where is True else [tensor(where)]
    if not isinstance(keepdims, int | np.bool_) or (masks and masks[0].dtype != bool):
        return NotImplemented
    if initial is None and masks and name.endswith(("min", "max")):
        return NotImplemented
    if initial is not None and (name not in _JOINS or not a.size or np.ndim(initial)):
        return NotImplemented
    if dtype is not None:
        integers = (np.int64, np.uint64) if name in _JOINS else ()
        if np.dtype(dtype) not in (np.float32, np.float64, *integers) or a.dtype.kind == "c":
            return NotImplemented
        a = astype(a, dtype)
    options = (axis, keepdims, ddof) if name.endswith(("var", "std")) else (axis, keepdims)
    result = call_op(name, (a, *masks), options)
    return result if initial is None else _JOINS[name](result, np.array(initial, result.dtype))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **kwargs: Any) -> Any:
    if a_min is None and a_max is None:
        a_min, a_max = kwargs.pop("min", None), kwargs.pop("max", None)
    return NotImplemented if kwargs else functions.clamp(a, a_min, a_max, out=out)


def _where(condition: Any, *choices: Any) -> Any:
    return functions.where(condition, *choices) if len(choices) == 2 else NotImplemented


def _nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if any(np.ndim(value) for value in (nan, posinf, neginf)) or x.dtype.kind == "c":
        return NotImplemented
    if not copy and x.dtype.kind in "biu":
        return x
    return functions.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    for tolerance in (rtol, atol):  # a NumPy scalar may widen the sum that it is part of
        if type(tolerance) not in (int, float) and not (
            isinstance(tolerance, np.floating) and np.can_cast(tolerance.dtype, tensor(b).dtype)
        ):
            return NotImplemented
    return functions.isclose(a, b, rtol=rtol, atol=atol, equal_nan=equal_nan)


def _astype(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    device: str | None = None,
) -> Any:
    if casting != "unsafe" and not np.can_cast(x.dtype, dtype, casting):
        return NotImplemented
    if device not in (None, "cpu"):
        return NotImplemented
    x = astype(x, dtype) if copy or x.dtype != dtype else x
    if order == "K" or (order == "C" and x.ndim and copy):
        return x if order == "K" else x.copy()
    return quietly(np.ndarray.astype, x, dtype, order, copy=False)


def _like(function: Rule, *fill: Any) -> Rule:
    """In a fused function, these are constants that take no memory."""

    def like(*args: Any, **kwargs: Any) -> Any:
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
        return call_op("full_like", (value, a), (), None, dtype)

    return like


def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    a, indices = (value if isinstance(value, Handle) else as_array(value) for value in (a, indices))
    if a.ndim != 1 or axis not in (None, 0, -1) or out is not None or mode != "raise":
        return NotImplemented
    if indices.dtype.kind not in "iu":
        return NotImplemented
    return take(a, indices) if indices.ndim else tensor(a)[int(indices)]


def _angle(z: Any, deg: bool = False) -> Any:
    return functions.angle(z) * (180 / np.pi) if deg else functions.angle(z)


def _at_least(function: Rule) -> Rule:
    view = View(function)
    return lambda *arrays: view(*arrays) if len(arrays) == 1 else NotImplemented


def _squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None:  # reading the shape tells a recording that the rank depends on it
        axis = tuple(axis for axis, length in enumerate(a.shape) if length == 1)
    return a._view(np.ndarray.squeeze, axis)


def _result_type(*arrays: Any) -> Any:
    return np.result_type(*(a.dtype if isinstance(a, Handle) else a for a in arrays))


VIEWS = (
    "broadcast_to diagonal expand_dims flip fliplr flipud moveaxis ravel reshape squeeze swapaxes "
    "transpose"
)
_SUMS, _EXTREMES = "dtype out keepdims initial where", "out keepdims initial where"
_REDUCTIONS = {
    "sum prod nansum": _SUMS,
    "mean nanmean": "dtype out keepdims where",
    "min max nanmin nanmax": _EXTREMES,
    "any all": "out keepdims where",
    "var std nanvar nanstd": "dtype out ddof keepdims where",
    "argmin argmax": "out keepdims",
    "count_nonzero": "keepdims",
}
# By the name of NumPy's function, or of the ndarray method that takes the same arguments.
_BY_NAME: dict[str, Rule] = {
    **{
        name: _reduction(name, rest)
        for names, rest in _REDUCTIONS.items()
        for name in names.split()
    },
    "where": _where,
    "clip": _clip,
    "round": lambda a, decimals=0, out=None: functions.round(a, decimals, out=out),
    "nan_to_num": _nan_to_num,
    "isclose": _isclose,
    "astype": _astype,
    "take": _take,
    "squeeze": _squeeze,
    "angle": _angle,
}
TABLE: dict[Any, Rule] = {
    None: _ufunc,
    **{
        getattr(owner, name): _BY_NAME.get(name) or View(getattr(owner, name))
        for name in [*_BY_NAME, *VIEWS.split()]
        for owner in (np, np.ndarray)
        if hasattr(owner, name)
    },
    np.amin: _BY_NAME["min"],
    np.amax: _BY_NAME["max"],
    np.around: _BY_NAME["round"],
    np.lib.stride_tricks.sliding_window_view: View(np.lib.stride_tricks.sliding_window_view),
    np.matrix_transpose: View(np.matrix_transpose),
    **{view: _at_least(view) for view in (np.atleast_1d, np.atleast_2d, np.atleast_3d)},
    np.full_like: _like(np.full_like),
    np.zeros_like: _like(np.zeros_like, 0),
    np.empty_like: _like(np.empty_like, 0),
    np.ones_like: _like(np.ones_like, 1),
    np.copy: lambda a, order="K", subok=False: a.copy(order),
    np.ndarray.fill: assign,
    np.ndarray.flatten: lambda a, order="C": a.ravel(order).copy(),
    np.ndarray.conjugate: lambda a: functions.conj(a) if a.dtype.kind == "c" else a,
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.result_type: _result_type,
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.ndim: lambda a: a.ndim,
    np.shape: lambda a: a.shape,
    np.size: lambda a, axis=None: np.size(np.broadcast_to(0, a.shape), axis),
}
