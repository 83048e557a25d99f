"""The engine, compiled from pyx/. These are the names that the Python layer uses."""

from tensorops._core.arraylike import ArrayLike
from tensorops._core.assignment import as_source, assign, from_python, is_python_data
from tensorops._core.batches import Batch
from tensorops._core.dispatch import call_op
from tensorops._core.dtypes import checked_dtype, code_for, is_supported
from tensorops._core.handle import Handle
from tensorops._core.handover import quietly, through_numpy
from tensorops._core.indexing import take
from tensorops._core.invocation import FusedBase, Invocation, number_of, sketch_call
from tensorops._core.isa import AVAILABLE_ISAS, ISA
from tensorops._core.limits import get_num_threads, set_num_threads, threads
from tensorops._core.memory import set_cache_limit
from tensorops._core.operand import INTERCEPTORS, as_array, is_foreign, is_labelled, is_operand
from tensorops._core.ops import OPS
from tensorops._core.overlap import overlaps
from tensorops._core.playback import play
from tensorops._core.protocols import RULES, View, call_method
from tensorops._core.ranking import write_quantiles
from tensorops._core.recording import Recording
from tensorops._core.scanning import scan_dense
from tensorops._core.system import OPENMP
from tensorops._core.tensors import empty_beside, set_result_type, wrap
from tensorops._core.trees import leaves, map_leaves
from tensorops._core.version import VERSION

__all__ = [
    "AVAILABLE_ISAS", "INTERCEPTORS", "ISA", "OPENMP", "OPS", "RULES", "VERSION", "ArrayLike",
    "Batch", "FusedBase", "Handle", "Invocation", "Recording", "View", "as_array", "as_source",
    "assign", "call_method", "call_op", "checked_dtype", "code_for", "empty_beside", "from_python",
    "get_num_threads", "is_foreign", "is_labelled", "is_operand", "is_python_data",
    "is_supported", "leaves", "map_leaves", "number_of", "overlaps", "play", "quietly",
    "scan_dense", "set_cache_limit", "set_num_threads", "set_result_type", "sketch_call", "take",
    "threads", "through_numpy", "wrap", "write_quantiles",
]  # fmt: skip
