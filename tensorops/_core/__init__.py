"""The engine, compiled from pyx/. These are the names that the Python layer uses."""

from tensorops._core.backlog import Backlog, signature
from tensorops._core.dispatch import call_op
from tensorops._core.dtypes import checked_dtype, is_supported
from tensorops._core.handle import Handle, set_result_type, wrap
from tensorops._core.isa import AVAILABLE_ISAS, ISA
from tensorops._core.job import Job
from tensorops._core.memory import set_cache_limit
from tensorops._core.operand import INTERCEPTORS, as_array, is_operand
from tensorops._core.overlap import overlaps
from tensorops._core.replay import Recording
from tensorops._core.threads import OPENMP, get_num_threads, set_num_threads, threads
from tensorops._core.trace import Trace
from tensorops._core.version import VERSION

__all__ = [
    "AVAILABLE_ISAS",
    "INTERCEPTORS",
    "ISA",
    "OPENMP",
    "VERSION",
    "Backlog",
    "Handle",
    "Job",
    "Recording",
    "Trace",
    "as_array",
    "call_op",
    "checked_dtype",
    "get_num_threads",
    "is_operand",
    "is_supported",
    "overlaps",
    "set_cache_limit",
    "set_num_threads",
    "set_result_type",
    "signature",
    "threads",
    "wrap",
]
