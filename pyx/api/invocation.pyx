"""One call of a fused function: stand-ins for arrays on the way in, and arrays on the way out."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_REFCNT

from base.intrinsics cimport atomic_add
from tensorops._core.containers cimport Twin, merge, named_by
from tensorops._core.dtypes cimport UNSUPPORTED, code_or_unsupported
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.journal cimport Journal
from tensorops._core.node cimport VIEW, Node
from tensorops._core.recording cimport Recording
from tensorops._core.tensors cimport tensor_of
from tensorops._core.trace cimport new_trace
from tensorops._core.trees cimport (
    builtin_base, check_depth, children, empty_twin, filled, is_container, rebuilt,
)

import collections
import gc
import sys

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    object PyObject_Call(object function, tuple args, PyObject* kwargs)

cdef enum:
    REFERENCES_OF_A_LONE_ITEM = 3  # its container's, the list of children's, and the loop's

cdef object IN_PROGRESS = object()
cdef type GENERIC = np.generic


cdef class FusedBase:
    """Its subclass says what becomes of other libraries' objects, in _admit and _release."""

    def __init__(self, body, bint strict, labels):
        self._body, self._strict, self._labels = body, strict, labels

    def __call__(self, *args, **kwargs):
        cdef Invocation call = new_invocation(self, new_trace())
        cdef tuple entered = call.enter_all(args, not kwargs)
        cdef dict named = enter_keywords(call, kwargs)
        if call.outer is not None:
            return join(self, call.outer, args, kwargs)
        if call.is_deferred:
            return self._defer(args, kwargs)
        return call.leave(call.run(entered, named), 0)

    def _journal(self, tuple args not None, dict kwargs not None):
        """Make the call with nothing too small to record, and list what happened."""
        cdef Invocation call = new_invocation(self, new_trace())
        call.trace.runner = call.trace.journal = journal = Journal()
        call.trace.smallest = 0
        call.run(call.enter_all(args), enter_keywords(call, kwargs))
        return str(journal)


cdef inline dict enter_keywords(Invocation call, dict kwargs):
    return {name: call.enter(value, 0) for name, value in kwargs.items()} if kwargs else None


cdef object join(FusedBase fused, Trace outer, tuple args, dict kwargs):
    """A call inside another, whose trace records it all."""
    cdef Invocation call = new_invocation(fused, None)
    call.is_nested = call.gives_tensors = True
    atomic_add(&outer.strict, fused._strict)
    try:
        return call.run(call.enter_all(args), enter_keywords(call, kwargs))
    finally:
        atomic_add(&outer.strict, -fused._strict)


cdef Invocation new_invocation(FusedBase fused, Trace trace):
    cdef Invocation call = Invocation.__new__(Invocation)
    call.fused, call.trace, call.substitutes = fused, trace, {}
    if trace is not None:
        trace.strict = fused._strict
        trace.keeps_labels = fused._labels is not None and fused._labels == "keep"
    return call


cdef inline bint is_plain_value(object value) noexcept:
    return type(value) is float or type(value) is int or value is None or type(value) is str or (
        type(value) is bool or isinstance(value, GENERIC)
    )


cdef inline bint is_alone(object value, tuple args) noexcept:
    """Whether the value surely comes just once among the arguments."""
    cdef int count = 0
    for other in args:
        count += other is value or not (type(other) is cnp.ndarray or is_plain_value(other))
    return count == 1 and type(value) is cnp.ndarray


