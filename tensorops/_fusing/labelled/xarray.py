"""xarray objects whose data are pending. Its own code runs on stand-ins, as on any array."""

import functools
import importlib.util
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import Carrier, Handle, Helpers, settle
from tensorops._fusing.labelled.common import is_elementwise, is_large, is_plain

METHODS = {"all", "any", "clip", "fillna", "max", "mean", "min", "std", "sum", "var", "where"}
_STATISTICS = {"max", "mean", "min", "std", "sum", "var"}
_FUNCTIONS = np.clip, np.max, np.mean, np.min, np.sum
_LABELS = {"dims", "dtype", "ndim", "shape", "size", "sizes"}


class Pending(Carrier):
    """`holder` is an xarray object that has stand-ins for data."""

    def __init__(self, holder: Any) -> None:
        self.holder, self.is_real = holder, False

    def settle(self) -> Any:
        if not self.is_real:
            for variable in _variables(self.holder):
                variable.data = np.asarray(settle(variable._data))
            self.is_real = True
        return self.holder


def _is_exact(value: Any, *names: str) -> bool:
    return any(type(value) is getattr(sys.modules["xarray"], name) for name in names)


def _variables(value: Any) -> list[Any]:
    """Those that hold its data, and not its coordinates."""
    if _is_exact(value, "Dataset"):
        return [value.variables[name] for name in value.data_vars]
    return [getattr(value, "variable", value)]


def _is_in_memory(value: Any) -> bool:
    return _is_exact(value, "DataArray", "Dataset", "Variable") and all(
        type(each._data) is np.ndarray and is_plain(each._data) for each in _variables(value)
    )


def _current(value: Any) -> Any:
    return value.holder if isinstance(value, Pending) and value.is_real else value


def _on_stand_ins(helpers: Helpers, value: Any) -> Any:
    if isinstance(value, Pending):
        return value.holder
    if not _is_in_memory(value):
        return helpers.lift(value) if is_plain(value) and np.ndim(value) else settle(value)
    holder = value.copy(deep=False)
    for variable in _variables(holder):
        variable.data = helpers.lift(variable.data)
    return holder


def _is_option(value: Any) -> bool:
    is_names = type(value) in (tuple, list) and all(type(each) is str for each in value)
    return value is None or type(value) is str or is_names


def _has_accelerators() -> bool:
    options = sys.modules["xarray"].get_options()
    return any(options[f"use_{name}"] and _is_installed(name) for name in ("bottleneck", "numbagg"))


@functools.cache
def _is_installed(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


def _fusing_form(function: Any, kwargs: dict[str, Any]) -> Callable[..., Any] | None:
    # xarray gives these libraries its statistics of ndarrays, and they sum in other orders.
    if getattr(function, "__name__", function) in _STATISTICS and _has_accelerators():
        return None
    if type(function) is str:
        return lambda first, /, *args, **kwargs: getattr(first, function)(*args, **kwargs)
    is_known = any(function is each for each in (*_FUNCTIONS, sys.modules["xarray"].where))
    return function if is_known or is_elementwise(function, kwargs) else None


def call(helpers: Helpers, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """See the package."""
    args, kwargs = tuple(map(_current, args)), {key: _current(each) for key, each in kwargs.items()}
    if function is operator.getitem:
        return _variable(helpers, *args)
    form, given = _fusing_form(function, kwargs), [*args, *kwargs.values()]
    if form is None or "out" in kwargs or "drop" in kwargs or len(args) > getattr(form, "nin", 3):
        return NotImplemented
    if not all(
        isinstance(v, Pending) or _is_in_memory(v) or is_plain(v) or _is_option(v) for v in given
    ):
        return NotImplemented
    lengths: dict[Any, int] = {}
    for value in filter(_is_in_memory, given):
        lengths |= value.sizes
    if not any(isinstance(v, Pending) for v in given) and not (
        lengths and is_large(helpers, int(np.prod(list(lengths.values()), dtype=float)))
    ):
        return NotImplemented
    helpers.commit()  # xarray reads the coordinates
    lifted = [_on_stand_ins(helpers, value) for value in args]
    named = {key: _on_stand_ins(helpers, value) for key, value in kwargs.items()}
    result = helpers.as_numpy_code(lambda: form(*lifted, **named))
    if not _is_exact(result, "DataArray", "Dataset", "Variable") or any(
        result is v for v in lifted
    ):
        return NotImplemented
    for variable in _variables(result):
        if isinstance(variable._data, Handle):
            variable.data = _kept(helpers.adopt(variable._data))
    return Pending(result)


def _kept(data: Any) -> Any:
    return data if isinstance(data, Handle) else np.asarray(data)


def _variable(helpers: Helpers, dataset: Any, key: Any) -> Any:
    if not _is_exact(dataset, "Dataset") or type(key) is not str or key not in dataset.data_vars:
        return NotImplemented
    return dataset[key]


def attribute(helpers: Helpers, value: Any, name: str) -> Any:
    """See the package."""
    value = _current(value)
    holder = value.holder if isinstance(value, Pending) else value
    if name in _LABELS and _is_exact(holder, "DataArray", "Variable"):
        return getattr(holder, name)
    is_variable = _is_exact(value, "Dataset") and not hasattr(type(value), name)
    return _variable(helpers, value, name) if is_variable else NotImplemented
