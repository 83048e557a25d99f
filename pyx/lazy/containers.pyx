"""Values nested in tuples, lists and dicts. A subclass's own methods are never called."""

cimport cython
from cpython.dict cimport PyDict_Values
from cpython.list cimport PyList_GetSlice

from collections import OrderedDict, defaultdict


cdef int check_depth(int depth) except -1:
    if depth >= DEEPEST_NESTING:
        raise ValueError(f"containers may be nested at most {DEEPEST_NESTING} deep")
    return 0


cdef type builtin_base(object container):
    """The type whose methods reach what a list or a dict holds."""
    if isinstance(container, list):
        return list
    return OrderedDict if isinstance(container, OrderedDict) else dict


cdef list children(object container):
    if isinstance(container, list):
        return PyList_GetSlice(container, 0, 2 ** 62)
    if isinstance(container, tuple):
        return list(container if type(container) is tuple else tuple.__iter__(container))
    if isinstance(container, OrderedDict):
        return list(OrderedDict.values(container))
    return PyDict_Values(container)


cdef object empty_like(object container):
    """An empty list or dict of the same type, which shares the attributes."""
    kind = type(container)
    if kind is list or kind is dict:
        return kind()
    base = defaultdict if isinstance(container, defaultdict) else builtin_base(container)
    copy = base.__new__(kind)
    if isinstance(container, defaultdict):
        copy.default_factory = container.default_factory
    if hasattr(container, "__dict__"):
        is_own = vars(container) is container  # its items are its attributes
        object.__setattr__(copy, "__dict__", copy if is_own else vars(container))
    state = object.__getstate__(container) if hasattr(kind, "__slots__") else None
    for name, value in state[1].items() if type(state) is tuple else ():
        object.__setattr__(copy, name, value)
    return copy


cdef object filled(object copy, object container, list items):
    """The empty copy with these items; for a dict, `container` gives the keys."""
    base = builtin_base(copy)
    if base is list:
        list.extend(copy, items)
    else:
        for key, item in zip(container, items):
            base.__setitem__(copy, key, item)
    return copy


cdef object rebuilt(object container, list old, list new):
    """A container of the same type with the new items; itself, if they are the old ones."""
    cdef Py_ssize_t i
    for i in range(len(old)):
        if old[i] is not new[i]:
            break
    else:
        return container
    if type(container) is tuple:
        return tuple(new)
    if not isinstance(container, tuple):
        base = builtin_base(container)
        return filled(empty_like(container), None if base is list else base.keys(container), new)
    if hasattr(container, "n_fields"):  # a record that is written in C
        return type(container)(new)
    copy = tuple.__new__(type(container), new)  # its own constructor may want more
    if hasattr(container, "__dict__"):
        vars(copy).update(vars(container))
    return copy


@cython.no_gc
cdef class Mapper:
    """Makes a tree anew, with `leaf` applied to all that is not a container."""

    cdef object leaf(self, object value):
        return value

    cdef object map(self, object tree, int depth=0):
        if not is_container(tree):
            return self.leaf(tree)
        check_depth(depth)
        cdef list old = children(tree)
        return rebuilt(tree, old, [self.map(child, depth + 1) for child in old])


@cython.final
cdef class FunctionMapper(Mapper):
    cdef object function

    cdef object leaf(self, object value):
        return self.function(value)


def map_leaves(function, tree):
    """The tree with the function applied to all that is not a container."""
    cdef FunctionMapper mapper = FunctionMapper()
    mapper.function = function
    return mapper.map(tree)


def leaves(tree):
    """All that is not a container, in the order of `map_leaves`."""
    found = []
    map_leaves(lambda leaf: found.append(leaf) or leaf, tree)
    return found
