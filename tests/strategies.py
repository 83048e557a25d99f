"""Hypothesis strategies that several files use."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def laid_out(draw, clean):
    """A writable array with the same values, in any order, stride, alignment and byte order."""
    order = draw(st.permutations(range(clean.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -2, 3])) for _ in order]
    if clean.size * abs(np.prod(steps)) > 2_000_000:
        steps = [np.sign(step) for step in steps]
    dtype = clean.dtype.newbyteorder(draw(st.sampled_from("===S")))
    shape = [clean.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = draw(st.sampled_from([0, 0, 0, 1]))
    memory = np.zeros(int(np.prod(shape)) * dtype.itemsize + 1, np.uint8)
    base = np.ndarray(shape, dtype, memory, offset)
    array = base[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    array[...] = clean
    return array
