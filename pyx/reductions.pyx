"""Reductions, as nodes."""

from libc.stdint cimport uint64_t

from tensorops._core.casting cimport cast, cast_kernel, copied
from tensorops._core.dtypes cimport (
    BOOL, DTYPES, FLOAT16, FLOAT32, FLOAT64, INT64, UINT8, UINT64, is_float, is_signed, limits,
)
from tensorops._core.isa cimport find_kernel
from tensorops._core.node cimport Reducer, array_node, constant_node, reduction_node

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

cdef dict kernels = {}


cdef Node reduce(str name, Node x, object axis, bint keepdims):
    cdef int code = x.code
    cdef Reducer reducer = Reducer.__new__(Reducer)
    reducer.name, reducer.keepdims, reducer.axes = name, keepdims, axis_bits(axis, len(x.shape))
    reducer.averages = name == "mean"
    if name in ("any", "all", "count_nonzero"):
        x, code = cast(x, BOOL), INT64 if name == "count_nonzero" else BOOL
    elif name == "sum" and not is_float(code):
        code = INT64 if code == BOOL or is_signed(code) else UINT64
    elif name == "mean" and not is_float(code):
        x, code = cast(x, FLOAT64), FLOAT64
    x = cast(x, UINT8 if x.code == BOOL else FLOAT32 if x.code == FLOAT16 else x.code)

    if name in ("sum", "mean", "count_nonzero"):
        fold, identity = "fold_sum", 0
        reducer.rounds = is_float(code)
        reducer.total_code = FLOAT64 if reducer.rounds else code
    else:
        lowest, highest = (-math.inf, math.inf) if is_float(code) else limits(code)
        fold, identity = ("fold_max", lowest) if name in ("max", "any") else ("fold_min", highest)
        reducer.total_code = x.code
    key = (fold, x.code, reducer.total_code)
    if key not in kernels:
        kernels[key] = find_kernel(fold, x.code, 0.1), find_kernel(fold, reducer.total_code)
    reducer.fold, reducer.merge = kernels[key]
    reducer.finish = cast_kernel(reducer.total_code, code)
    reducer.identity = constant_node(identity, reducer.total_code).value

    cdef Node node = reduction_node(reducer, code, x)
    return node if x.size else reduce_nothing(node, math.nan if reducer.averages else identity)


cdef uint64_t axis_bits(axis, int ndim) except? 0:
    if axis is None or ndim == 0 and type(axis) is int and -1 <= axis <= 0:
        return (1ULL << ndim) - 1 if ndim < 64 else ~0ULL
    if type(axis) is int and -ndim <= axis < ndim:
        return 1ULL << <int>(axis % ndim)
    axes = axis if isinstance(axis, tuple) else (axis,)
    if any([isinstance(each, bool) for each in axes]):
        raise TypeError("an axis must be an integer, not a bool")
    return sum([2 ** <object>each for each in normalize_axis_tuple(axes, ndim)])


cdef Node reduce_nothing(Node node, value):
    if node.reducer.name in ("min", "max") and any([
        length == 0 and node.reducer.axes >> axis & 1 for axis, length in enumerate(node.x.shape)
    ]):
        raise ValueError(f"shape {node.x.shape} has no elements along a reduced axis")
    return copied(array_node(np.broadcast_to(np.array(value, DTYPES[node.code]), node.shape)))
