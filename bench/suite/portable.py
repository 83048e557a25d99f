"""What the array libraries spell differently. ``xp`` is the library."""

import importlib
from typing import Any

import tensorops as to


def f32(x: Any) -> Any:
    """Any library's cast to float32."""
    return x.float() if hasattr(x, "float") else x.astype("float32")


def erf(xp: Any, x: Any) -> Any:
    """Any library's error function."""
    home = {"numpy": "scipy.special", "jax.numpy": "jax.scipy.special"}.get(xp.__name__, "torch")
    return importlib.import_module(home).erf(x)


def mul_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.mul_no_nan(x, y) if isinstance(x, to.Tensor) else xp.where(y == 0, 0, x * y)


def div_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.div_no_nan(x, y) if isinstance(x, to.Tensor) else xp.where(y == 0, 0, x / y)
