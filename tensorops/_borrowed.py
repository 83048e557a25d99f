"""The attributes that a Tensor takes from ndarrays, NumPy's scalars and memmaps.

They are properties, since ``__getattr__`` would slow down every other attribute.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._core import call_method, through_numpy

Getter = Callable[[Any], Any]


class Borrowed:
    """The last of Tensor's bases, so that it supplies only what the others lack."""

    __slots__ = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _of_array(name: str) -> Getter:
    if callable(getattr(np.ndarray, name)):
        return lambda tensor: functools.partial(call_method, tensor, name)

    def get(array: Any) -> Any:
        return getattr(array, name)

    get.__module__, get.__name__ = "ndarray", name  # as explain names it
    return functools.partial(through_numpy, get)


def _of_other(name: str) -> Getter:
    def get(tensor: Any) -> Any:
        owner = tensor._read(name)[()] if tensor._is_scalar else tensor._memmap()
        if not hasattr(owner, name):
            raise AttributeError(f"'Tensor' object has no attribute {name!r}")
        return getattr(owner, name)

    return get


_OTHERS = "as_integer_ratio bit_count denominator is_integer numerator filename flush mode offset"
_GETTERS: dict[str, Getter] = {
    **{name: _of_other(name) for name in _OTHERS.split()},
    **{name: _of_array(name) for name in dir(np.ndarray) if not name.startswith("_")},
    "itemsize": lambda tensor: tensor.dtype.itemsize,
    "mT": lambda tensor: tensor._view(getattr, "mT"),
}
for _name, _getter in _GETTERS.items():
    setattr(Borrowed, _name, property(_getter, doc=f"NumPy's ``{_name}``."))
