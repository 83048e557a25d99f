"""Any other ufunc: its own loop runs on each block of a pass."""

import sys
from typing import Any

import numpy as np

from tensorops._core import acts_on_errors, call_op, is_from_a_signal, quietly
from tensorops._numpy.arguments import is_tensor, tensor

_MOST_ARRAYS = 3  # that a kernel reads


def _is_in(module: str, ufunc: np.ufunc) -> bool:
    return getattr(sys.modules.get(module), ufunc.__name__, None) is ufunc


def _is_small(arrays: list[Any]) -> bool:
    """Broadcasting may make much of little. Reading the shapes also keeps recordings away."""
    shaped = [a for a in arrays if a.shape]
    return len({a.shape for a in shaped}) <= 1 and all(tensor(a)._runs_at_once for a in shaped)


def _scipy_watches() -> bool:
    """Whether ``scipy.special.errstate``, which workers do not share, asks for anything."""
    geterr = getattr(sys.modules.get("scipy.special"), "geterr", dict)
    return any(action != "ignore" for event, action in geterr().items() if event != "memory")


def _is_for_numpy(ufunc: np.ufunc) -> bool:
    # Before 1.15, some of SciPy's loops kept their working values in static variables.
    if _is_in("scipy.special._ufuncs", ufunc) and (
        np.lib.NumpyVersion(sys.modules["scipy"].__version__) < "1.15.0"
    ):
        return True
    return acts_on_errors() or _scipy_watches()


def _compiled_part(function: Any) -> np.ufunc | None:
    """Numba's functions stand in for a ufunc, whose loops may be in its object mode."""
    if isinstance(function, np.ufunc):
        return function
    loops = getattr(getattr(function, "_dispatcher", None), "overloads", None)
    if not loops or any(getattr(loop, "objectmode", True) for loop in loops.values()):
        return None
    ufunc = getattr(function, "ufunc", None)
    return ufunc if isinstance(ufunc, np.ufunc) else None


def call_foreign(function: Any, inputs: list[Any], out: Any, dtype: Any) -> Any:
    """The inputs are Tensors, arrays and Python numbers."""
    ufunc = _compiled_part(function)
    are_scalars = [not is_tensor(x) and not np.ndim(x) for x in inputs]
    arrays = [x for x, is_scalar in zip(inputs, are_scalars, strict=True) if not is_scalar]
    if ufunc is None or ufunc.signature or ufunc.nout != 1 or len(arrays) > _MOST_ARRAYS:
        return NotImplemented
    if _is_small(arrays):
        return quietly(function, *inputs, dtype=dtype) if out is None else NotImplemented
    if _is_for_numpy(ufunc):
        return NotImplemented
    may_raise = not (_is_in("scipy.special._ufuncs", ufunc) or _is_in("numpy", ufunc))
    if out is not None and (may_raise or not is_tensor(out)):
        return NotImplemented
    try:
        kinds = [getattr(x, "dtype", type(x)) for x in inputs]
        dtypes = ufunc.resolve_dtypes((*kinds, None), signature=(None,) * ufunc.nin + (dtype,))
        scalars = [
            np.array(x, kind) if is_scalar else None
            for x, kind, is_scalar in zip(inputs, dtypes, are_scalars, strict=False)
        ]
    except (TypeError, OverflowError):
        return NotImplemented
    try:
        return call_op("foreign", tuple(arrays), (ufunc, dtypes, scalars, may_raise), out)
    except Exception as error:
        if out is not None or is_from_a_signal(error):
            raise
        return NotImplemented  # nothing is written, so NumPy can raise it in its own words
