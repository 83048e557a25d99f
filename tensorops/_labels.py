"""pandas and xarray arguments of fused functions. Neither library is imported here."""

from __future__ import annotations

import functools
import sys
import warnings
from typing import Any

import numpy as np

from tensorops._core import Handle, Invocation, is_supported


def warn_of_dropping(value: Any) -> None:
    """At the line that called the fused function."""
    warnings.warn(
        f"fuse takes a {type(value).__name__} by position, and so drops its labels. Use "
        "fuse(labels='keep') to keep their meaning, or fuse(labels='drop') if that is meant",
        UserWarning,
        stacklevel=3,
    )


def is_pandas(value: Any) -> bool:
    """For a value that is labelled."""
    return any(kind.__module__.startswith("pandas") for kind in type(value).__mro__)


def _variables(value: Any) -> dict[Any, Any]:
    """The variables of an xarray object that hold its data."""
    xr = sys.modules.get("xarray")
    if xr is not None and isinstance(value, xr.Dataset):
        return {name: value.variables[name] for name in value.data_vars}
    if xr is not None and (type(value) is xr.Variable or isinstance(value, xr.DataArray)):
        return {None: getattr(value, "variable", value)}
    return {}


def _with_data(value: Any, data: dict[Any, Any]) -> Any:
    return value.copy(deep=False, data=data.get(None, data))


def admit(call: Invocation, value: Any) -> Any:
    """An xarray object in memory, made anew around stand-ins; anything else as it is."""
    variables = _variables(value)
    if not variables or any(variable.chunks is not None for variable in variables.values()):
        return value
    data = {name: variable.data for name, variable in variables.items()}
    for name, array in data.items():
        if (
            type(array) is np.ndarray
            and is_supported(array.dtype)
            and array is variables[name].data
        ):
            data[name] = call.stand_in(array, array)
        elif type(array) is not np.ndarray or is_supported(array.dtype):
            return value  # a copy from a file, or another library's array
    twin = _with_data(value, data)
    call.stands_for(twin, value)
    call.at_end(functools.partial(_carry_over, call, value, twin, _state(twin)))
    return twin


def _state(value: Any) -> dict[tuple[str, Any], Any]:
    """What a body may set on the object itself, by where it is kept."""
    state = {("attrs", key): item for key, item in value.attrs.items()}
    state["name", None] = getattr(value, "name", None) if None in _variables(value) else None
    if hasattr(value, "coords"):
        state |= {("coords", name): item for name, item in value.coords.variables.items()}
    for name, variable in _variables(value).items():
        state["data", name] = variable.data
        if name is not None:
            state |= {("attrs of", (name, key)): item for key, item in variable.attrs.items()}
    return state


def _carry_over(call: Invocation, original: Any, twin: Any, before: dict[Any, Any]) -> None:
    after = _state(twin)
    for (kind, key), item in (dict.fromkeys(before) | after).items():
        if before.get((kind, key), twin) is after.get((kind, key), twin):
            continue
        if kind == "name" or (kind == "data" and key is None):
            setattr(original, kind, item if kind == "name" else _plain(call, item))
            continue
        if kind == "attrs of":
            place, key, present = original.get(key[0]), key[1], (kind, key) in after
            place = {} if place is None else place.attrs
        else:
            place, present = (
                original if kind == "data" else getattr(original, kind),
                (kind, key) in after,
            )
        if present:
            place[key] = release(call, twin.variables[key] if kind == "data" else item)
        elif key in place:
            del place[key]


def _plain(call: Invocation, data: Any) -> Any:
    return np.asarray(data) if isinstance(data, Handle) and not call.gives_tensors else data


def release(call: Invocation, value: Any) -> Any:
    """An xarray object with arrays in place of its stand-ins."""
    data = {name: variable._data for name, variable in _variables(value).items()}
    if any(isinstance(array, Handle) for array in data.values()):
        value = _with_data(value, {name: _plain(call, array) for name, array in data.items()})
    for variable in value.coords.variables.values() if data and hasattr(value, "coords") else ():
        if isinstance(variable._data, Handle):
            variable.data = _plain(call, variable.data)
    return value if data else _plain(call, value)
