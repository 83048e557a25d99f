"""The attributes that a Tensor takes from ndarrays and NumPy's scalars.

They are properties, since ``__getattr__`` would slow down every other attribute.
"""

import functools
import operator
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

    return functools.partial(through_numpy, operator.attrgetter(name))


def _of_scalar(name: str) -> Getter:
    def get(tensor: Any) -> Any:
        owner = tensor._values()[()] if tensor._is_scalar else None
        if not hasattr(owner, name):
            raise AttributeError(f"'Tensor' object has no attribute {name!r}")
        return getattr(owner, name)

    return get


_OF_SCALARS = "as_integer_ratio bit_count denominator is_integer numerator"
_GETTERS: dict[str, Getter] = {
    **{name: _of_scalar(name) for name in _OF_SCALARS.split()},
    **{name: _of_array(name) for name in dir(np.ndarray) if not name.startswith("_")},
    "itemsize": lambda tensor: tensor.dtype.itemsize,
    "mT": lambda tensor: tensor._view(getattr, "mT"),
}
for _name, _getter in _GETTERS.items():
    setattr(Borrowed, _name, property(_getter, doc=f"NumPy's ``{_name}``."))
