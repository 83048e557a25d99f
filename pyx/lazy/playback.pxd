from tensorops._core.deriving cimport Viewer
from tensorops._core.handle cimport Handle
from tensorops._core.recording cimport Recording
from tensorops._core.trace cimport Trace

cdef class Player:
    cdef Trace trace

    cdef list play(self, Recording recording, list arguments)
    cdef object view(self, Handle source, Viewer viewer)
    cdef object apply(self, object step, list operands, object out)
