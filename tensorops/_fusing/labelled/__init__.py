"""pandas and xarray objects in a fused call. The library itself works out every label.

Each function gives NotImplemented for what it leaves to the library, on real objects.
"""

from typing import Any

from tensorops._core import Helpers, acts_on_errors, is_labelled
from tensorops._fusing.labelled import pandas, xarray
from tensorops._interop.labels import is_pandas


def _library_of(value: Any) -> Any:
    if isinstance(value, pandas.Table | xarray.Pending):
        return pandas if isinstance(value, pandas.Table) else xarray
    return None if not is_labelled(value) else pandas if is_pandas(value) else xarray


def call(
    helpers: Helpers, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> Any:
    """`function` may be the name of a method of the first argument."""
    libraries = set(map(_library_of, (*args, *(kwargs or {}).values()))) - {None}
    if len(libraries) != 1 or acts_on_errors():
        return NotImplemented
    return libraries.pop().call(helpers, function, args, kwargs or {})


def attribute(helpers: Helpers, value: Any, name: str) -> Any:
    """One that needs no flush."""
    library = _library_of(value)
    return NotImplemented if library is None else library.attribute(helpers, value, name)


def has_method(value: Any, name: str) -> bool:
    """Whether a call of it may fuse."""
    library = _library_of(value)
    return library is not None and name in library.METHODS
