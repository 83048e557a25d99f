from tensorops._core.lazy.handle cimport Handle

cdef enum Use:  # what NumPy does with the Tensors
    MAY_WRITE, READS
    # Work that the engine has, but leaves to NumPy where that gives the same bits sooner.
    QUIETLY_READS

cdef object hand_over(
    object function, tuple args, dict kwargs, Use use, object name=*, Handle like=*
)
cdef int make_way_for(object function, Py_ssize_t size) except -1
