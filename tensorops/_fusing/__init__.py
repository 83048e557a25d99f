"""`fuse` and `profile`, and what the compiled helpers need from Python."""

from tensorops._core import hooks
from tensorops._fusing import callbacks, cold, decorator, knowledge, labelled, maps, routines
from tensorops._numpy import draws, filters, slabs

hooks.routine_of = routines.routine_of  # makes the record of a code object, once
hooks.known = knowledge.KNOWN  # by the id of a function
hooks.methods = knowledge.METHODS  # of arrays, by name
hooks.alike = knowledge.op_like  # the op for another library's ufunc
hooks.accepts = knowledge.accepts
hooks.fuse_callbacks = callbacks.fuse_callbacks
hooks.loop_program = cold.loop_program  # which fills in the machine's own hooks
hooks.filters = filters.RULES  # by the name of one of SciPy's compiled functions
hooks.draws, hooks.in_bulk = draws.RULES, draws.in_bulk  # by the name of a RandomState's method
hooks.gather, hooks.on_times = slabs.gather, slabs.on_times
hooks.vectorized, hooks.mapped = maps.vectorized, maps.mapped
hooks.fused_exactly = decorator.fused_exactly
hooks.labelled = labelled  # for pandas and xarray objects
