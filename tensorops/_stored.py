"""Arguments such as h5py's and zarr's arrays, which are read and written by indexing."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._core import INTERCEPTORS, Handle, Invocation, as_array, call_op, map_leaves
from tensorops._table import ELEMENTWISE

if TYPE_CHECKING:
    from collections.abc import Callable


def _plain(tree: Any) -> Any:
    return map_leaves(lambda leaf: leaf._values() if isinstance(leaf, Handle) else leaf, tree)


def _loaded(tree: Any) -> Any:
    return map_leaves(lambda leaf: leaf._whole() if isinstance(leaf, Stored) else leaf, tree)


class Stored:
    """What a fused body gets. Indexing goes to the argument, and arithmetic reads all of it."""

    def __init__(self, call: Invocation, argument: Any) -> None:
        self._call, self._argument = call, argument

    def _whole(self) -> Any:
        return self._call.stand_in(as_array(self._argument))

    def __getitem__(self, key: Any) -> Any:
        part = self._argument[_plain(key)]
        return self._call.stand_in(part) if type(part) is np.ndarray else part

    def __setitem__(self, key: Any, value: Any) -> None:
        self._argument[_plain(key)] = _plain(_loaded(value))

    def __len__(self) -> int:
        return int(self._argument.shape[0])

    def __getattr__(self, name: str) -> Any:
        changes_a_copy = name.endswith("_") or name in ("fill", "sort", "partition", "put")
        if changes_a_copy or (name != "astype" and hasattr(self._argument, name)):
            return getattr(self._argument, name)
        return getattr(self._whole(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._argument, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if any(isinstance(out, Stored) for out in kwargs.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(*_loaded(inputs), **_loaded(kwargs))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        writes = function in (np.copyto, np.put, np.putmask, np.place, np.fill_diagonal)
        if isinstance(args[0] if writes else kwargs.get("out"), Stored):
            return NotImplemented  # it would change a copy
        return function(*_loaded(args), **_loaded(kwargs))


def _operator(name: str, form: str) -> Callable[..., Any]:
    def method(self: Stored, *other: Any) -> Any:
        function = getattr(operator, f"__{name}__" if form != "i" else f"__i{name}__")
        result = function(*_loaded((*other, self) if form == "r" else (self, *other)))
        if form == "i":
            self[...] = result
        return self if form == "i" else result

    return method


for _row in (row for row in ELEMENTWISE if row.operator):
    for _form in ("", "r", "i") if len(_row.operands) == 2 and not _row.predicate else ("",):
        setattr(Stored, f"__{_form}{_row.operator}__", _operator(_row.operator, _form))


def _op(name: str, values: Any, options: Any, out: Any, dtype: Any) -> Any:
    return call_op(name, _loaded(values), options, out, dtype)


INTERCEPTORS.append(lambda value: _op if isinstance(value, Stored) else None)
