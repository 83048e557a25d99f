"""What the helpers know of functions: NumPy's from their table, and Python's and tensorops's.

Any other function may do anything, so pending work is flushed before it runs.
"""

import builtins
import functools
import importlib
import math
import operator
import sys
from typing import Any

import numpy as np

from tensorops import _ordered
from tensorops._astype import astype
from tensorops._core import (
    OPERATOR_NAMES,
    OPS,
    Bundle,
    Cause,
    Helpers,
    Known,
    Role,
    Trait,
    call_op,
    functions,
    is_from_a_signal,
    map_leaves,
)
from tensorops._lazy_array import LazyArray
from tensorops._numpy.simple import ALIKE
from tensorops._numpy.table import ANY, ROW_OF, RULES
from tensorops._rewriter.compiler import ignoring_warnings
from tensorops._tensor import Tensor

_PYTHON_READERS = """
    all any bool complex divmod enumerate float int list max min pow range repr reversed round slice
    sorted str sum tuple zip
"""
_ABOUT_TYPES = (
    isinstance, type, hasattr, callable, np.ndim, np.isscalar, np.result_type, np.can_cast,
    np.iscomplexobj, np.isrealobj, np.isdtype,
)  # fmt: skip


def _reduced(helpers: Helpers, function: Any, items: Any, /) -> Any:
    """``functools.reduce`` of a ufunc over a few arrays."""
    if type(function) is not np.ufunc or type(items) not in (list, tuple, Bundle) or not len(items):
        return NotImplemented
    return functools.reduce(lambda x, y: helpers.call(function, (x, y), {}), list(items))


def _piecewise(helpers: Helpers, x: Any, conditions: Any, /, *rest: Any, **named: Any) -> Any:
    """NumPy's own code, which is otherwise not entered with the user's functions."""
    parts = list(conditions) if type(conditions) in (list, tuple, Bundle) else [conditions]
    if not all(type(each) is np.ndarray or isinstance(each, LazyArray) for each in (x, *parts)):
        return NotImplemented
    return helpers.call(np.piecewise._implementation, (x, conditions, *rest), named, True)  # type: ignore[attr-defined]


def _attribute(helpers: Helpers, value: Any, name: str, /, *default: Any) -> Any:
    return helpers.attribute(value, name) if len(default) <= 1 else NotImplemented


def _module(helpers: Helpers, name: str, /) -> Any:
    return sys.modules[name] if helpers.is_imported(name) else NotImplemented


def _operator(spelling: int, helpers: Helpers, /, *operands: Any) -> Any:
    """For the functions of the `operator` module."""
    is_unary = OPERATOR_NAMES[spelling] in ("neg", "pos", "abs", "invert")
    return (helpers.unary if is_unary else helpers.binary)(spelling, *operands)


def _entries() -> list[Known]:
    """Later ones replace earlier ones."""
    found = [
        Known(
            function,
            row.constructor or RULES.get(function),
            Role.DIRECT if row.constructor else Role.NUMPYS,
            row.wants,
            reads=row.reads,
            fold=OPS.get(row.fold),
            takes_maps=row.takes_maps,
            on_slabs=row.on_slabs,
        )
        for function, row in ROW_OF.items()
    ]
    looking = [getattr(builtins, name) for name in _PYTHON_READERS.split()]
    looking += [function for function in vars(math).values() if type(function) is type(abs)]
    looking += [np.dtype(letter).type for letter in "?bhilqBHILQefdFD"]
    looking += [np.ndarray.item, Tensor]
    found += [Known(function, reads=ANY, cause=Cause.READ_A_VALUE) for function in looking]
    found += [Known(function, cause=Cause.READ_A_VALUE) for function in (print, format)]
    absolute = functools.partial(_operator, OPERATOR_NAMES.index("abs"))
    found.append(Known(abs, absolute, Role.DIRECT, Trait.SIZED, reads=1))
    found.append(Known(functools.reduce, _reduced, Role.DIRECT, barred=Trait.CALLBACK))
    for spelling, name in enumerate(OPERATOR_NAMES):
        function, rule = getattr(operator, f"__{name}__"), functools.partial(_operator, spelling)
        found.append(Known(function, rule, Role.DIRECT, Trait.SIZED, reads=2))
    found.append(Known(getattr, _attribute, Role.DIRECT, Trait.ARRAY, cause=Cause.READ_A_VALUE))
    found.append(Known(importlib.import_module, _module, Role.DIRECT, 0))
    found.append(Known(np.piecewise, _piecewise, Role.DIRECT, barred=0))
    found += [Known(function, role=Role.ASKS_TYPE) for function in _ABOUT_TYPES]
    found += [Known(function, role=Role.ASKS_SHAPE) for function in (len, np.shape, np.size)]

    for op in (astype, call_op, *(getattr(functions, name) for name in functions.__all__)):
        count = -1 if op is call_op or op.__name__.endswith("_") else ANY
        found.append(Known(op, op, Role.OURS, Trait.LARGE | Trait.PENDING, Trait.UNKNOWN, count))
    for name in _ordered.__all__:
        op = getattr(_ordered, name)
        found.append(Known(op, op, Role.OURS, Trait.LARGE | Trait.PENDING, Trait.UNKNOWN, 2))
    return found


KNOWN = {id(known.function): known for known in _entries()}

# By the name of a Tensor's method: ndarray's, or None.
METHODS = {
    name: getattr(np.ndarray, name, None)
    for name in dir(Tensor)
    if not name.startswith("_")
    and callable(getattr(np.ndarray, name, getattr(Tensor, name)))
    and (not hasattr(np.ndarray, name) or id(getattr(np.ndarray, name)) in KNOWN)
}


def _tiny(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | Tensor)
    return np.ones((1,) * value.ndim, value.dtype) if is_array else value


def accepts(function: Any, args: list[Any], kwargs: dict[str, Any]) -> bool:
    """Whether the function has parameters for the arguments, as a call on tiny arrays shows."""
    args, kwargs = map_leaves(_tiny, (args, kwargs))
    try:
        with np.errstate(all="ignore"), ignoring_warnings():
            function(*args, **kwargs)
    except Exception as error:
        if is_from_a_signal(error):
            raise
        return not isinstance(error, TypeError)
    return True


def op_like(ufunc: np.ufunc, dtype: np.dtype[Any] | None) -> Any:
    """The op that does the same as a ufunc of one input, on that dtype; or None."""
    if dtype is not None and dtype.char in "fd" and ufunc.nin == 1:
        for module, names in ALIKE.items():
            if getattr(sys.modules.get(module), ufunc.__name__, None) is ufunc:
                found = OPS.get(names.get(ufunc.__name__, ""))
                return found if found is not None and not found.row.options else None
    return None
