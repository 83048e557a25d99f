from tensorops._core.lazy.recording cimport Recording
from tensorops._core.fusing.tracer cimport Tracer

cdef bint IS_OFF

cpdef object exactly(object function, tuple args, dict kwargs)
cdef Tracer open_tracer(object watcher)
cdef object run_call(Tracer tracer, object function, tuple args, dict kwargs, bint settles=*)
cdef int start_recording(Tracer tracer, Recording recording, list stand_ins) except -1