cdef bint is_in_transit(Handle tensor, dict entered) except -1:
    """Whether another thread's call has put it in a container of ours, to replace it at its end."""
    cdef Trace trace = tensor.trace
    return trace is not None and trace.containers is not None and (
        trace.thread != PyThread_get_thread_ident() and not trace.containers.isdisjoint(entered)
    )


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Invocation:
    def stand_in(self, cnp.ndarray array not None, original=None):
        """A stand-in on the array, for an argument that is not one or for a part of that."""
        cdef Handle tensor = tensor_of(array, self.trace)
        if original is not None:
            self.stands_for(tensor, original)
        return tensor

    def stands_for(self, substitute, original):
        """Have the caller get the original wherever the body stores the substitute."""
        if self.originals is None:
            self.originals = {}
        self.originals[id(substitute)] = original
        self.substitutes[id(original)] = substitute  # which keeps the id its own

    def has_argument(self, value):
        return id(value) in self.substitutes

    def at_end(self, function):
        """Call it once all writes are done, even if the body raised."""
        self.endings = self.endings or []
        self.endings.append(function)

    def result(self, value):
        """The value as the caller is to see it."""
        return self.leave(value, 0)

    cdef tuple enter_all(self, tuple args, bint is_simple=False):
        return tuple([self.enter(value, 0, is_simple and is_alone(value, args)) for value in args])

    cdef object enter(self, object value, int depth, bint is_unique=False):
        """The argument as the body sees it."""
        cdef bint is_array = type(value) is cnp.ndarray
        if is_array and code_or_unsupported((<cnp.ndarray>value).descr) == UNSUPPORTED:
            if self.trace is not None:  # another argument may be a field of it
                self.trace.expose(value, value)
            return value
        if is_array and is_unique:
            return tensor_of(value, self.trace)
        if not is_array and is_plain_value(value):
            return value
        key = <size_t><PyObject*>value
        substitute = self.substitutes.get(key)
        if substitute is IN_PROGRESS:  # it holds itself, so its twin is needed early
            if isinstance(value, tuple):
                return value
            substitute = self.substitutes[key] = empty_twin(value)
        if substitute is not None:
            return substitute
        if is_array:
            substitute = tensor_of(value, self.trace)
        elif is_container(value):
            substitute = self.enter_container(value, depth)
        elif not isinstance(value, Handle):
            substitute = self.fused._admit(self, value)
        elif depth and is_in_transit(<Handle>value, self.substitutes):
            substitute = value
        elif self.is_nested or open_trace(<Handle>value) is not None:
            substitute, self.outer = value, self.outer or open_trace(<Handle>value)
        else:
            substitute, self.gives_tensors = self.stand_in((<Handle>value).stored(), value), True
            (<Handle>substitute).scalar = (<Handle>value).scalar
        self.substitutes[key] = substitute
        return substitute

    cdef object enter_container(self, object container, int depth):
        check_depth(depth)
        key = id(container)
        self.substitutes[key] = IN_PROGRESS
        cdef Twin twin = Twin.__new__(Twin)
        if isinstance(container, dict):
            pairs = list(builtin_base(container).items(container))  # at one moment
            twin.keys, twin.given = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            del pairs
        else:
            twin.given = children(container)
        twin.entered = [
            self.enter(item, depth + 1, Py_REFCNT(item) <= REFERENCES_OF_A_LONE_ITEM)
            for item in twin.given
        ]
        if isinstance(container, tuple):
            substitute = rebuilt(container, twin.given, twin.entered)
            self.stands_for(substitute, container)
            return substitute
        if self.containers is None:
            self.containers, self.twins = [], []
        self.containers.append(container)
        cdef Py_ssize_t i = 0
        while i < len(twin.given) and twin.given[i] is twin.entered[i]:
            i += 1
        if i == len(twin.given):
            return container
        twin.original, twin.twin = container, self.substitutes[key]
        if twin.twin is IN_PROGRESS:
            # If the body also knows it by name, both names must be the same object.
            self.aliased = named_by(self.fused._body) if self.aliased is None else self.aliased
            if key in self.aliased:
                return container
            twin.twin = empty_twin(container)
        self.twins.append(twin)
        self.stands_for(twin.twin, container)
        return filled(twin.twin, twin.keys, twin.entered)

    cdef object run(self, tuple args, dict kwargs):
        """Run the body and all that it recorded. The result still holds stand-ins."""
        if self.containers is not None and not self.gives_tensors:
            self.trace.thread = PyThread_get_thread_ident()
            self.trace.containers = {id(container) for container in self.containers}
        try:
            result = PyObject_Call(
                self.fused._body, args, NULL if kwargs is None else <PyObject*>kwargs
            )
        except BaseException as error:
            self.end(error)
            raise
        self.end(None)
        return result

    cdef int end(self, object error) except -1:
        try:
            if self.trace is None:
                pass
            elif error is not None and isinstance(error, KeyboardInterrupt):
                self.trace.abandon()
            else:
                self.trace.finish(None if error is None else only_in_frames(error))
        finally:
            if self.containers is not None or self.endings is not None:
                carry_over(self)
        return 0

    cdef object stored(self, object value, int depth):
        """What the body put in a container, as the caller is to find it. Lists and dicts stay."""
        if self.originals is not None and id(value) in self.originals:
            return self.originals[id(value)]
        if isinstance(value, Handle):
            if self.gives_tensors or open_trace(<Handle>value) is not None:
                return value
            if (<Handle>value).array is not None and not (<Handle>value).scalar:
                return (<Handle>value).array
            return self.leave(value, depth)
        if not is_container(value):
            return self.leave(value, depth)
        check_depth(depth)
        if isinstance(value, tuple):
            items = children(value)
            return rebuilt(value, items, [self.stored(item, depth + 1) for item in items])
        if id(value) not in self.seen:
            sweep(self, value, depth)
        return value

    cdef object leave(self, object value, int depth):
        """The result as the caller sees it."""
        cdef cnp.ndarray array
        original = None if self.originals is None else self.originals.get(id(value))
        if isinstance(value, Handle):
            if self.gives_tensors:
                return original if isinstance(original, Handle) else value
            if isinstance(original, cnp.ndarray):
                array = original
            elif (<Handle>value).array is not None and (<Handle>value).trace is self.trace:
                array = (<Handle>value).array
            elif (<Handle>value).is_inline:
                array = (<Handle>value)._values()
            else:
                array = (<Handle>value).exposed("the return")
            return array if array.ndim else array[()]
        if is_plain_value(value) or type(value) is cnp.ndarray:
            return value
        if original is not None and not (self.gives_tensors and is_container(value)):
            return original
        check_depth(depth)
        cdef list items = children(value) if is_container(value) else None
        if isinstance(value, tuple):
            return rebuilt(value, items, [self.leave(item, depth + 1) for item in items])
        self.seen = self.seen or set()
        if id(value) in self.seen:  # it is converted already, or holds itself
            return value
        self.seen.add(id(value))
        try:
            if items is None:
                return self.fused._release(self, value)
            return rebuilt(value, items, [self.leave(item, depth + 1) for item in items])
        finally:
            self.seen.discard(id(value))


