"""A refused call names its cause and writes nothing."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import BINARY, ROWS

import tensorops as to


@pytest.mark.parametrize("name", BINARY)
def test_every_op_refuses_bad_shapes_and_destinations(name):
    function, x = getattr(to, name), np.ones((2, 3), np.int32)
    out = np.full((2, 3), 7.0)
    with pytest.raises(ValueError, match=rf"{name}: shapes \(2, 3\) and \(4,\)"):
        function(x, np.ones(4, np.int32), out=out)
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(3,\)"):
        function(x, x, out=out[0])
    with pytest.raises(ValueError, match="repeats elements"):
        function(x, x, out=as_strided(out, (2, 3), (0, 8)))
    with pytest.raises(ValueError, match="repeats elements"):
        function(x, x, out=as_strided(out, (2, 3), (8, 8)))
    with pytest.raises(TypeError, match="list"):
        function(x, x, out=[0])
    assert (out == 7).all()


@pytest.mark.parametrize("name", ROWS)
def test_a_read_only_tensor_is_never_written(name):
    x = np.full(4, 3, np.int32 if ROWS[name].types == "integer" else np.float32)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        getattr(to.Tensor(x), name + "_")(*[x] * (len(ROWS[name].operands) - 1))
    assert x.tolist() == [3] * 4


# On Windows a long double is a float64.
EXTENDED = ["longdouble", "clongdouble"] * (np.dtype("longdouble").itemsize > 8)


@pytest.mark.parametrize("dtype", [*EXTENDED, "object", "U1", "M8[s]", "i4,i4"])
def test_unsupported_dtypes_are_named(dtype):
    x = np.zeros(2, dtype)
    calls = [
        lambda: to.add(x, 1), lambda: to.Tensor(x), lambda: to.zeros(2, dtype), lambda: to.sum(x),
        lambda: to.add([1], 1, out=x), lambda: to.add([1], 1, dtype=dtype),
        lambda: to.astype([1], dtype), lambda: to.TensorBuilder(dtype), lambda: to.ones(2) + x,
    ]  # fmt: skip
    for call in calls:
        with pytest.raises(TypeError, match=r"bool, int8.*float64") as caught:
            call()
        assert str(x.dtype) in str(caught.value)


@pytest.mark.parametrize("value", [None, "1", {}, object(), np.ma.masked_array([1.0])])
def test_what_is_not_an_operand(value):
    with pytest.raises(TypeError, match="add"):
        to.add([1.0], value)


def test_unsafe_casts_and_integers_that_do_not_fit():
    t = to.Tensor(np.uint8([1, 2]))
    for call in (lambda: t.add_(0.5), lambda: t.div_(2), lambda: t.add_(np.int8([1, 1]))):
        with pytest.raises(TypeError, match="same_kind"):
            call()
    calls = [
        lambda: t.add_(256), lambda: t.fill_(-1), lambda: t.copy_([1, 256]),
        lambda: t.copy_([1.5, 256]), lambda: t.masked_fill_([True, False], 256),
        lambda: t.__setitem__(0, 256), lambda: t.__setitem__([0], 256),
        lambda: to.full(2, 256, "uint8"), lambda: to.Tensor([2**70], "int64"),
    ]  # fmt: skip
    for call in calls:
        with pytest.raises(OverflowError):
            call()
    assert t.tolist() == [1, 2]


def test_integer_pow_checks_every_exponent_first():
    t, exponents = to.full(100_000, 2), np.ones(100_000, int)
    exponents[-1] = -3
    for y in (exponents + (exponents > 0), -3):
        with pytest.raises(ValueError, match=r"pow.*-3"):
            t.pow_(y)
    assert (t.numpy() == 2).all()


@pytest.mark.parametrize("side", [2**24, 2**31, 2**40])
def test_impossible_sizes(side):
    row = np.broadcast_to(np.float64(1), side)
    with pytest.raises(MemoryError):
        to.add(row[:, None], row)


def test_out_never_changes_the_type_computed_in():
    assert to.add(np.uint8([200]), np.uint8([100]), out=np.zeros(1, np.int32)).tolist() == [44]
    assert to.add(np.uint8([200]), np.uint8([100]), dtype="int32").tolist() == [300]
    assert to.add([1], 1, out=np.zeros((2, 1))).tolist() == [[2], [2]]
