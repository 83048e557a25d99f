"""Attributes, imports and subscripts in rewritten code."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Contains
from cpython.module cimport PyModule_GetDict
from cpython.object cimport PyObject

from tensorops._core.base.dtypes cimport UNSET
from tensorops._core.base.lookup cimport HAS_TYPES_GETTER, HAS_USUAL_GETTER, IS_DESCRIPTOR
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.stores cimport set_attribute_unseen
from tensorops._core.api.indexing cimport (
    A_VIEW, AN_ELEMENT, KeyKind, get_item, kind_of_key, set_item,
)
from tensorops._core.fusing.operators cimport claim, discard, update
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.plan.overlap cimport same_view
from tensorops._core.quick.small_ops cimport quick_call
from tensorops._core.fusing.routines cimport Wrapper
from tensorops._core.fusing.special_methods cimport (
    looked_up, name_the_attribute, special_method, users_getter,
)
from tensorops._core.lazy.array_types cimport is_lazy_array, is_tensor
from tensorops._core.fusing.tracer cimport HELPER_COST, Substitute, is_busy
from tensorops._core.fusing.values cimport (
    ARRAY, LABELLED, LARGE, MAPPED, NUMBER, PENDING, SIZED, TENSOR, UNKNOWN, Bundle, Carrier,
    carry, is_pending, is_stand_in, key_traits, operand_traits, settle, settle_within, traits_of,
)
from tensorops._core.lazy.watcher cimport COMPUTED_ELSEWHERE, RAN_UNSEEN_CODE, READ_A_VALUE, STORED

import collections
import operator
import sys
import types

import numpy as np

cnp.import_array()

cdef set PLAIN_DESCRIPTORS = {
    types.FunctionType, types.MemberDescriptorType, types.MethodDescriptorType, staticmethod,
    type(collections.namedtuple("Pair", "first second").first),
}
cdef set KNOWN_AT_ONCE = {"shape", "dtype", "ndim", "size", "itemsize", "nbytes"}
cdef set VIEWS = {"T", "mT", "real"}
cdef set LIMITS = {np.finfo, np.iinfo}
cdef tuple INEXACT = (float, complex, np.inexact)
cdef Op COPY = op_named("copy_")
cdef type MODULE = types.ModuleType


cdef inline bint is_plain_member(object kind, str name) except -1:
    found = looked_up(kind, name)
    return not IS_DESCRIPTOR(<PyObject*>found) or type(found) in PLAIN_DESCRIPTORS or (
        isinstance(found, Wrapper)
    )


cdef bint is_plain_attribute(object value, str name) except -1:
    """Whether getting it surely runs no code that could reach an array's elements."""
    if type(value) is MODULE:
        return PyDict_Contains(<object>PyModule_GetDict(value), name)
    if HAS_TYPES_GETTER(value):
        return is_plain_member(type(value), name) and is_plain_member(value, name)
    if HAS_USUAL_GETTER(value) and is_plain_member(type(value), name):
        return True
    return type(value) in LIMITS or not traits_of(value, 0) & UNKNOWN


cdef bint is_imported(object name, tuple members) except -1:
    """Whether importing the module, and those members of it, would only look them up."""
    module = sys.modules.get(name)
    if type(module) is not MODULE:
        return False
    cdef dict names = vars(module)
    if getattr(names.get("__spec__"), "_initializing", False):  # perhaps in another thread
        return False
    if members and "__getattr__" in names:
        members += ("__path__",)  # which Python asks for
    parent, _, child = name.rpartition(".")
    return names.keys() >= set(members) and (not parent or is_imported(parent, (child,)))


cdef object get_attribute(Tracer tracer, object value, str name):
    tracer.gain -= HELPER_COST
    if is_stand_in(value):
        if name in KNOWN_AT_ONCE:
            return getattr(value, name)
        if name == "device" and is_lazy_array(value):
            return "cpu"
        if (<Handle>value).rank() > (name == "mT") and name in VIEWS:
            return tracer.adopt(getattr(value, name), is_tensor(value))
        value = settle(value)
    elif users_getter(value, name) is not None:
        try:
            return tracer.call(users_getter(value, name), (value,), {})
        except AttributeError as error:
            name_the_attribute(error, value, name)
            raise
    elif isinstance(value, Carrier) or is_busy(tracer) and not is_plain_attribute(value, name):
        if traits_of(value, 0, 3) & LABELLED and type(value) is not Bundle:
            result = HOOKS.labelled.attribute(tracer, value, name)
            if result is not NotImplemented:
                return result
        tracer.barrier(RAN_UNSEEN_CODE, f"the attribute {name}")
        value = settle(value)
    return getattr(value, name)


