"""Names for annotations. Only type checkers import this."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike, NDArray


class SupportsDLPack(Protocol):
    """An array of another library."""

    def __dlpack__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = ArrayLike | SupportsDLPack
