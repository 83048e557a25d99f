"""What ``np.errstate`` asks for, found quickly enough for every call to look."""

from cpython.contextvars cimport get_value

import contextvars

import numpy as np

cdef enum:
    MOST_STATES = 64

# NumPy has no public way to its state that takes less than microseconds.
cdef object STATE = np._core.umath._extobj_contextvar
cdef object DEFAULT = contextvars.Context().run(STATE.get)
cdef dict verdicts = {}


cpdef bint acts_on_errors() except -1:
    """Whether a floating-point event is to cause more than a warning."""
    state = get_value(STATE)
    if state is DEFAULT:
        return False
    verdict = verdicts.get(state)
    if verdict is None:
        if len(verdicts) >= MOST_STATES:
            verdicts.clear()
        verdict = verdicts[state] = not {"ignore", "warn"}.issuperset(np.geterr().values())
    return verdict
