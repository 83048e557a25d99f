"""What ``np.errstate`` asks for, found quickly enough for every call to look."""

import numpy as np

cdef enum:
    MOST_STATES = 64

# NumPy has no public way to its state that takes less than microseconds.
STATE = np._core.umath._extobj_contextvar
last_harmless = [None]
cdef dict verdicts = {}


cpdef bint state_acts_on_errors() except -1:
    """Whether a floating-point event is to cause more than a warning."""
    state = STATE.get()
    verdict = verdicts.get(state)
    if verdict is None:
        if len(verdicts) >= MOST_STATES:
            verdicts.clear()
        verdict = verdicts[state] = not {"ignore", "warn"}.issuperset(np.geterr().values())
    if not verdict:
        last_harmless[0] = state
    return verdict
