from tensorops._core.lazy.recording cimport Recording


cdef class Template:
    cdef list arrays  # by slot: the constants, and None for the others
    cdef list inputs, outputs, written  # slots
    cdef list steps  # ViewSteps and JobSteps
    cdef list shapes  # by slot, as codes: see lengths
    cdef list lengths  # a code of -1 - i stands for the i-th of these; any other for itself
    cdef bint is_in_order  # each write has passes of its own, so arguments may share memory
    # NumPy's bits may depend on gaps. Whether they are needed depends on the size of each of these
    # shapes, which are paired with the answer.
    cdef bint needs_dense
    cdef list sized

    cdef list bind(self, list arguments, list jobs)


cdef Template make_template(Recording recording, list arguments)
