"""The sizes of array at which the front end changes its way. All are in elements, unless said.

The first is a variable, so that tests, `explain` and recordings can defer everything. Those that
scale with it are factors.
"""

cdef enum:
    # Deferring an op costs about 1.5 us more than running it, which its temporary repays from here.
    DEFERRED_SIZE = 2048
    # A rule or a callee's helpers cost as much as four ops. Up to here the quick path takes any op.
    LARGE_FACTOR = 4
    LARGE_SIZE = LARGE_FACTOR * DEFERRED_SIZE
    # Below this, recording an op takes a tenth of its time or more. So loops go to the machine.
    MIDDLE_SIZE = 1 << 17
    # The quick path takes dense operands for longer: up to this many bytes for each deferred
    # element, since their temporaries stay in the second-level cache.
    DENSE_FACTOR = 80
