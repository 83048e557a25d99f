"""NumPy's repr under another name."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tensorops._types import Array


def describe(name: str, array: Array, *, with_shape: bool = False) -> str:
    """``name(values, dtype=...)``, abbreviated as NumPy does, with the shape if it is hidden."""
    values = np.array2string(array, separator=", ", prefix=f"{name}(")
    shape = f", shape={array.shape}" if with_shape or "..." in values or not array.size else ""
    return f"{name}({values}{shape}, dtype={array.dtype})"
