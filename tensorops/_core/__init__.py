"""The engine, compiled from pyx/. These are the names that the Python layer uses."""

from tensorops._core.api import functions
from tensorops._core.api.arraylike import ArrayLike
from tensorops._core.api.assignment import as_source, assign, from_python, is_python_data
from tensorops._core.api.dispatch import call_op
from tensorops._core.api.elements import get_element, set_element
from tensorops._core.api.indexing import take
from tensorops._core.api.operand import INTERCEPTORS, as_array, is_foreign, is_labelled, is_operand
from tensorops._core.api.players import play
from tensorops._core.api.protocols import RULES, View, call_method
from tensorops._core.base.counters import counts
from tensorops._core.base.dtypes import checked_dtype, code_for, is_supported, is_usual_dtype
from tensorops._core.base.errstate import is_from_a_signal, raises_warnings
from tensorops._core.base.errstate import state_acts_on_errors as acts_on_errors
from tensorops._core.base.sizes import HUGE_FACTOR
from tensorops._core.base.system import OPENMP, keep_freed_memory
from tensorops._core.batch.items import Batch
from tensorops._core.fusing.calls import Known, Role
from tensorops._core.fusing.entry import (
    MODE,
    Entry,
    call_watched,
    close_helpers,
    exactly,
    number_of,
    record_call,
    top_level_helpers,
)
from tensorops._core.fusing.helpers import CONSUMERS, Helpers
from tensorops._core.fusing.hooks import hooks
from tensorops._core.fusing.operators import OPERATOR_NAMES
from tensorops._core.fusing.routines import Routine, try_on_machine
from tensorops._core.fusing.tracer import is_exact
from tensorops._core.fusing.values import Bundle, Carrier, Trait, settle
from tensorops._core.graph.meaning import LeftToNumPyError
from tensorops._core.graph.ops import OPS
from tensorops._core.kernels.isa import AVAILABLE_ISAS, ISA
from tensorops._core.lazy.array_types import (
    class_of_results,
    empty_beside,
    is_numpy_code,
    needs_numpys_bits,
    new_result,
    wrap,
)
from tensorops._core.lazy.containers import leaves, map_leaves
from tensorops._core.lazy.handle import Handle
from tensorops._core.lazy.numpy_calls import USING_BLAS, as_a_pass, quietly, through_numpy
from tensorops._core.lazy.recording import Recording
from tensorops._core.lazy.watcher import Cause, Watcher
from tensorops._core.plan.memory import set_cache_limit
from tensorops._core.plan.overlap import overlaps
from tensorops._core.plan.quantiles import write_quantiles
from tensorops._core.plan.scans import scan_dense
from tensorops._core.plan.twister import fill_normal, fill_poisson, fill_uniform, words_used
from tensorops._core.threads.limits import get_num_threads, set_num_threads, threads
from tensorops._core.threads.python_tasks import share_calls
from tensorops._core.version import VERSION

__all__ = [
    "AVAILABLE_ISAS",
    "CONSUMERS",
    "HUGE_FACTOR",
    "INTERCEPTORS",
    "ISA",
    "MODE",
    "OPENMP",
    "OPERATOR_NAMES",
    "OPS",
    "RULES",
    "USING_BLAS",
    "VERSION",
    "ArrayLike",
    "Batch",
    "Bundle",
    "Carrier",
    "Cause",
    "Entry",
    "Handle",
    "Helpers",
    "Known",
    "LeftToNumPyError",
    "Recording",
    "Role",
    "Routine",
    "Trait",
    "View",
    "Watcher",
    "acts_on_errors",
    "as_a_pass",
    "as_array",
    "as_source",
    "assign",
    "call_method",
    "call_op",
    "call_watched",
    "checked_dtype",
    "class_of_results",
    "close_helpers",
    "code_for",
    "counts",
    "empty_beside",
    "exactly",
    "fill_normal",
    "fill_poisson",
    "fill_uniform",
    "from_python",
    "functions",
    "get_element",
    "get_num_threads",
    "hooks",
    "is_exact",
    "is_foreign",
    "is_from_a_signal",
    "is_labelled",
    "is_numpy_code",
    "is_operand",
    "is_python_data",
    "is_supported",
    "is_usual_dtype",
    "keep_freed_memory",
    "leaves",
    "map_leaves",
    "needs_numpys_bits",
    "new_result",
    "number_of",
    "overlaps",
    "play",
    "quietly",
    "raises_warnings",
    "record_call",
    "scan_dense",
    "set_cache_limit",
    "set_element",
    "set_num_threads",
    "settle",
    "share_calls",
    "take",
    "threads",
    "through_numpy",
    "top_level_helpers",
    "try_on_machine",
    "words_used",
    "wrap",
    "write_quantiles",
]
