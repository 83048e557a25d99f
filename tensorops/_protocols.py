"""NumPy's ufunc and function protocols: run the tensorops op if one matches, else NumPy's."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._assign import astype
from tensorops._core import Handle, call_op, functions
from tensorops._fallback import through_numpy
from tensorops._table import ELEMENTWISE, REDUCTIONS

Function = Callable[..., Any]

_UFUNCS = {getattr(np, row.ufunc): getattr(functions, row.name) for row in ELEMENTWISE if row.ufunc}
# Ufuncs that compute what an op does, but by dtype rules of their own.
_ALIKE: dict[tuple[str, str], Function] = {
    ("numpy", "rint"): functions.round,
    ("numpy", "fabs"): functions.abs,
    ("scipy.special", "erf"): functions.erf,
    ("scipy.special", "expit"): functions.sigmoid,
    ("scipy.special", "expm1"): functions.expm1,
    ("scipy.special", "log1p"): functions.log1p,
    ("scipy.special", "xlogy"): functions.xlogy,
}


def _run_ufunc(ufunc: np.ufunc, inputs: Any, out: Any = (None,), dtype: Any = None) -> Any:
    if ufunc in _UFUNCS:
        return _UFUNCS[ufunc](*inputs, out=out[0], dtype=dtype)
    for (module, name), op in _ALIKE.items():
        if name == ufunc.__name__ and getattr(sys.modules.get(module), name, None) is ufunc:
            kinds = [getattr(value, "dtype", type(value)) for value in inputs]
            dtype = ufunc.resolve_dtypes((*kinds, None), signature=(None,) * ufunc.nin + (dtype,))
            return op(*inputs, out=out[0], dtype=dtype[-1])
    raise TypeError("no op matches")


def array_ufunc(self: Handle, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """``Tensor.__array_ufunc__``."""
    if method == "__call__":
        op = _UFUNCS.get(ufunc) if not kwargs else None
        # An op that refuses its arguments has written nothing, so NumPy can have its turn.
        try:
            return op(*inputs) if op else _run_ufunc(ufunc, inputs, **kwargs)
        except TypeError:
            if any(map(np.ma.isMaskedArray, inputs)) and op:
                raise
    return through_numpy(getattr(ufunc, method), *inputs, **kwargs)


def _only_if(condition: object) -> None:
    if not condition:
        raise TypeError("no op matches")


def _reduction(name: str) -> Function:
    def reduce(a: Any, axis: Any = None, *args: Any, keepdims: Any = False, **kwargs: Any) -> Any:
        _only_if(set(kwargs) <= {"dtype", "out"} and isinstance(keepdims, int | np.bool_))
        _only_if(all(value is None for value in (*args, *kwargs.values())))
        return call_op(name, (a,), (axis, keepdims))

    return reduce


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **kwargs: Any) -> Any:
    if "min" in kwargs or "max" in kwargs:
        _only_if(a_min is None and a_max is None)
        return functions.clamp(a, out=out, **kwargs)
    return functions.clamp(a, a_min, a_max, out=out, **kwargs)


def _round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    _only_if(decimals == 0)
    return functions.round(a, out=out)


def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, **kwargs: Any) -> Any:
    if not copy and x.dtype.kind != "f":
        return x
    return functions.nan_to_num(x, nan=nan, out=None if copy else x, **kwargs)


def _astype(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    device: str | None = None,
) -> Any:
    _only_if(np.can_cast(x.dtype, dtype, casting) and device in (None, "cpu"))
    x = astype(x, dtype) if copy or x.dtype != dtype else x
    return x if order == "K" else through_numpy(np.ndarray.astype, x, dtype, order, copy=False)


def _full_like(a: Handle, fill_value: Any, dtype: Any = None) -> Any:
    """In a fused function, a constant that takes no memory."""
    _only_if(a._is_traced and type(fill_value) in (int, float, bool))
    dtype = a.dtype if dtype is None else dtype
    return call_op("masked_fill_", (fill_value, True, a), (), None, dtype)


def _result_type(*arrays: Any) -> Any:
    return np.result_type(*(a.dtype if isinstance(a, Handle) else a for a in arrays))


def _view(function: Function) -> Function:
    def view(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        _only_if(isinstance(a, Handle))
        return a._derive(lambda array: function(array, *args, **kwargs))

    return view


_VIEWS: tuple[Function, ...] = (
    np.broadcast_to, np.diagonal, np.expand_dims, np.flip, np.fliplr, np.flipud, np.moveaxis,
    np.ravel, np.reshape, np.squeeze, np.swapaxes, np.transpose,
    np.lib.stride_tricks.sliding_window_view,
)  # fmt: skip
# Each takes the arguments of NumPy's function, and raises TypeError for those it leaves to NumPy.
_FUNCTIONS: dict[Function, Function] = {
    **{getattr(np, row.name): _reduction(row.name) for row in REDUCTIONS},
    **{function: _view(function) for function in _VIEWS},
    np.amin: _reduction("min"),
    np.amax: _reduction("max"),
    np.where: functions.where,
    np.clip: _clip,
    np.round: _round,
    np.around: _round,
    np.nan_to_num: _nan_to_num,
    np.astype: _astype,
    np.full_like: _full_like,
    np.zeros_like: lambda a, dtype=None: _full_like(a, 0, dtype),
    np.empty_like: lambda a, dtype=None: _full_like(a, 0, dtype),
    np.ones_like: lambda a, dtype=None: _full_like(a, 1, dtype),
    np.result_type: _result_type,
    np.ndim: lambda a: a.ndim,
    np.shape: lambda a: a.shape,
}


def call_function(
    function: Function, args: Any, kwargs: Any, fallback: Function | None = None
) -> Any:
    """NumPy's function on arguments among which is a Tensor."""
    if function in _FUNCTIONS:
        try:
            return _FUNCTIONS[function](*args, **kwargs)
        except TypeError:
            if any(map(np.ma.isMaskedArray, args)):
                raise
    return through_numpy(fallback or function, *args, **kwargs)


def call_method(tensor: Handle, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """The ndarray method of that name."""
    method = getattr(np.ndarray, name)
    return call_function(getattr(np, name, method), (tensor, *args), kwargs, method)
