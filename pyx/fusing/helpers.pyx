# cython: binding=False
"""What rewritten code calls. Unless it says otherwise, a helper takes and gives pending values."""

cimport cython
cimport numpy as cnp

cimport tensorops._core.fusing.calls as calls
cimport tensorops._core.fusing.operators as operators
cimport tensorops._core.fusing.values as values
from tensorops._core.fusing.frames cimport before_releasing
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.fusing.iteration cimport (
    LEFT, RETURNED, for_unpacking, hot_rounds, is_short, new_loop, new_while, release_sources,
    run_cold,
)
from tensorops._core.fusing.members cimport get_attribute, get_part, is_imported, new_place
from tensorops._core.fusing.operators cimport OPERATORS
from tensorops._core.fusing.stores cimport set_global_unseen
from tensorops._core.lazy.trace cimport has_work
from tensorops._core.fusing.tracer cimport HELPER_COST, Site, is_busy
from tensorops._core.fusing.values cimport (
    ARRAY, PENDING, SPENT, UNKNOWN, Bundle, is_pending, is_stand_in, operand_traits,
    traits_of,
)
from tensorops._core.lazy.watcher cimport RAN_UNSEEN_CODE, READ_A_VALUE, STORED

import builtins
import itertools
import operator
import sys

import numpy as np

from tensorops._core.fusing.operators import OPERATOR_NAMES

cnp.import_array()

cdef type ERRSTATE = np.errstate, BUILTIN = type(len)
# The builtins that keep no generator that they are given. None stands for a star.
CONSUMERS = {"tuple", "list", "sum", "max", "min", "any", "all", "sorted", "set", "dict"}
cdef set CONSUMING = {id(None), *[id(getattr(builtins, name)) for name in CONSUMERS]}
cdef object ADD = OPERATORS[OPERATOR_NAMES.index("add")]


# The helpers that tell a recording of all that they do. Any other spoils it.
REPLAYABLE = set("""
    attribute binary bind callee carry contains drain drains each finish has_stand_ins hot
    importing is_array is_hot item joined leave leave_block left_loop loop manager method operand
    place quiet read repeating same settle spent spread starred take truth unary unbound unpack
    update updating
""".split())


@cython.final
cdef class RecordedHelpers:
    """Takes the helpers' place while a recording is made."""

    cdef Helpers helpers

    def __getattribute__(self, name):
        if name not in REPLAYABLE:
            self.helpers.trace.observe()
        return getattr(self.helpers, name)

    def __setattr__(self, name, value):
        setattr(self.helpers, name, value)