def indexing(table, key):
    return get_item(table, key)


def assignment(table, key, value):
    if isinstance(value, INEXACT) and table.dtype.kind in "iu" and is_lazy_array(table):
        raise TypeError("whether NumPy checks that the number fits depends on the key")
    set_item(table, key, value)
    return table


cdef int before_reading_bounds(Tracer tracer, object key) except -1:
    """A slice may have a 0-d array as a bound, which NumPy reads as it takes the view."""
    for part in key if type(key) is tuple else (key,):
        if type(part) is slice and traits_of(part, 0) & ARRAY:
            tracer.trace.observe()
            if tracer.trace.writes:
                tracer.trace.commit()
    return 0


cdef object get_part(Tracer tracer, object value, object key):
    """``value[key]``."""
    tracer.gain -= HELPER_COST
    cdef int of_key = key_traits(key, tracer.large), traits
    cdef type kind = type(value)
    if not of_key & (ARRAY | PENDING | UNKNOWN):
        if kind is cnp.ndarray:
            if is_busy(tracer) and kind_of_key(key, (<cnp.ndarray>value).ndim) != A_VIEW:
                return copied_part(tracer, value, key)
            return value[key]
        if kind is tuple or kind is list or kind is dict or kind is str or kind is range:
            return value[key]
        if kind is Bundle:
            part = (<Bundle>value).items[key]
            return carry(part) if type(key) is slice else part
    elif of_key & ARRAY:
        before_reading_bounds(tracer, key)
    traits = operand_traits(value, tracer.large)
    if traits & SIZED and (traits | of_key) & (UNKNOWN | MAPPED | TENSOR) == 0 and (
        of_key & LARGE and tracer.large and are_index_arrays(key)
    ):
        gather = Substitute(operator.getitem, HOOKS.gather)
        return tracer.reading(gather, (value, settle_within(key)), None, traits | of_key)
    if traits & SIZED and not (traits | of_key) & (UNKNOWN | MAPPED) and (
        is_for_the_engine(tracer, value, key, traits, of_key)
    ):
        # Only a Tensor's parts are Tensors.
        gain = tracer.gain
        result = tracer.inside(indexing, (value, key), None, traits, True)
        if not of_key & ARRAY:  # a view saves nothing, however large its array
            tracer.gain = gain - 10 * HELPER_COST
        if result is not NotImplemented:
            return result
    traits = traits_of(value, tracer.large) | of_key
    key = settle_within(key) if of_key & PENDING else key
    if traits & LABELLED:
        result = HOOKS.labelled.call(tracer, operator.getitem, (value, key), None)
        if result is not NotImplemented:
            return result
    if traits & UNKNOWN:
        found = special_method(operator.getitem, (value, key))
        if found is not None:
            return tracer.call(*found, {})
        return tracer.outside(operator.getitem, (value, key), None, traits)
    cause = COMPUTED_ELSEWHERE if of_key & SIZED else READ_A_VALUE
    if traits & MAPPED and not of_key & ARRAY and kind_of_key(key, np.ndim(value)) == A_VIEW:
        return settle(value)[key]
    return tracer.reading(operator.getitem, (value, key), None, traits, cause)


cdef bint are_index_arrays(object key) except -1:
    return type(key) is tuple and len(key) > 1 and all(
        [operand_traits(part, 0) & SIZED and part.dtype.kind in "iu" for part in key]
    )


cdef bint is_for_the_engine(Tracer tracer, value, key, int traits, int of_key) except -1:
    if of_key & SIZED:
        return (traits | of_key) & LARGE != 0
    if not traits & (PENDING | TENSOR):
        return False
    return tracer.trace.recording is not None or kind_of_key(key, value.ndim) == A_VIEW


cdef object copied_part(Tracer tracer, cnp.ndarray array, object key):
    tracer.before_reading(array)
    part = array[key]
    if type(part) is cnp.ndarray:
        tracer.trace.retained += cnp.PyArray_NBYTES(part)
    return part


