from tensorops._core.lazy.viewers cimport Viewer
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.lazy.recording cimport Recording
from tensorops._core.lazy.trace cimport Trace

cdef class Player:
    cdef Trace trace

    cdef list play(self, Recording recording, list arguments)
    cdef object view(self, Handle source, Viewer viewer)
    cdef object apply(self, object step, list operands, object out)
