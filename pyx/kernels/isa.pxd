from tensorops._core.kernels.signatures cimport Address, Loop, Move

cdef enum:
    CHAIN_TYPES = 2  # float32 and float64
    # A step's form has one of these base-4 digits for each input, the first lowest.
    IN_ACCUMULATOR = 1, IN_MEMORY = 2, AS_SCALAR = 3
    FORMS = 64
    NO_STEP = -1


cdef class Kernel:
    cdef readonly str name
    cdef Loop loop
    cdef float cost  # nanoseconds an element
    cdef bint takes_scalars
    cdef bint predicate  # it gives only 0 and 1, which is more than an array of bools promises
    cdef bint takes_parameters  # it reads its second and third inputs, constants, as they are
    cdef void* parameters  # of a ufunc's loop: what it is called with
    cdef object owner  # which keeps those alive
    cdef bint calls_out  # it is not NumPy's loop, so it may raise, or never end on stray values
    cdef bint may_raise  # as a user's own may, and not only in odd corners
    cdef bint is_transient  # it is made for one call
    cdef int chains  # a bit for each type of chain that it is a step of
    cdef bint only_follows  # it has no use for the accumulator, and so makes no chain worth having
    cdef bint[CHAIN_TYPES] stores  # its step writes to memory, and leaves the accumulator alone
    cdef short[CHAIN_TYPES][FORMS] opcodes

cdef struct ChainType:
    Loop loop, prefetching_loop
    int strip, size  # elements at a time, and the bytes of one
    int load, splat, store, stream, next_strip  # opcodes
    int[2][2] products  # likewise: by whether it is subtracted, and whether a factor is a scalar

cdef ChainType[CHAIN_TYPES] CHAINS
cdef Move[17] GATHER, SCATTER  # by item size
cdef Move COUNT
cdef Loop[9] SWAP

cdef Kernel bare_kernel(str name, Loop loop, float cost, bint takes_scalars)
cdef Kernel find_kernel(str name, int code, float cost=*, bint takes_scalars=*)


cdef inline int run_kernel(Kernel kernel, void* out, void* x, void* y, Py_ssize_t n) noexcept:
    cdef Address[3] operands = [<char*>out, <char*>x, <char*>y]
    return kernel.loop(operands, n, 0, NULL)