cdef bint assign_in_engine(Tracer tracer, owner, key, value, int traits, int of_key) except -1:
    """For a large array. Return False, with nothing done, if NumPy had better do it."""
    cdef cnp.ndarray array
    cdef KeyKind kind
    if is_stand_in(owner) and ((<Handle>owner).array is None or (<Handle>owner).number):
        pass
    elif of_key & SIZED:
        if tracer.large and not of_key & LARGE:
            return False
    else:
        array = (<Handle>owner).array if isinstance(owner, Handle) else owner
        kind = kind_of_key(key, array.ndim)
        if kind != A_VIEW:
            if kind != AN_ELEMENT or tracer.large or not is_stand_in(owner):
                return False
        else:
            part = array[key]
            if cnp.PyArray_SIZE(part) < tracer.large:
                return False
            if array is owner and tracer.trace.recording is None:
                owner, key = part, ...
    return tracer.inside(assignment, (owner, key, value), None, traits, True) is not NotImplemented


cdef bint is_there_already(object owner, object key, object value) except -1:
    """As at the end of ``x[key] += y``, if that has updated a view."""
    return type(owner) is cnp.ndarray and type(value) is cnp.ndarray and (
        kind_of_key(key, (<cnp.ndarray>owner).ndim) == A_VIEW
        and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>owner) and same_view(owner[key], value)
    )


cdef inline bint copy_quickly(Tracer tracer, object owner, object key, object value) except -1:
    """NumPy takes as long to assign a small array as the quick path does for several ops."""
    if type(owner) is not cnp.ndarray or type(value) is not cnp.ndarray or is_busy(tracer) or (
        (<cnp.ndarray>owner).descr is not (<cnp.ndarray>value).descr
        or cnp.PyArray_SIZE(<cnp.ndarray>value) >= tracer.large
        or kind_of_key(key, (<cnp.ndarray>owner).ndim) != A_VIEW
    ):
        return False
    cnp.PyArray_FailUnlessWriteable(<cnp.ndarray>owner, "assignment destination")
    return quick_call(COPY, value, None, owner[key], None, UNSET, tracer.trace) is not None


@cython.final
@cython.freelist(4)
cdef class Place:
    """Takes the place of the owner in ``owner[key] = value`` and ``owner.name = value``.

    Python's own instructions then keep the order of evaluation. In an update it is the old value
    too, and ``+=`` stands for the operator that it was made with.
    """

    cdef Tracer tracer
    cdef Operator spelling
    cdef object owner, old

    def __getitem__(self, key):
        self.old = get_part(self.tracer, self.owner, key)
        return self

    def __getattribute__(self, name):
        self.old = get_attribute(self.tracer, self.owner, name)
        return self

    def __iadd__(self, other):
        return update(self.tracer, self.spelling, self.old, other)

    def __setattr__(self, name, value):
        self.old = None
        if set_attribute_unseen(self.tracer, self.owner, name, value):
            return
        self.tracer.barrier(STORED, f"the attribute {name}" if is_busy(self.tracer) else None)
        self.owner = settle(self.owner)
        setattr(self.owner, name, settle(value))

    def __setitem__(self, key, value):
        cdef Tracer tracer = self.tracer
        cdef int of_key = key_traits(key, tracer.large)
        cdef bint was_updated = value is self.old
        self.old = None
        is_spare = claim(tracer, value) is not None
        if not (was_updated or of_key & ~NUMBER) and copy_quickly(tracer, self.owner, key, value):
            if is_spare:
                discard(tracer, value)
            return
        cdef int traits = operand_traits(self.owner, tracer.large)
        if of_key & ARRAY:
            before_reading_bounds(tracer, key)
        if traits and not of_key & UNKNOWN:
            if was_updated and not of_key & PENDING and is_there_already(self.owner, key, value):
                tracer.gain -= 8 * HELPER_COST  # that took a view
                return
            if traits & LARGE and operand_traits(value, tracer.large) and (
                assign_in_engine(tracer, self.owner, key, value, traits, of_key)
            ):
                return
        key = settle_within(key) if of_key & PENDING else key
        found = None if traits else special_method(operator.setitem, (self.owner, key, value))
        if found is not None:
            tracer.call(*found, {})
            return
        tracer.barrier(STORED, "an item")
        if is_pending(self.owner):
            self.owner = settle(self.owner)
        value = settle(value)
        if tracer.trace.watcher is None or not (traits and of_key & SIZED or (
            not traits and traits_of(self.owner, 0) & LABELLED
        )):
            self.owner[key] = value
            return
        tracer.stop(COMPUTED_ELSEWHERE, operator.setitem, (self.owner, key, value))
        self.owner[key] = value
        tracer.trace.watcher.resume()


cdef object new_place(Tracer tracer, object owner, Operator spelling):
    cdef Place place = Place.__new__(Place)
    tracer.gain -= 2 * HELPER_COST
    place.tracer, place.owner, place.spelling = tracer, owner, spelling
    return place
