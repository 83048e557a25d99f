"""The attributes that a Tensor and a LazyArray take from ndarrays and NumPy's scalars.

Most are properties, since ``__getattr__`` would slow down every other attribute.
"""

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from tensorops._core import assign, call_method, call_op, is_operand, through_numpy
from tensorops._display import describe
from tensorops._types import Operand

Getter = Callable[[Any], Any]


def _part(name: str) -> Any:
    def get(self: Any) -> Any:
        return self if name == "real" and self.dtype.kind != "c" else self._view(getattr, name)

    def set(self: Any, value: Operand) -> None:
        assign(get(self), value)

    return property(get, set, doc=f"The {name} part, as a view.".replace("imag", "imaginary"))


class Borrowed:
    """The last of their bases, so that it supplies only what the others lack."""

    __slots__ = ()

    real = _part("real")
    imag = _part("imag")

    def copy(self, order: Literal["C", "F", "A", "K"] = "C") -> Self:
        """A copy, in the given memory order as with ``ndarray.copy``."""
        copied: Self
        if self._is_scalar:
            copied = call_op("astype", (self,), (False,), None, self.dtype)
        elif (
            self._runs_at_once or order not in ("C", "K") or not (self.ndim and self.dtype.isnative)
        ):
            copied = self._view(np.ndarray.copy, order)
        else:
            name = "copy_" if order == "K" else "copy_in_c_order"
            copied = call_op(name, (self,), (), None, self.dtype)
        return copied

    def item(self: Any, *index: Any) -> Any:
        """The only element, or the one at the index, as a Python number."""
        return self._values().item(*index)

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._values().tolist()

    def __contains__(self: Any, value: Any) -> bool:
        return value in self._values()

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        element: Any = self._values()[()]
        return round(element, ndigits)

    def __trunc__(self: Any) -> int:
        return int(self)

    def __format__(self: Any, spec: str) -> str:
        return format(self._values(), spec)

    def __str__(self: Any) -> str:
        return str(self._values())

    def __repr__(self: Any) -> str:
        return describe(type(self).__name__, self._values())

    def __divmod__(self: Any, other: Operand) -> tuple[Any, Any]:
        return (self // other, self % other) if is_operand(other) else NotImplemented

    def __rdivmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return (other // self, other % self) if is_operand(other) else NotImplemented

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
    if _name not in vars(Borrowed):
        setattr(Borrowed, _name, property(_getter, doc=f"NumPy's ``{_name}``."))
