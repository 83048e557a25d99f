"""What the array libraries spell differently. ``xp`` is the library."""

import importlib
import types
from typing import Any

import numpy as np
import scipy.special

import tensorops as to

# NumPy as a user of tensorops has it, with tensorops's ops for what NumPy lacks.
OURS = types.ModuleType("numpy")
vars(OURS).update(vars(np))


def f32(x: Any) -> Any:
    """Any library's cast to float32."""
    return x.float() if hasattr(x, "float") else x.astype("float32")


def erf(xp: Any, x: Any) -> Any:
    """Any library's error function."""
    if xp is OURS or xp is np:
        return scipy.special.erf(x)
    home = "torch" if xp.__name__ == "torch" else "jax.scipy.special"
    return importlib.import_module(home).erf(x)


def mul_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.mul_no_nan(x, y) if xp is OURS else xp.where(y == 0, 0, x * y)


def div_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.div_no_nan(x, y) if xp is OURS else xp.where(y == 0, 0, x / y)
