"""Run on NumPy what tensorops has no op for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import Handle, is_supported, overlaps, wrap
from tensorops._tree import leaves, map_leaves

# Results through which nobody can reach an argument's memory.
_SELF_CONTAINED = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)


def through_numpy(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the function with arrays in place of Tensors, and make Tensors of its results."""
    given = leaves((args, kwargs))
    tensors = [leaf for leaf in given if isinstance(leaf, Handle)]
    if not tensors:
        # They are in a container that we cannot see into, so NumPy must not dispatch again.
        return getattr(function, "__wrapped__", function)(*args, **kwargs)
    plain = [leaf for leaf in given if isinstance(leaf, np.ndarray)]
    plain += [tensor._values() for tensor in tensors if not tensor._is_traced]
    owner = max(tensors, key=lambda tensor: tensor._is_traced)
    lent = {id(tensor): tensor._lend() for tensor in tensors}
    arguments: dict[int, Any] = {
        id(array): array for array in given if isinstance(array, np.ndarray)
    }
    arguments |= {id(lent[id(tensor)]): tensor for tensor in tensors}

    def adopt(result: Any) -> Any:
        if id(result) in arguments:  # such as out
            return arguments[id(result)]
        if isinstance(result, np.generic) and is_supported(result.dtype):
            return owner._adopt(np.asarray(result), True)
        if type(result) is np.ndarray and is_supported(result.dtype):
            shared = any(overlaps(result, array) for array in plain)
            return wrap(result) if shared else owner._adopt(result)
        if not isinstance(result, _SELF_CONTAINED):
            for tensor in tensors:
                if not isinstance(result, np.ndarray) or overlaps(result, lent[id(tensor)]):
                    tensor._expose()
        return result

    args, kwargs = map_leaves(lambda leaf: lent.get(id(leaf), leaf), (args, kwargs))
    return map_leaves(adopt, function(*args, **kwargs))