cdef object stored_by(object call, object value):
    return (<Invocation>call).stored(value, 0)


cdef int carry_over(Invocation call) except -1:
    """Bring the caller's objects up to date."""
    call.seen = {id(container) for container in call.containers or ()}
    for ending in call.endings or ():
        ending()
    for twin in call.twins or ():
        merge(twin, stored_by, call)
    for container in call.containers or ():
        sweep(call, container, 0)
    call.endings = None
    return 0


cdef int sweep(Invocation call, object container, int depth) except -1:
    """Convert what a list or dict holds, in place."""
    call.seen.add(id(container))
    base = builtin_base(container)
    cdef list items = children(container)
    for item in items:
        if type(item) is not cnp.ndarray and not is_plain_value(item):
            break
    else:
        return 0
    for key, item in enumerate(items) if base is list else list(base.items(container)):
        if type(item) is cnp.ndarray or is_plain_value(item) or id(item) in call.substitutes:
            continue
        converted = call.stored(item, depth + 1)
        if converted is item:
            continue
        if base is list and not any([
            other is item for other in list.__getitem__(container, slice(key, key + 1))
        ]):  # another thread has moved it
            places = [i for i, other in enumerate(children(container)) if other is item]
            key = places[0] if places else None
            if key is None:
                continue
        if base is list or base.get(container, key) is item:
            base.__setitem__(container, key, converted)
    return 0


cdef set only_in_frames(object error):
    """The nodes of Tensors that nothing but the error's traceback keeps alive."""
    counts, traceback = collections.Counter(), error.__traceback__
    cdef dict tensors = {}
    while traceback is not None:
        for value in gc.get_referents(traceback.tb_frame):
            if isinstance(value, Handle):
                counts[id(value)] += 1
                tensors[id(value)] = value
        traceback, value = traceback.tb_next, None
    holders = collections.Counter()
    cdef Node node
    for key in tensors:
        node = None if (<Handle>tensors[key]).trace is None else (<Handle>tensors[key]).peek()
        # The other two references are the dict's and getrefcount's own.
        if node is not None and sys.getrefcount(tensors[key]) <= counts[key] + 2:
            holders[node.x if node.kind == VIEW else node] += 1
    return {node for node, count in holders.items() if count == node.holders}


def sketch_call(function, list blanks not None, refusal):
    """Call ``function(stand_ins)`` without computing, and return its recording and its result."""
    cdef Trace trace = new_trace()
    cdef Recording recording = Recording(len(blanks), refusal)
    cdef list stand_ins = [tensor_of(blank, trace) for blank in blanks]
    trace.tape, trace.smallest = recording, 0
    for number, tensor in enumerate(stand_ins, 1):
        (<Handle>tensor).number = number
    try:
        return recording, function(stand_ins)
    finally:
        trace.abandon()


def number_of(value):
    """Which value of its call's recording a stand-in is; -1 for anything else."""
    return (<Handle>value).number - 1 if isinstance(value, Handle) else -1
