"""What fixes the bits of a float sum within a block."""

cdef enum:
    SUM_LANES = 16

cdef extern from *:
    # A float64 sum sets aside each partial sum that reaches HUGE_TERM, divided by HUGE_SCALE. So no
    # part of it can overflow, however many terms there are.
    const double HUGE_TERM "0x1p960"
    const double HUGE_SCALE "0x1p64"
