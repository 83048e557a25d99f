"""Find the user's own function behind an operator, a subscript or a property, to fuse that too."""

from cpython.object cimport PyObject

from tensorops._core.base.lookup cimport HAS_USUAL_GETTER, LOOK_UP
from tensorops._core.fusing.routines cimport routine_of

import operator
import types

cdef type FUNCTION = types.FunctionType
cdef list ARITHMETIC = (
    "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
)
cdef list IN_PLACE = [f"i{name}" for name in ARITHMETIC]
cdef list OTHERS = "lt le gt ge eq ne neg pos abs invert getitem setitem".split()
# By the function of the `operator` module: the name of the method that Python tries first.
cdef dict METHODS = {
    getattr(operator, f"__{name}__"): name
    for name in ARITHMETIC + IN_PLACE + OTHERS
} | {abs: "abs"}
cdef dict MIRRORED = dict(lt="gt", le="ge", gt="lt", ge="le", eq="eq", ne="ne")


cdef object looked_up(object kind, str name):
    """What the class has under that name, with no descriptor applied; or None."""
    cdef PyObject* found = LOOK_UP(kind, <PyObject*>name)
    return None if found == NULL else <object>found


cdef inline bint is_users(object function) except -1:
    return type(function) is FUNCTION and routine_of(function).is_users


cdef tuple special_method(object function, tuple args):
    """The method that Python would call first, and its arguments; or None unless it is the user's.

    One that is seen to pass to the other operand is left to Python.
    """
    name = METHODS.get(function) if type(function) is type(len) else None
    if name is None:
        return None
    first = type(args[0])
    last = type(args[1]) if len(args) == 2 and name != "getitem" else first
    is_mixed = last is not first
    if name in IN_PLACE and not hasattr(first, f"__{name}__"):
        name = name[1:]
    if (
        (first is int or first is float)
        and name in ARITHMETIC
        and not issubclass(last, (int, float))
    ):
        first, name, args = last, f"r{name}", args[::-1]
    elif is_mixed and issubclass(last, first):
        return None
    method = looked_up(first, f"__{name}__")
    if not is_users(method) or is_mixed and "NotImplemented" in method.__code__.co_names:
        return None
    return method, args


cdef object after_declining(object function, tuple args, tuple tried):
    """The rest of Python's protocol, once the call from `special_method` gave NotImplemented."""
    name = METHODS[function]
    if len(args) != 2 or name == "getitem":
        return NotImplemented
    (x, y), turns = args, []
    if name in IN_PLACE:
        name = name[1:]
        turns += [(x, name, y)] * hasattr(type(x), f"__i{name}__")
    if tried[1][0] is x and (name in MIRRORED or type(x) is not type(y)):
        turns.append((y, MIRRORED.get(name, f"r{name}"), x))
    for owner, turn, other in turns:
        method = looked_up(type(owner), f"__{turn}__")
        result = NotImplemented if method is None else method.__get__(owner, type(owner))(other)
        if result is not NotImplemented:
            return result
    if name in ("eq", "ne"):
        return (x is y) == (name == "eq")
    return function(*[type(type(each).__name__, (), {})() for each in args])  # for Python's error


cdef object users_getter(object value, str name):
    """Of a property; or None."""
    found = looked_up(type(value), name) if HAS_USUAL_GETTER(value) else None
    return found.fget if type(found) is property and is_users(found.fget) else None


cdef int name_the_attribute(object error, object owner, str name) except -1:
    """As Python does to an error that leaves a property."""
    if isinstance(error, AttributeError) and error.name is None and error.obj is None:
        error.name, error.obj = name, owner
    return 0
