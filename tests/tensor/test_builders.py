import copy
import math

import numpy as np
import pytest
from oracle import DTYPES, assert_same

import tensorops as to

inf, nan = math.inf, math.nan


def builder(values):
    return to.Float32TensorBuilder().set_tensor(values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_new_builder_is_empty(dtype):
    b = to.TensorBuilder(dtype)
    assert (b.tensor_shape, b.length, len(b), b.dtype, b.elements.size) == ((0,), 0, 0, dtype, 0)
    assert isinstance(to.Float32TensorBuilder(), to.TensorBuilder)


def test_resizing_keeps_leading_elements():
    b = builder([1, 2, 3, 4])
    before = b.elements
    b.tensor_shape = [2, 2]
    assert b.tensor_shape == (2, 2)
    assert np.shares_memory(before, b.data)
    b.tensor_shape = (3,)
    b.tensor_shape = (2, 3)
    assert b.elements.tolist() == [1, 2, 3, 0, 0, 0]
    before[0] = 9
    assert (before.tolist(), b.get_xy(0, 0)) == ([9, 2, 3, 4], 1)
    for bad, error in [((-1, 6), ValueError), ((1.5,), TypeError), ((2**50,), MemoryError)]:
        with pytest.raises(error):
            b.tensor_shape = bad
    assert b.tensor_shape == (2, 3)


def test_xy():
    b = builder([[1, 2, 3], [4, 5, 6]])
    assert b.get_xy(2, 0) == 3
    assert b.set_xy(0, 1, 0.5) is b
    assert b.elements.tolist() == [1, 2, 3, 0.5, 5, 6]
    assert builder([7, 8]).get_xy(1, 0) == 8
    for x, y in [(3, 0), (0, 2), (-1, 0), (0, -1)]:
        with pytest.raises(IndexError):
            b.get_xy(x, y)
        with pytest.raises(IndexError):
            b.set_xy(x, y, 0)
    for other in (builder(1.0), builder([[[1]]])):
        with pytest.raises(ValueError, match="1-D or 2-D"):
            other.get_xy(0, 0)


@pytest.mark.parametrize(
    ("method", "start", "args", "keywords", "result"),
    [
        ("abs", [-1, 2], (), {}, [1, 2]),
        ("ceil", [-1.5, 1.25], (), {}, [-1, 2]),
        ("cos", [0, math.pi], (), {}, [1, -1]),
        ("exp", [0, 1], (), {}, [1, math.e]),
        ("floor", [-1.5, 1.75], (), {}, [-2, 1]),
        ("log", [1, 0], (), {}, [0, -inf]),
        ("neg", [1, -2], (), {}, [-1, 2]),
        ("round", [0.5, 2.5], (), {}, [0, 2]),
        ("round", [0.5, -2.5], (), {"ties": "away"}, [1, -3]),
        ("sin", [0, math.pi / 2], (), {}, [0, 1]),
        ("sq", [3, -2], (), {}, [9, 4]),
        ("sqrt", [9, -1], (), {}, [3, nan]),
        ("tan", [0, math.pi / 4], (), {}, [0, 1]),
        ("add", [[1, 2], [3, 4]], ([10, 20],), {}, [[11, 22], [13, 24]]),
        ("sub", [1, 2], (to.Tensor([3, 1]),), {}, [-2, 1]),
        ("mul", [1, 2], (builder([3, 4]),), {}, [3, 8]),
        ("max", [1, 5], (3,), {}, [3, 5]),
        ("min", [1, 5], (3,), {}, [1, 3]),
        ("div", [1, 6], ([0, 3],), {}, [inf, 2]),
        ("div", [1, 6], ([0, 3],), {"no_nan": True}, [0, 2]),
        ("div", [0, 6], ([1, 3],), {"swap_arguments": True}, [inf, 0.5]),
        ("div", [0, 6], ([1, 0],), {"swap_arguments": True, "no_nan": True}, [0, 0]),
        ("div_scalar", [1, 6], (2,), {}, [0.5, 3]),
        ("div_scalar", [1, 6], (0,), {"no_nan": True}, [0, 0]),
        ("div_scalar", [0, 4], (2,), {"swap_arguments": True, "no_nan": True}, [0, 0.5]),
        ("mul_scalar", [1, 6], (2,), {}, [2, 12]),
        ("pow", [2, 3], ([3, 2],), {}, [8, 9]),
        ("pow", [2, 3], (10,), {"swap_arguments": True}, [100, 1000]),
        ("clamp", [-5, 0.5, 5], (0, 1), {}, [0, 0.5, 1]),
        ("fill", [1, 2], (7,), {}, [7, 7]),
    ],
)
def test_methods(method, start, args, keywords, result):
    b = builder(start)
    storage = b.elements
    assert getattr(b, method)(*args, **keywords) is b
    assert np.shares_memory(storage, b.elements)
    assert_same(b.build(), np.float32(result), ulps=int(method in ("exp", "tan")))


def test_refusals_change_nothing():
    b = to.TensorBuilder("uint8").set_tensor([1.9, 1e9])
    for call, error in [
        (lambda: b.div(2), TypeError), (lambda: b.exp(), TypeError),
        (lambda: b.add(np.ones((2, 2), "uint8")), ValueError), (lambda: b.fill(256), OverflowError),
        (lambda: b.set_tensor([1, 2, 256]), OverflowError), (lambda: b.set_tensor("a"), TypeError),
        (lambda: b.mul_scalar([1, 2]), TypeError),
        (lambda: builder([1]).div_scalar([1]), TypeError),
    ]:  # fmt: skip
        with pytest.raises(error):
            call()
    assert (b.tensor_shape, b.elements.tolist()) == ((2,), [1, 255])


def test_set_tensor_copies_even_its_own_view():
    source = np.float32([[1, 2], [3, 4]])
    b = builder(source)
    assert not np.shares_memory(source, b.elements)
    assert b.set_tensor(b.build(recycle=True).T).elements.tolist() == [1, 3, 2, 4]


def test_build():
    b = builder([[1, 2]])
    storage = b.elements
    shared = b.build(recycle=True)
    b.add(1)
    assert (shared.tolist(), b.tensor_shape) == ([[2, 3]], (1, 2))
    t = b.build()
    assert type(t) is to.Tensor
    assert np.shares_memory(t.numpy(), storage)
    assert b.tensor_shape == (0,)


@pytest.mark.parametrize("source", [lambda: builder([1, 2]), lambda: to.Tensor([1, 2], "float32")])
def test_to_builder(source):
    original = source()
    assert type(original.to_builder()) is to.Float32TensorBuilder
    original.to_builder().fill(0)
    assert np.asarray(original).tolist() == [1, 2]
    original.to_builder(copy=False).fill(0)
    assert np.asarray(original).tolist() == [0, 0]


def test_to_builder_cannot_share_every_tensor():
    t = to.Tensor([[1, 2], [3, 4]])
    assert t.T.to_builder().elements.tolist() == [1, 3, 2, 4]
    assert type(t.to_builder()) is to.TensorBuilder
    for view in (t.T, t.broadcast_to((2, 2))):
        with pytest.raises(ValueError, match="writable and C-contiguous"):
            view.to_builder(copy=False)


def test_identity_repr_and_copy():
    a, b = builder([1]), builder([1])
    assert a != b
    assert len({a, b, a}) == 2
    assert repr(a) == "Float32TensorBuilder([1.], shape=(1,), dtype=float32)"
    copy.copy(a).fill(5)
    copy.deepcopy(a).fill(5)
    assert to.add(a, b).tolist() == [2]
