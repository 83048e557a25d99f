"""The arrays that a function can get at without being given them."""

cimport numpy as cnp

from tensorops._core.handle cimport Handle
from tensorops._core.overlap cimport Span, span_of, spans_meet

import gc
import sys
import types

import numpy as np

cnp.import_array()

cdef enum:
    MOST_OBJECTS = 100_000
    MOST_ARRAYS = 64

cdef set LIBRARIES = {"numpy", "scipy", "tensorops", *sys.stdlib_module_names} - {"__main__"}
cdef tuple ATOMS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, np.ufunc)


cdef class Reach:
    """Found by following the names that the code uses, once it is first asked for."""

    cdef object function
    cdef list spans

    def __init__(self, function):
        self.function = function

    def meets(self, values):
        """Whether any of the values may share memory with it; True when in doubt."""
        if self.spans is None:
            self.spans = spans_under(self.function)
        for value in values:
            value = (<Handle>value).array if isinstance(value, Handle) else value
            for low, high in self.spans if not isinstance(value, ATOMS) else ():
                if not isinstance(value, cnp.ndarray) or (
                    spans_meet(Span(low, high), span_of(value))
                ):
                    return True
        return False


cdef bint is_library(object value) except -1:
    name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    return str(name).partition(".")[0] in LIBRARIES


cdef set names_in(object code):
    cdef set names = set(code.co_names)
    for constant in code.co_consts:
        names |= names_in(constant) if isinstance(constant, types.CodeType) else {constant} if (
            type(constant) is str
        ) else set()
    return names


cdef list spans_under(object function):
    cdef list pending = [function], spaces = [], spans = []
    cdef dict seen = {}
    cdef set names = {"__call__"}
    cdef Span span
    while pending:
        value = pending.pop()
        if not isinstance(value, ATOMS) and id(value) not in seen:
            seen[id(value)] = value
            value = (<Handle>value).array if isinstance(value, Handle) else value
            if isinstance(value, cnp.ndarray):
                span = span_of(value)
                spans.append((span.low, span.high))
                pending += value.ravel().tolist() if value.dtype == object else []
            elif isinstance(value, (types.ModuleType, type)):
                spaces += [] if is_library(value) else [vars(value)]
                pending += getattr(value, "__bases__", ())
            elif not isinstance(value, types.FunctionType):
                pending += gc.get_referents(value)
            else:
                pending += [value.__closure__, value.__defaults__, value.__kwdefaults__]
                pending.append(vars(value))
                if not is_library(value):
                    names |= names_in(value.__code__)
                    spaces.append(value.__globals__)
        if len(seen) + len(pending) > MOST_OBJECTS or len(spans) > MOST_ARRAYS:
            return [(0, <size_t>-1)]
        if not pending:
            found = [space[name] for space in spaces for name in names if name in space]
            pending = [x for x in found if not isinstance(x, ATOMS) and id(x) not in seen]
    return spans
