"""The stand-in for an ndarray in fused NumPy code."""

from tensorops._borrowed import Borrowed
from tensorops._core import class_of_results, functions


@class_of_results
class LazyArray(functions.Operators, Borrowed):
    """An ndarray or a NumPy scalar whose elements may be pending. Its ops have NumPy's meaning.

    Only rules and xarray's own code compute on one. Rewritten code passes it to helpers.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
