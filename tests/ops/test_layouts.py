"""Shapes, strides and overlaps."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import DTYPES, assert_same, cast, expected, random_values
from strategies import laid_out

import tensorops as to

SIDES = st.sampled_from([0, 1, 2, 3, 4, 5, 17, 33, 70, 300, 1100, 5000])


@st.composite
def broadcasting_shapes(draw, count):
    full = draw(st.lists(SIDES, max_size=5).filter(lambda s: np.prod(np.maximum(s, 1)) < 300_000))
    masks = draw(
        st.lists(hnp.arrays(bool, len(full), fill=st.nothing()), min_size=count, max_size=count)
    )
    return [tuple(np.where(m, 1, full)[draw(st.integers(0, 1)) :].astype(int)) for m in masks]


@pytest.mark.usefixtures("always_threaded")
@given(st.data(), broadcasting_shapes(2), st.sampled_from(["add", "mul_no_nan", "lt", "maximum"]))
def test_any_layouts_give_the_clean_result(data, shapes, name):
    rng = np.random.default_rng(0)
    clean = [random_values(rng, data.draw(st.sampled_from(DTYPES)), shape) for shape in shapes]
    operands = [data.draw(laid_out(x)) for x in clean]
    wanted = expected(name, *clean)
    with to.threads(data.draw(st.integers(1, 4))):
        assert_same(getattr(to, name)(*operands), wanted, order=False)
        out = data.draw(laid_out(np.zeros(wanted.shape, "float64")))
        getattr(to, name)(*operands, out=out)
    assert_same(out, wanted.astype("float64"), order=False)


@given(st.data(), st.lists(st.integers(1, 4), max_size=5))
def test_results_follow_the_inputs_memory_order(data, shape):
    x, y = (data.draw(laid_out(np.zeros(shape, "float32"))) for _ in range(2))
    y = y[tuple(data.draw(st.sampled_from([slice(None), slice(1)])) for _ in shape)]
    ours, numpys = to.add(x, y), np.add(x, y)
    moving = [axis for axis, length in enumerate(shape) if length > 1]
    assert [ours.strides[axis] for axis in moving] == [numpys.strides[axis] for axis in moving]


@st.composite
def windows(draw, shape):
    """A function that takes a view of that shape from a (200, 200) array."""
    transposed = draw(st.booleans())
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    starts = [draw(st.integers(0, 3)) for _ in shape]

    def view(base):
        base = (base.T if transposed else base)[:: steps[0], :: steps[1]]
        return base[starts[0] :, starts[1] :][: shape[0], : shape[1]]

    return view


@pytest.mark.usefixtures("always_threaded")
@given(st.data(), st.tuples(st.integers(1, 90), st.integers(1, 90)))
def test_overlap_is_as_if_inputs_were_read_first(data, shape):
    x, y, out = (data.draw(windows(shape)) for _ in range(3))
    rows = data.draw(st.sampled_from([slice(None), slice(1)]))
    ours = np.arange(40_000.0).reshape(200, 200)
    wanted = ours.copy()
    out(wanted)[...] = np.clip(x(ours), y(ours)[rows], out(ours) + 5)
    with to.threads(3):
        to.clamp(x(ours), y(ours)[rows], out(ours) + 5, out=out(ours))
    assert_same(ours, wanted)


@pytest.mark.parametrize("size", [5, 100_000])
@pytest.mark.parametrize("shift", [-1, 1])
def test_out_shifted_by_one(size, shift):
    data = np.arange(size + 2.0)
    to.neg(data[1:-1], out=data[1 + shift :][:size])
    assert_same(data[1 + shift :][:size], -np.arange(1.0, size + 1))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_every_overlap_of_short_runs(dtype):
    """The second operand is a run too, or one element that may lie in the destination."""
    places = [np.s_[start : start + 70] for start in (0, 1, 69, 70, 71, 139, 140)]
    for x, y in itertools.product(places, places + [np.s_[i, ...] for i in (69, 70, 139, 140)]):
        ours = np.arange(210).astype(dtype)
        wanted = ours.copy()
        wanted[70:140] = ours[x] - ours[y]
        to.sub(ours[x], ours[y], out=ours[70:140])
        assert_same(ours, wanted)


def test_overlaps_written_out():
    t = to.Tensor([[1, 2], [3, 4]])
    t += t.T
    assert t.tolist() == [[2, 5], [5, 8]]
    t = to.Tensor([[1, 2, 3], [4, 5, 6]])
    t[:, 1:3] += t[:, 0:2]
    assert t.tolist() == [[1, 3, 5], [4, 9, 11]]


@pytest.mark.parametrize("size", [8, 50_000])
def test_overlap_between_dtypes_and_byte_orders(size):
    for dtype in ("uint8", "int32", ">i8", "float64"):
        x = np.arange(size, dtype="int64") % 100
        wanted = cast(x > 50, dtype)
        out = x.view(dtype)[:size]
        assert_same(to.gt(x, 50, out=out), wanted)


def test_sliding_windows_and_the_highest_rank(rng):
    x = sliding_window_view(rng.random((70, 90)), (40, 33))
    assert_same(to.add(x, x[::-1]), x + x[::-1])
    deep = rng.random((2,) * 8 + (1,) * 56).T
    assert_same(to.mul(deep, deep[..., :1]), deep * deep[..., :1])
    assert_same(to.max(deep, axis=63), deep.max(axis=63))


@pytest.mark.parametrize("offset", [0, 1, 5])
def test_results_beyond_the_caches(offset, rng, thread_count):
    x = rng.integers(0, 200, 2**22 + 77)
    for dtype in ("uint8", "float32"):
        memory = np.full(len(x) + 10, 7, dtype)
        to.Tensor(memory[offset:][: len(x)]).copy_(x)
        assert_same(memory, np.concatenate([[7] * offset, x, [7] * (10 - offset)]).astype(dtype))


def test_a_destination_whose_axes_interleave():
    base = np.zeros(8)
    to.add([[1], [2], [3]], [0, 10], out=as_strided(base, (3, 2), (16, 24)))
    assert base.tolist() == [1, 0, 2, 11, 3, 12, 0, 13]


@pytest.mark.parametrize("layout", ["T", "swapped", "reversed", "cast", "channels"])
def test_no_operand_is_copied_whole(layout):
    x = np.ones((2048, 2048), ">f4" if layout == "swapped" else "u1" if layout == "cast" else "f4")
    out = np.empty((2048, 2048), "f4")
    if layout == "channels":
        x, out = x[:, ::2], x[:, 1::2]
    x = x.T if layout == "T" else x[::-1, ::-1] if layout == "reversed" else x
    tracemalloc.start()
    to.add(x, np.float32(1), out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    assert (out == 2).all()


@pytest.mark.parametrize("shape", [(0, 2**31, 2**30), (2**31, 2**30, 0), (2**61, 0)], ids=str)
def test_an_empty_array_with_huge_sides(shape):
    x = np.empty(shape, "int8")
    for function in (to.add, to.lt, lambda x, y: to.astype(x, "uint8"), to.fuse(np.multiply)):
        assert function(x, x).shape == shape
    assert to.sum(x) == 0
