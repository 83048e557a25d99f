"""Scan a dense array along one axis, on every core."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from tensorops._core.kernels.scans cimport (
    ADD, MAXIMUM, MINIMUM, MULTIPLY, ROWS_IN_STEP, Join, scan_columns, scan_rows,
)
from tensorops._core.scalar.numbers cimport number, real, unsigned_integer
from tensorops._core.base.dtypes cimport (
    BOOL, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, TYPES, UINT8, UINT16, UINT32, UINT64,
    code_of, is_integer,
)
from tensorops._core.plan.memory cimport new_array
from tensorops._core.threads.team cimport Worker, run_tasks

cnp.import_array()

cdef enum:
    TASK_SIZE = 1 << 14  # elements
    STRIPE = 4000  # bytes of each row that a task takes, enough for the hardware to prefetch

cdef double COST = 0.7  # nanoseconds an element
cdef dict JOINS = {"add": ADD, "multiply": MULTIPLY, "minimum": MINIMUM, "maximum": MAXIMUM}

# The array is slabs of `length` rows of `columns`. A task is a stripe of some slabs.
cdef struct Scan:
    Join join
    int code
    char* source
    char* out
    Py_ssize_t slabs, length, columns
    Py_ssize_t slabs_per_task, stripes, stripe_width


cdef inline void scan_part(Scan* scan, Py_ssize_t task, Join join, number* out) noexcept nogil:
    cdef const number* x = <number*>scan.source
    cdef Py_ssize_t first = task // scan.stripes * scan.slabs_per_task
    cdef Py_ssize_t slabs = min(scan.slabs_per_task, scan.slabs - first)
    cdef Py_ssize_t column = task % scan.stripes * scan.stripe_width
    cdef Py_ssize_t width = min(scan.stripe_width, scan.columns - column)
    cdef Py_ssize_t start = first * scan.length * scan.columns + column
    if scan.columns == 1:
        scan_rows(join, x + start, out + start, slabs, scan.length)
        return
    cdef Py_ssize_t _
    for _ in range(slabs):
        scan_columns(join, x + start, out + start, scan.length, width, scan.columns)
        start += scan.length * scan.columns


cdef void scan_as(Scan* scan, Py_ssize_t task, number* out) noexcept nogil:
    """Each join has loops of its own. Signed sums and products are done as unsigned ones."""
    if scan.join == MINIMUM:
        scan_part(scan, task, MINIMUM, out)
    elif scan.join == MAXIMUM:
        scan_part(scan, task, MAXIMUM, out)
    elif number in real or number in unsigned_integer:
        if scan.join == ADD:
            scan_part(scan, task, ADD, out)
        else:
            scan_part(scan, task, MULTIPLY, out)


cdef void scan_task(Worker* worker, Py_ssize_t task) noexcept nogil:
    cdef Scan* scan = <Scan*>worker.context
    if scan.code == INT8:
        scan_as(scan, task, <int8_t*>scan.out)
    elif scan.code == INT16:
        scan_as(scan, task, <int16_t*>scan.out)
    elif scan.code == INT32:
        scan_as(scan, task, <int32_t*>scan.out)
    elif scan.code == INT64:
        scan_as(scan, task, <int64_t*>scan.out)
    elif scan.code == UINT8 or scan.code == BOOL:
        scan_as(scan, task, <uint8_t*>scan.out)
    elif scan.code == UINT16:
        scan_as(scan, task, <uint16_t*>scan.out)
    elif scan.code == UINT32:
        scan_as(scan, task, <uint32_t*>scan.out)
    elif scan.code == UINT64:
        scan_as(scan, task, <uint64_t*>scan.out)
    elif scan.code == FLOAT32:
        scan_as(scan, task, <float*>scan.out)
    elif scan.code == FLOAT64:
        scan_as(scan, task, <double*>scan.out)


def scan_dense(cnp.ndarray x not None, str join, int axis, bint in_place):
    """x has elements, native and aligned, with no gaps between them and no negative strides."""
    cdef Scan scan
    cdef Py_ssize_t size = cnp.PyArray_SIZE(x), itemsize = cnp.PyArray_ITEMSIZE(x)
    scan.join, scan.code = JOINS[join], code_of(x.descr)
    cdef cnp.ndarray out = x if in_place else (
        new_array(scan.code, x.ndim, <Py_ssize_t*>x.shape, <Py_ssize_t*>x.strides)
    )
    if is_integer(scan.code) and scan.join in (ADD, MULTIPLY):
        scan.code = TYPES[scan.code].bits
    scan.source, scan.out, scan.length = x.data, out.data, x.shape[axis]
    scan.columns = x.strides[axis] // itemsize if scan.length > 1 else size
    scan.slabs = size // (scan.length * scan.columns)
    scan.stripe_width = (scan.columns - 1) // max(scan.columns * itemsize // STRIPE, 1) + 1
    scan.stripes = (scan.columns - 1) // scan.stripe_width + 1
    scan.slabs_per_task = 1 + TASK_SIZE // (scan.length * scan.stripe_width)
    if scan.columns == 1 and scan.slabs >= 2 * ROWS_IN_STEP:
        scan.slabs_per_task += -scan.slabs_per_task & (ROWS_IN_STEP - 1)
    cdef Py_ssize_t tasks = ((scan.slabs - 1) // scan.slabs_per_task + 1) * scan.stripes
    run_tasks(scan_task, &scan, tasks, 0, COST * size)
    return out
