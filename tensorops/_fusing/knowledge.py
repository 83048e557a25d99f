"""The functions that need no flush. Any that is not listed here may do anything."""

import builtins
import functools
import importlib
import math
import operator
import sys
from typing import Any

import numpy as np

from tensorops import _ordered, _rules
from tensorops._astype import astype
from tensorops._core import (
    OPERATOR_NAMES,
    OPS,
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
from tensorops._fusing import creating
from tensorops._rewriting.compiling import ignoring_warnings
from tensorops._rules.simple import ALIKE
from tensorops._tensor import Tensor

_ANY = 99
# Functions that only read, and how many positional arguments they take before an `out`.
_NUMPY_READERS = {
    _ANY: """
        allclose arange argsort argwhere array array_equal asanyarray asarray ascontiguousarray
        astype atleast_1d atleast_2d atleast_3d average bincount broadcast_shapes broadcast_to
        convolve copy correlate count_nonzero diag diagonal diff dtype empty empty_like errstate
        expand_dims eye finfo flatnonzero flatten flip full full_like histogram identity iinfo
        inner interp isclose isin issubdtype kron moveaxis nonzero ones ones_like pad polyval
        promote_types ravel repeat reshape roll searchsorted select squeeze swapaxes tensordot
        tile transpose tril triu unique vdot view where zeros zeros_like
    """,
    3: "clip cumprod cumsum mean nanmean nanstd nansum nanvar prod std sum take var",
    2: "all any argmax argmin concatenate dot matmul max min nanmax nanmin outer ptp round stack",
}
_LINEAR_ALGEBRA = "cholesky det eig eigh eigvalsh inv lstsq norm pinv qr slogdet solve svd"
_PYTHON_READERS = """
    all any bool complex divmod enumerate float int list max min pow range repr reversed round slice
    sorted str sum tuple zip
"""
# The least arrays that a rule wants, if not large ones. These may give a large result:
_WANTED = dict.fromkeys(["outer", "where"], Trait.SIZED)
# For these NumPy takes as long as for several ops, or the size alone is to decide the last bits:
_FROM_MEDIUM = """
    allclose amax amin angle average clip isclose max mean median min nanmax nanmean nanmedian
    nanmin nanpercentile nanquantile nanstd nansum nanvar norm percentile prod ptp quantile roll std
    sum var
"""
_WANTED |= dict.fromkeys(_FROM_MEDIUM.split(), Trait.MEDIUM)
_FOLDS = {name: OPS[name] for name in ("all", "any", "max", "mean", "min", "prod", "sum")}
_FOLDS |= {"amax": OPS["max"], "amin": OPS["min"]}
_ABOUT_TYPES = (
    isinstance, type, hasattr, callable, np.ndim, np.isscalar, np.result_type, np.can_cast,
    np.iscomplexobj, np.isrealobj, np.isdtype,
)  # fmt: skip


def _absolute(x: Any) -> Any:
    return abs(x)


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
    reads: dict[Any, int] = {np.sort: _ANY}
    for count, names in _NUMPY_READERS.items():
        owners = [(owner, name) for name in names.split() for owner in (np, np.ndarray)]
        reads |= {getattr(owner, name): count for owner, name in owners if hasattr(owner, name)}
    reads |= {getattr(np.linalg, name): _ANY for name in _LINEAR_ALGEBRA.split()}
    reads.pop(np.ndarray.dtype, None)
    rules = {key: rule for key, rule in _rules.TABLE.items() if key is not None}
    rules[np.ndarray.copy] = Tensor.copy
    found = [Known(function, reads=count) for function, count in reads.items()]
    for function, rule in rules.items():
        wanted = _WANTED.get(function.__name__, Trait.LARGE)
        count = reads.get(function, -1 if function is np.ndarray.fill else 1)
        fold = _FOLDS.get(function.__name__)
        # The helpers have already seen that the arguments are plain.
        rule = getattr(rule, "__wrapped__", rule)
        found.append(Known(function, rule, wanted=wanted, reads=count, fold=fold))
    for function, (rule, traits) in creating.RULES.items():
        found.append(Known(function, rule, Role.DIRECT, traits, reads=reads.get(function, _ANY)))

    looking = [getattr(builtins, name) for name in _PYTHON_READERS.split()]
    looking += [function for function in vars(math).values() if type(function) is type(abs)]
    looking += [np.dtype(letter).type for letter in "?bhilqBHILQefdFD"]
    looking += [np.ndarray.item, Tensor]
    found += [Known(function, reads=_ANY, cause=Cause.READ_A_VALUE) for function in looking]
    found += [Known(function, cause=Cause.READ_A_VALUE) for function in (print, format)]
    found.append(Known(abs, _absolute, wanted=Trait.SIZED, barred=Trait.UNKNOWN, reads=1))
    for spelling, name in enumerate(OPERATOR_NAMES):
        function, rule = getattr(operator, f"__{name}__"), functools.partial(_operator, spelling)
        found.append(Known(function, rule, Role.DIRECT, Trait.SIZED, reads=2))
    found.append(Known(getattr, _attribute, Role.DIRECT, Trait.ARRAY, cause=Cause.READ_A_VALUE))
    found.append(Known(importlib.import_module, _module, Role.DIRECT, 0))
    found += [Known(function, role=Role.ASKS_TYPE) for function in _ABOUT_TYPES]
    found += [Known(function, role=Role.ASKS_SHAPE) for function in (len, np.shape, np.size)]

    for op in (astype, call_op, *(getattr(functions, name) for name in functions.__all__)):
        count = -1 if op is call_op or op.__name__.endswith("_") else _ANY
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
