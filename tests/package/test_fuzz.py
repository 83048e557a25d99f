"""Anything thrown at the public API gives a result or a clear exception.

Set HYPOTHESIS_EXAMPLES for a long run.
"""

import contextlib
import inspect
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from oracle import BINARY, DTYPES, UNARY, assert_matches, assert_same, expected
from strategies import laid_out

import tensorops as to
from tensorops._table import PUBLIC

pytestmark = pytest.mark.filterwarnings("ignore")
CLEAR = (TypeError, ValueError, OverflowError, IndexError, MemoryError)
SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
ARRAYS = hnp.arrays(st.sampled_from(DTYPES), SHAPES).flatmap(laid_out)
ODD = [
    None, "text", b"ab", 1j, {}, [], [[1], [1, 2]], [None], ..., slice(None), (0, 1), -1, 2**64,
    10**400, float, "int8", np.zeros(2, complex), np.ma.masked_array([1]), np.str_("a"), True,
]  # fmt: skip
ANYTHING = st.one_of(
    ARRAYS, ARRAYS.map(to.Tensor), st.floats(), st.integers(-3, 3), st.sampled_from(ODD)
)
KEYWORDS = st.dictionaries(
    st.sampled_from(["out", "dtype", "axis", "keepdims", "ties", "nan", "saturate"]),
    ANYTHING,
    max_size=1,
)


def methods(cls):
    members = inspect.getmembers(cls, inspect.isroutine)
    skipped = set(dir(object)) | {
        "__getattr__",
        "__setstate__",
        "__array_ufunc__",
        "__array_function__",
    }
    return [name for name, _ in members if name not in skipped and not re.match("_[a-z]", name)]


@given(st.sampled_from(UNARY + BINARY), ARRAYS, ARRAYS, st.booleans())
def test_any_values_give_the_right_answer(name, x, y, fused):
    operands = (x, y)[: 1 + (name in BINARY)]
    function = to.fuse(getattr(to, name)) if fused else getattr(to, name)
    try:
        # Quiet NaNs, since NumPy and libm treat signalling ones in several ways.
        wanted = expected(name, *(np.where(v == v, v, v * np.ones_like(v)) for v in operands))
    except CLEAR:
        with pytest.raises(CLEAR):
            function(*operands)
    else:
        assert_matches(name, function(*operands), wanted)


@given(st.sampled_from(PUBLIC), st.data(), KEYWORDS, st.booleans())
def test_functions(row, data, keywords, fused):
    function = to.fuse(getattr(to, row.name)) if fused else getattr(to, row.name)
    with contextlib.suppress(CLEAR):
        function(*(data.draw(ANYTHING) for _ in row.operands), **keywords)


@given(ARRAYS, st.sampled_from(methods(to.Tensor)), st.lists(ANYTHING, max_size=2), st.booleans())
def test_tensor_methods(x, name, args, fused):
    def call(t, *args):
        return getattr(t, name)(*args)

    with contextlib.suppress(CLEAR, BufferError):
        (to.fuse(call) if fused else call)(to.Tensor(x), *args)


@given(st.sampled_from([to.Tensor, to.zeros, to.ones, to.full, to.from_dlpack]), ANYTHING, ANYTHING)
def test_creation(function, first, second):
    if function is not to.Tensor and isinstance(first, np.ndarray | to.Tensor):
        first = (2**30,) * first.ndim if first.ndim > 1 else first.shape
    for args in ([first], [first, second]):
        with contextlib.suppress(CLEAR):
            function(*args)


@given(st.sampled_from(BINARY), st.integers(24, 58), st.booleans())
def test_huge_shapes(name, bits, fused):
    row = np.broadcast_to(np.int8(1), 2**bits)
    with pytest.raises(MemoryError):
        (to.fuse(getattr(to, name)) if fused else getattr(to, name))(row[:, None], row)


class ResizedBuilder(RuleBasedStateMachine):
    """Views and Tensors that were taken earlier stay safe to use."""

    def __init__(self):
        super().__init__()
        self.builder, self.taken = to.Float32TensorBuilder(), []

    @rule(shape=SHAPES)
    def resize(self, shape):
        before = self.builder.elements.copy()
        self.builder.tensor_shape = shape
        padded = np.concatenate([before, np.zeros(self.builder.length, np.float32)])
        assert_same(self.builder.elements, padded[: self.builder.length])

    @rule(name=st.sampled_from(methods(to.TensorBuilder)), args=st.lists(ANYTHING, max_size=3))
    def call(self, name, args):
        before = np.array(self.builder)
        try:
            getattr(self.builder, name)(*args)
        except CLEAR:
            assert_same(self.builder, before)

    @rule(recycle=st.booleans())
    def take(self, recycle):
        self.taken += [self.builder.elements, self.builder.build(recycle=recycle)]

    @invariant()
    def views_work(self):
        for view in self.taken:
            to.neg(view, out=view)


TestResizedBuilder = ResizedBuilder.TestCase