@cython.final
@cython.no_gc_clear
cdef class Helpers(Tracer):
    unbound = NameError  # which a user may have shadowed

    def for_recording(self):
        cdef RecordedHelpers recorded = RecordedHelpers.__new__(RecordedHelpers)
        recorded.helpers = self
        return recorded

    def binary(self, Py_ssize_t spelling, x, y, /):
        return operators.binary(self, OPERATORS[spelling], x, y)

    def operand(self, Py_ssize_t spelling, x, y, /):
        """The same, where the result goes only to another binary operator, or to a Place."""
        return operators.binary(self, OPERATORS[spelling], x, y, True)

    def unary(self, Py_ssize_t spelling, x, /):
        return operators.unary(self, OPERATORS[spelling], x)

    def update(self, Py_ssize_t spelling, x, y, /):
        return operators.update(self, OPERATORS[spelling], x, y)

    def same(self, x, y, /):
        """``x is y``."""
        if x is y or is_new(x) or is_new(y):
            return x is y
        return values.settle(x) is values.settle(y)

    def is_array(self, value, /):
        return isinstance(value, cnp.ndarray) or is_stand_in(value)

    def contains(self, item, container, /):
        cdef int traits = traits_of(item, self.large)
        if type(container) is not dict and type(container) is not set or traits & ARRAY:
            traits |= traits_of(container, self.large)
        elif is_pending(container):
            traits |= PENDING
        if traits & UNKNOWN:
            return self.outside(operator.contains, (container, item), None, traits, READ_A_VALUE)
        return self.reading(operator.contains, (container, item), None, traits, READ_A_VALUE)

    def attribute(self, value, str name, /):
        return get_attribute(self, value, name)

    def is_imported(self, name, /):
        return is_imported(name, ())

    def importing(self, str name, int level, tuple members, /):
        """Before an ``import`` statement that binds only locals."""
        if not is_busy(self):
            return
        frame = sys._getframe()
        if level:
            package = (frame.f_globals.get("__package__") or "").rsplit(".", level - 1)[0]
            name = f"{package}.{name}".rstrip(".")
        if type(frame.f_builtins.get("__import__")) is not BUILTIN or (
            not is_imported(name, members)
        ):
            self.barrier(RAN_UNSEEN_CODE, None)

    def item(self, value, key, /):
        return get_part(self, value, key)

    def place(self, owner, /):
        return new_place(self, owner, None)

    def updating(self, Py_ssize_t spelling, owner, /):
        return new_place(self, owner, OPERATORS[spelling])

    def callee(self, function, /):
        return calls.callee(self, function)

    def method(self, value, str name, /):
        return calls.method(self, value, name)

    def call(self, function, tuple args, dict kwargs, bint is_wanted=False, /):
        return calls.call(self, function, args, kwargs, is_wanted)

    def carry(self, container, /):
        return values.carry(container)

    def spread(self, value, /):
        """What to put after a star. Its items may be pending."""
        if type(value) is Bundle:
            return (<Bundle>value).items
        return value if type(value) is dict else self.unpack(value, 1)

    def starred(self, value, /):
        """The same, where Python would run an iterator only after it has evaluated the keywords."""
        value = self.spread(value)
        is_inert = type(value) is tuple or type(value) is list or not hasattr(value, "__iter__")
        return value if is_inert else itertools.chain.from_iterable(map(self.real, [value]))

    def unpack(self, value, int depth, /):
        return for_unpacking(self, value, depth)

    def settle(self, value, /):
        """The real value, for a place where only it will be."""
        return values.settle(value)

    def real(self, value, /):
        """The real value, for any use."""
        self.barrier(STORED, None)
        return values.settle(value)

    def private(self, value, str name, /):
        """What to assign to a global that only this top level names."""
        if has_work(self.trace) and set_global_unseen(self, name, value):
            return value
        return self.real(value)

    def read(self, value, /):
        """The real value, for Python to look at before anything else is evaluated."""
        return readable(self, value)

    def truth(self, value, /):
        """Likewise, to test its truth."""
        if type(value) is bool or value is None or type(value) is Bundle or (
            type(value) is list or type(value) is tuple or type(value) is dict
        ):
            return value
        return readable(self, value)

    def flush(self):
        self.barrier(RAN_UNSEEN_CODE, None)

    def commit(self):
        """Code that only reads is about to run."""
        self.trace.observe()
        if self.trace.writes:
            self.trace.commit()

    def as_numpy_code(self, function, /):
        """What it makes of stand-ins that it has; NotImplemented if that is refused."""
        return self.inside(function, (), None, 0, True)

    def finish(self):
        """Do what is pending, so that an error meets the right handler."""
        self.trace.complete()
        self.left_loop()

    def end_handler(self):
        """Its error is about to die, and with that whatever the traceback's frames held."""
        self.finish()
        self.flush()

    def left_loop(self):
        """A loop may just have ended early."""
        if self.left is not None:
            release_sources(self)

    def spent(self, value, /):
        """What a local is to hold after its last use."""
        if is_stand_in(value) and (<Handle>value).settled is not None:
            return values.real_of(value)
        return SPENT if is_pending(value) and not keeps_others_alive(value) else value

    def is_recording(self):
        return self.trace.recording is not None

    def is_sketch(self):
        return self.trace.recording is not None and self.trace.recording.is_sketch

    def has_stand_ins(self):
        return self.trace.loose > 0

    def bind(self, value, tuple names, /):
        """The value, which is about to replace those of the locals."""
        self.trace.end_statement()
        before_releasing(self, names)
        return value

    def leave(self, tuple names, /):
        if self.left is not None:
            release_sources(self)
        before_releasing(self, names)

    def manager(self, value, /):
        """For ``with``. `quiet` then says whether leaving it can do without a flush."""
        self.was_quiet = type(value) is ERRSTATE
        if not self.was_quiet:
            self.barrier(RAN_UNSEEN_CODE, "entering a with block")
        return values.settle(value)

    def quiet(self):
        return self.was_quiet

    def leave_block(self, bint is_quiet, /):
        self.left_loop()
        if not is_quiet:
            self.trace.complete()
            self.barrier(RAN_UNSEEN_CODE, "leaving a with block")

    def loop(self, key, iterable, tuple names, int depth, /):
        return new_loop(self, key, iterable, names, depth)

    def repeating(self, key, /):
        """As `loop`, for ``while``."""
        return new_while(self, key)

    def leaves_cold(self, shared=None, /):
        """Run a cold stretch on the machine, and say whether it met a ``break`` or a ``return``.

        What is then left to `take` is the returned value, or else the rounds to run plain.
        """
        cdef int ending = run_cold(self, shared)
        self.returns = ending == RETURNED
        return ending >= LEFT

    def trim(self):
        """An error from the machine has this function's line, so the loop's own line must go."""
        error = sys.exception()
        entry = error.__traceback__
        if entry.tb_next is not None and (
            entry.tb_next.tb_frame.f_code.co_qualname == entry.tb_frame.f_code.co_qualname
        ):
            error.__traceback__ = entry.tb_next

    def each(self, iterable, int depth, /):
        """The items, for a loop that has no plain form."""
        return hot_rounds(self, iterable, depth)

    def take(self):
        """What the last helper left for this one."""
        handed, self.handed = self.handed, None
        return handed

    def is_hot(self, key, /):
        """For each round of a ``while`` loop."""
        self.has_cooled = not self.site(key).is_hot(self)
        return not self.has_cooled

    def joined(self, list parts, /):
        """The lists or dicts of a comprehension's stretches, as one."""
        whole = parts[0]
        for part in parts[1:]:
            whole.extend(part) if type(whole) is list else whole.update(part)
        return values.carry(whole)

    def drains(self, key, consumer, iterable, /):
        """Whether a generator expression is used up at once, and so may yield pending values."""
        cdef Site site = self.site(key)
        self.gain -= 8 * HELPER_COST
        if id(consumer) in CONSUMING and is_short(iterable) and site.is_hot(self):
            self.handed = iterable
            return True
        self.handed = self.real(iterable)
        return False

    def drain(self, consumer, items, /):
        if consumer is None or consumer is tuple or consumer is list:
            return values.carry((consumer or tuple)(items))
        if consumer is not sum:
            return consumer(map(self.real, items))
        total = 0
        for item in items:
            if not operand_traits(item, 0) & ARRAY:  # Python has its own way to add floats
                return sum(map(self.real, itertools.chain([item], items)), self.real(total))
            total = operators.binary(self, ADD, total, item)
        return total


cdef inline bint is_new(object value) noexcept:
    """Whether it is an array that no other value can be."""
    return is_stand_in(value) and (<Handle>value).node is not None and not (<Handle>value).scalar


cdef bint keeps_others_alive(object value) except -1:
    """Whether it holds more than arrays and plain data, which must live as long as before."""
    return type(value) is Bundle and traits_of(value, 0) & UNKNOWN != 0


cdef object readable(Helpers self, object value):
    cdef int traits = traits_of(value, 0) if is_busy(self) or is_pending(value) else 0
    if traits & UNKNOWN:
        self.barrier(RAN_UNSEEN_CODE, f"reading a {type(value).__name__}")
    elif traits & ARRAY:
        self.commit()
    value = values.settle(value)
    if traits & PENDING:
        self.stop(READ_A_VALUE, None)
    return value
