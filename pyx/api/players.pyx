"""Run a recording on real arrays, as a graph and a Dask task do."""

cimport numpy as cnp

from tensorops._core.base.dtypes cimport UNSET
from tensorops._core.base.errstate cimport only_numpy_will_do
from tensorops._core.graph.meaning cimport NUMPY, TENSOROPS, LeftToNumPy
from tensorops._core.lazy.array_types cimport new_handle
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.lazy.numpy_equivalents cimport in_numpy
from tensorops._core.lazy.playback cimport Player
from tensorops._core.lazy.recording cimport Recording
from tensorops._core.lazy.trace cimport default_smallest, new_trace
from tensorops._core.quick.small_ops cimport quick_call

cnp.import_array()

cdef set SIMPLE_RULES = {"ufunc", "compare", "logical", "pow"}


cdef class QuickPlayer(Player):
    """As in a fused call, a small op runs at once."""

    cdef object apply(self, object step, list operands, object out):
        result = None
        if step.meaning == TENSOROPS and step.wanted == UNSET and (
            step.action.row.rule in SIMPLE_RULES
        ):
            second = operands[1] if len(operands) > 1 else None
            result = quick_call(step.action, operands[0], second, out)
        return Player.apply(self, step, operands, out) if result is None else result


cdef class PlainPlayer(Player):
    """For elementwise recordings. NumPy does each step of NumPy code."""

    cdef object apply(self, object step, list operands, object out):
        if step.meaning != TENSOROPS:
            return in_numpy(step.action, operands, step.options, step.wanted)
        for operand in operands:
            check_plain(operand)
        return Player.apply(self, step, operands, out)


cdef int check_plain(object operand) except -1:
    if isinstance(operand, cnp.ndarray) and type(operand) is not cnp.ndarray:
        raise TypeError(f"a {type(operand).__name__} would lose its meaning in a tensorops op")
    return 0


def play(Recording recording not None, *arguments):
    """The outputs for these arrays, in as few passes as possible."""
    if any([type(array) is not cnp.ndarray for array in arguments]) or (
        only_numpy_will_do() and any([step.meaning != TENSOROPS for step in recording.steps])
    ):
        return PlainPlayer().play(recording, list(arguments))
    cdef Player player = QuickPlayer()
    cdef Handle output
    player.trace = new_trace(default_smallest(), NUMPY)
    try:
        outputs = player.play(
            recording, [new_handle(array, player.trace, TENSOROPS) for array in arguments]
        )
    except LeftToNumPy:
        return PlainPlayer().play(recording, list(arguments))
    player.trace.flush()
    return [output.stored() if output.rank() else output.stored()[()] for output in outputs]
