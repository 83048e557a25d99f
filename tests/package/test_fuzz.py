"""Anything thrown at the public API gives a result or a clear exception.

Set HYPOTHESIS_EXAMPLES for a long run.
"""

import copy
import functools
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
# In fuse an array of objects goes to NumPy, where Python's numbers may divide by zero.
CLEAR = (TypeError, ValueError, OverflowError, IndexError, MemoryError, ZeroDivisionError)
SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
ARRAYS = hnp.arrays(st.sampled_from(DTYPES), SHAPES).flatmap(laid_out)
ODD = [
    None, "text", b"ab", 1j, {}, [], [[1], [1, 2]], [None], ..., slice(None), (0, 1), -1, 2**64,
    10**400, float, "int8", np.zeros(2, complex), np.ma.masked_array([1]), np.str_("a"), True,
    np.zeros(2, object),
]  # fmt: skip
ANYTHING = st.one_of(
    ARRAYS,
    ARRAYS.map(to.Tensor),
    st.floats(),
    st.integers(-3, 3),
    st.sampled_from(ODD).map(copy.deepcopy),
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
        assert_matches(name, function(*operands), wanted, order=False)


def twin(value):
    """An equal argument in memory of its own."""
    if isinstance(value, to.Tensor):
        return to.Tensor(twin(value.numpy()))
    return value.copy("K") if isinstance(value, np.ndarray) else copy.deepcopy(value)


def attempt(function, *args, **keywords):
    """The result and None, or None and the kind of error, which must have a message."""
    try:
        return function(*args, **keywords), None
    except (*CLEAR, BufferError) as error:
        assert str(error) or isinstance(error, MemoryError)
        return None, next(kind for kind in (*CLEAR, BufferError) if isinstance(error, kind))


def assert_same_arrays(ours, theirs):
    """Compare the arrays, Tensors and numbers among the values."""
    for a, b in zip(ours, theirs, strict=True):
        if isinstance(b, np.ndarray | np.number | np.bool_ | to.Tensor | int | float):
            assert_same(a, b, order=False)


@given(st.sampled_from(PUBLIC), st.data(), KEYWORDS)
def test_functions(row, data, keywords):
    """Fused or not, the outcome is the same; and only a call that succeeds writes, to `out`."""
    function, operands = getattr(to, row.name), [data.draw(ANYTHING) for _ in row.operands]
    before, twins = ([twin(x) for x in (*operands, *keywords.values())] for _ in range(2))
    result, error = attempt(function, *operands, **keywords)
    if error:
        assert_same_arrays([*operands, *keywords.values()], before)
    elif not row.name.endswith("_"):
        assert isinstance(result, np.ndarray | np.generic | to.Tensor)
        assert_same_arrays(operands, before[: len(operands)])
    options = dict(zip(keywords, twins[len(operands) :], strict=True))
    if "out" not in options:  # as a stand-in, an array would pass for its dtype
        function, options = functools.partial(function, **options), {}
    fused, fused_error = attempt(to.fuse(function), *twins[: len(operands)], **options)
    assert bool(fused_error) == bool(error)
    assert_same_arrays([fused, *twins], [result, *operands, *keywords.values()])


@given(ARRAYS, st.sampled_from(methods(to.Tensor)), st.lists(ANYTHING, max_size=2))
def test_tensor_methods(x, name, args):
    """Fused or not, a method leaves the same values behind; and a refused one writes nothing."""

    def call(t, *args):
        return getattr(t, name)(*args)

    before, t, twins = x.copy(), to.Tensor(twin(x)), [twin(arg) for arg in args]
    result, error = attempt(call, to.Tensor(x), *args)
    if error:
        assert_same(x, before, order=False)
    fused, fused_error = attempt(to.fuse(call), t, *twins)
    assert_same(t, x, order=False)
    # In fuse every array argument is a stand-in, which a few methods do not take for an array.
    if not any(isinstance(arg, np.ndarray) for arg in args):
        assert bool(fused_error) == bool(error)
    if isinstance(result, to.Tensor) and not fused_error:
        assert_same(fused, result, order=False)


@given(st.sampled_from([to.Tensor, to.zeros, to.ones, to.full, to.from_dlpack]), ANYTHING, ANYTHING)
def test_creation(function, first, second):
    """Whatever is made is a Tensor of NumPy's shape and dtype and, if not cast, its values."""
    if function is not to.Tensor and isinstance(first, np.ndarray | to.Tensor):
        first = (2**30,) * first.ndim if first.ndim > 1 else first.shape
    numpys = np.asarray if function is to.Tensor else getattr(np, function.__name__)
    for args in ([first], [first, second]):
        made, error = attempt(function, *args)
        if error:
            continue
        assert type(made) is to.Tensor
        plain = [bytearray(arg) if type(arg) is bytes else arg for arg in args]
        if function is to.Tensor and len(args) == 2 and second is not None:
            assert (made.shape, made.dtype.name) == (np.shape(plain[0]), np.dtype(second).name)
        else:
            assert_same(made, numpys(*plain), order=False)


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
