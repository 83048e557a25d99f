from tensorops._core.recording cimport Recording
from tensorops._core.trace cimport Trace

cdef list play_in(Trace trace, Recording recording, list arguments)
