"""Ops on pandas and xarray objects, which align and keep their labels as NumPy's ufuncs do."""

import dataclasses
from typing import Any

import numpy as np

from tensorops._core import OPS, Handle, as_array, assign, call_op, is_foreign, is_labelled


def is_pandas(value: Any) -> bool:
    """For a value that is labelled."""
    return any(kind.__module__.startswith("pandas") for kind in type(value).__mro__)


def without_labels(value: Any) -> Any:
    """The values, read-only unless a write to them reaches the object."""
    if not is_labelled(value) or hasattr(value, "data_vars"):
        return value
    if not is_pandas(value) and is_foreign(value.data):
        return value.data
    array = np.asarray(value)
    is_immutable = "Index" in (kind.__name__ for kind in type(value).__mro__)
    if is_immutable or not np.may_share_memory(array, np.asarray(value)):
        array = array.view()
        array.flags.writeable = False
    return array


def along_axes(name: str, values: tuple[Any, ...], options: tuple[Any, ...]) -> Any:
    """NumPy's function for a reduction, which leaves it to the object; or NotImplemented."""
    if not hasattr(np, name):
        return NotImplemented
    described = zip(OPS[name].row.options, options, strict=True)
    given = {
        key.lstrip("*"): value
        for (key, _, default, _), value in described
        if repr(value) != default
    }
    return getattr(np, name)(*values, **given)


def has_axes(name: str) -> bool:
    """Whether the op is not elementwise."""
    return any(option[0] == "axis" for option in OPS[name].row.options)


@dataclasses.dataclass(eq=False)  # pandas looks for it in a set
class _AsUfunc:
    """As much of a ufunc as the libraries look at, so that they do the aligning and labelling."""

    name: str
    values: tuple[Any, ...]
    options: tuple[Any, ...]
    dtype: Any
    nout = 1
    signature = None

    def __post_init__(self) -> None:
        self.places = [i for i, value in enumerate(self.values) if value is not None]
        self.nin, self.__name__ = len(self.places), f"tensorops.{self.name}"

    def __call__(self, *arrays: Any) -> Any:
        operands = list(self.values)
        for place, array in zip(self.places, arrays, strict=True):
            operands[place] = as_array(array) if is_labelled(array) else array
        return call_op(self.name, tuple(operands), self.options, None, self.dtype)


def _dtypes(value: Any) -> list[Any]:
    return list(value.dtypes) if hasattr(value, "columns") else [value.dtype]


def labelled_op(name: str, values: Any, options: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """What handles a call of an op that has a labelled operand."""
    if OPS[name].row.rule in ("assign", "masked_fill"):
        arrays = tuple(as_array(value) if is_labelled(value) else value for value in values)
        return call_op(name, arrays, options, out, dtype)
    values = tuple(value._values() if isinstance(value, Handle) else value for value in values)
    if has_axes(name):
        result = along_axes(name, values, options)
        if result is not NotImplemented:
            return result
        if name != "softmax":
            return call_op(name, tuple(map(as_array, values)), options)
    result = _elementwise(name, values, options, dtype)
    if out is None:
        return result
    if not np.can_cast(as_array(result).dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot cast the result to the destination's {out.dtype} 'same_kind'")
    assign(out, as_array(result))
    return out


def _elementwise(name: str, values: tuple[Any, ...], options: tuple[Any, ...], dtype: Any) -> Any:
    labelled = [value for value in values if is_labelled(value)]
    tables = list(filter(is_pandas, labelled))
    dtypes = [_dtypes(value) for value in tables]
    is_extension = not all(isinstance(each, np.dtype) for row in dtypes for each in row)
    is_mixed = any(len(set(row)) > 1 for row in dtypes) or len({t.ndim for t in tables}) > 1
    if OPS[name].row.ufunc and (is_extension or is_mixed):
        return getattr(np, OPS[name].row.ufunc)(
            *values, **{} if dtype is None else {"dtype": dtype}
        )
    if is_extension:
        raise TypeError(
            "not defined for pandas's extension dtypes, whose missing values it would lose"
        )
    ufunc = _AsUfunc(name, values, options, dtype)
    for value in labelled:
        result = value.__array_ufunc__(ufunc, "__call__", *(v for v in values if v is not None))
        if result is not NotImplemented:
            return result
    raise TypeError(f"not defined for {' and '.join(type(value).__name__ for value in values)}")
