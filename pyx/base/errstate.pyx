"""What ``np.errstate`` and the warning filters ask for, quickly enough for every call to look."""

import sys
import warnings

import numpy as np

cdef enum:
    MOST_STATES = 64

# NumPy has no public way to its state that takes less than microseconds.
STATE = np._core.umath._extobj_contextvar
latest = [(None, 0)]
cdef dict known_requests = {}
cdef list harmless_filters = [[]]  # one copy of the last that made no RuntimeWarning an error
cdef dict WARNINGS_NAMES = vars(warnings)
cdef bint FILTERS_ARE_LOCAL = getattr(sys.flags, "context_aware_warnings", False)


cdef int find_requests() except -1:
    state = STATE.get()
    found = known_requests.get(state)
    if found is None:
        if len(known_requests) >= MOST_STATES:
            known_requests.clear()
        actions = set(np.geterr().values())
        found = known_requests[state] = (
            MORE_THAN_WARNINGS * bool(actions - {"ignore", "warn"}) | WARNINGS * ("warn" in actions)
            | OTHER_BUFFERS * (np.getbufsize() != BUFFER_SIZE)
        )
    latest[0] = state, found
    return found


def state_acts_on_errors():
    """Whether a floating-point event is to cause more than a warning."""
    return acts_on_errors()


cpdef bint raises_warnings() except -1:
    """Whether the filters may make a RuntimeWarning an error."""
    filters = warnings._get_filters() if FILTERS_ARE_LOCAL else WARNINGS_NAMES["filters"]
    if filters == harmless_filters[0]:
        return False
    filters = list(filters)
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category):
            if action == "error":
                return True
            if message is None and module is None and not line:
                break
    harmless_filters[0] = filters
    return False


cpdef bint only_numpy_will_do() except -1:
    """Whether NumPy code must run in NumPy: kernels report no events, and know one buffer size."""
    cdef int asked = requests()
    return asked & ~WARNINGS or asked and raises_warnings()


cpdef bint is_from_a_signal(object error) except -1:
    """Whether a signal handler raised it. Only a handler is given the frame that it interrupts."""
    step = error.__traceback__
    while step is not None:
        frame, step = step.tb_frame, step.tb_next
        if not str(frame.f_globals.get("__name__")).startswith(("tensorops.", "numpy.")):
            for value in frame.f_locals.values():
                for item in value if type(value) is tuple else (value,):
                    if item is frame.f_back and item is not None:
                        return True
    return False
