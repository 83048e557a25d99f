"""bfloat16 against ml_dtypes, and through the whole product."""

import pickle

import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same, run_python

import tensorops as to
from tensorops import graph

BFLOAT = np.dtype(ml_dtypes.bfloat16)
INF, NAN = np.inf, np.nan
EVERY = np.arange(2**16).astype(np.uint16).view(BFLOAT)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
OTHERS = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
BINARY = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide,
    "copysign": np.copysign, "lt": np.less, "ge": np.greater_equal, "eq": np.equal,
    "ne": np.not_equal,
}  # fmt: skip
UNARY = {
    "neg": np.negative, "abs": np.abs, "square": np.square, "sqrt": np.sqrt,
    "reciprocal": np.reciprocal, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc,
    "round": np.rint, "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite,
    "signbit": np.signbit,
}  # fmt: skip


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def x(rng):
    """Large enough for fuse to record."""
    return rng.normal(0, 2, 20_011).astype(BFLOAT)


@pytest.fixture
def y(rng):
    return rng.normal(0, 2, 20_011).astype(BFLOAT)


def assert_same_bits(actual, wanted):
    """NumPy does not count bfloat16 as a float, so it is compared as the float32 that holds it."""
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    assert actual.dtype == wanted.dtype
    if wanted.dtype == BFLOAT:
        actual, wanted = actual.astype(np.float32), wanted.astype(np.float32)
    assert_same(actual.real, wanted.real)
    assert_same(actual.imag, wanted.imag)


@pytest.mark.parametrize("dtype", ["float16", BFLOAT, "float32", "float64"], ids=str)
def test_no_nan_written_out(dtype):
    info = ml_dtypes.finfo(dtype)
    tiny, huge = float(info.smallest_subnormal), float(info.max)
    # fmt: off
    rows = [  # x, y, product, quotient
        (3, 2, 6, 1.5), (-3, 0, 0, 0), (3, -0.0, 0, 0), (0, 0, 0, 0), (-0.0, 2, -0.0, -0.0),
        (INF, 0, 0, 0), (-INF, -0.0, 0, 0), (NAN, 0, 0, 0), (NAN, -0.0, 0, 0),
        (INF, -2, -INF, -INF), (NAN, 2, NAN, NAN), (0, INF, NAN, 0), (0, NAN, NAN, NAN),
        (2 * tiny, tiny, 0, 2), (1, tiny, tiny, INF), (INF, tiny, INF, INF), (huge, huge, INF, 1),
    ]
    # fmt: on
    x, y, product, quotient = np.array(rows).astype(dtype).T
    assert_same_bits(to.mul_no_nan(x, y), product)
    assert_same_bits(to.div_no_nan(x, y), quotient)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64", "complex64"])
def test_every_value_converts(dtype):
    assert_same_bits(to.astype(EVERY, dtype), EVERY.astype(dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_every_value_saturates_to_an_integer(dtype):
    assert_same(to.astype(EVERY, dtype), to.astype(EVERY.astype(np.float32), dtype))


def test_float32_rounds_to_nearest_even_around_every_value():
    low_bits = np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    values = (np.arange(2**16, dtype=np.uint32)[:, None] << 16 | low_bits).view(np.float32)
    assert_same_bits(to.astype(values, BFLOAT), values.astype(BFLOAT))


def test_float64_rounds_once_around_every_tie():
    ties = (np.arange(2**16, dtype=np.uint32) << 16 | 0x8000).view(np.float32).astype(float)
    values = ties[:, None] * [1e-200, 1 - 2.0**-50, 1, 1 + 2.0**-50, 1e200]
    assert_same_bits(to.astype(values, BFLOAT), values.astype(BFLOAT))
    assert float(to.astype(np.array([1 + 2**-8 + 2**-40]), BFLOAT)[0]) == 1 + 2**-7


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_round_once(dtype):
    info = np.iinfo(dtype)
    near_ties = [(odd << n) + step for odd in (257, 259) for n in range(56) for step in (-1, 0, 1)]
    values = [info.min, info.max, 0, 1, *near_ties, *(-value for value in near_ties)]
    values = np.array([value for value in values if info.min <= value <= info.max], dtype)
    assert_same_bits(to.astype(values, BFLOAT), values.astype(BFLOAT))


def test_every_float16_converts():
    halves = EVERY.view(np.float16)
    assert_same_bits(to.astype(halves, BFLOAT), halves.astype(BFLOAT))


@pytest.mark.parametrize("name", UNARY)
def test_unary_ops_on_every_value(name):
    assert_same_bits(getattr(to, name)(EVERY), UNARY[name](EVERY))


@pytest.mark.parametrize("name", BINARY)
def test_binary_ops_on_every_value(name, rng):
    constants = np.array([0, 3, -0.1, INF]).astype(BFLOAT)
    for other in [EVERY, np.roll(EVERY, 129), rng.permutation(EVERY), *constants]:
        assert_same_bits(getattr(to, name)(EVERY, other), BINARY[name](EVERY, other))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "sigmoid", "erf", "rsqrt"])
def test_functions_are_computed_in_float32(name):
    function = getattr(to, name)
    assert_same_bits(function(EVERY), function(EVERY.astype(np.float32)).astype(BFLOAT))


@pytest.mark.parametrize("target", [INF, -INF])
def test_nextafter_steps_by_one_bfloat16(target):
    values, target = EVERY[np.isfinite(EVERY)], BFLOAT.type(target)
    assert_same_bits(to.nextafter(values, target), np.nextafter(values, target))


def test_selection(x, y):
    low, high = BFLOAT.type(-1), BFLOAT.type(0.5)
    assert_same_bits(to.maximum(x, y), np.maximum(x, y))
    assert_same_bits(to.clamp(x, -1, 0.5), np.minimum(np.maximum(x, low), high))
    assert_same_bits(to.where(x > y, x, 0.5), np.where(x > y, x, high))
    largest = float(ml_dtypes.finfo(BFLOAT).max)
    cleaned = to.nan_to_num(np.array([NAN, INF, -INF]).astype(BFLOAT))
    assert_same_bits(cleaned, np.array([0, largest, -largest]).astype(BFLOAT))


@pytest.mark.parametrize("other", OTHERS)
def test_promotion_with_arrays(other, x):
    values = (np.arange(len(x)) % 100).astype(other)
    assert_same_bits(to.add(x, values), x + values)
    assert_same_bits(to.sub(values, x), values - x)
    assert_same(to.eq(x, values), x == values)


def test_python_scalars_round_to_bfloat16_first(x):
    assert_same_bits(to.mul(x, 0.1), x * BFLOAT.type(0.1))
    assert_same_bits(to.sub(257, x), BFLOAT.type(256) - x)
    assert_same_bits(to.add(x, 1j), x.astype(np.complex64) + 1j)
    tenth = np.array([0.1]).astype(BFLOAT)
    assert to.eq_value(tenth, 0.1).tolist() == [True]
    assert_same_bits(to.gt_value_t(x, 0), (x.astype(np.float32) > 0).astype(BFLOAT))
    assert type(to.add(tenth[0], 1)) is BFLOAT.type


def test_bitwise_ops_are_refused(x):
    with pytest.raises(TypeError, match="bfloat16"):
        to.bitwise_and(x, x)


def test_in_place_out_and_dtype(x, y):
    wide = y.astype(np.float32) / 3
    assert_same_bits(to.mul(x, y, out=np.empty_like(wide)), (x * y).astype(np.float32))
    assert_same_bits(to.mul(x, y, dtype="float32"), x.astype(np.float32) * y.astype(np.float32))
    wanted = (x * y + wide).astype(BFLOAT)
    t = to.Tensor(x)
    assert t.mul_(y).add_(wide) is t
    assert_same_bits(x, wanted)


def test_tensor(x):
    t = to.Tensor([[1.5, 2], [3, 257]], BFLOAT)
    assert (t.dtype, t.nbytes, t[0, 0].item()) == (BFLOAT, 8, 1.5)
    assert "bfloat16" in repr(t)
    t[0, 1] = -0.5
    assert t.T.tolist() == [[1.5, 3], [-0.5, 256]]
    assert_same_bits(t.fill_(0.1), np.full((2, 2), 0.1, BFLOAT))
    assert_same_bits(to.ones(3, BFLOAT), np.ones(3, BFLOAT))
    assert_same_bits(np.asarray(to.Tensor(x)), x)
    assert np.shares_memory(to.Tensor(x).numpy(), x)
    assert type(np.sort(to.Tensor(x))) is to.Tensor
    assert_same_bits(np.sort(to.Tensor(x)), np.sort(x))


def test_builders(x, y):
    builder = to.TensorBuilder(BFLOAT).set_tensor(x).sq().add(y).mul_scalar(3)
    assert_same_bits(builder.build(), (x * x + y) * BFLOAT.type(3))


@pytest.mark.parametrize("size", [5, None])
def test_fuse_rounds_after_each_op(size, x, y):
    def body(a, b):
        return abs(a * a + b) / (b * b + BFLOAT.type(0.1)) - a

    x, y = x[:size], y[:size]
    assert_same_bits(to.fuse(body, strict=True)(x, y), body(x, y))
    assert_same_bits(to.fuse(body)(x, y.astype(np.float32)), body(x, y.astype(np.float32)))
    narrowed = to.fuse(lambda a: (a / 3).astype(BFLOAT).astype("float32"))(x.astype(float))
    assert_same(narrowed, (x.astype(float) / 3).astype(BFLOAT).astype(np.float32))


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_reductions(name, axis, rng):
    """A sum in bfloat16 itself would stall after a few hundred of these."""
    values = rng.integers(0, 4, (64, 512)).astype(BFLOAT)
    wanted = np.asarray(getattr(np, name)(values.astype(float), axis)).astype(BFLOAT)
    assert_same_bits(getattr(to, name)(values, axis=axis), wanted)
    assert_same_bits(to.fuse(lambda v: getattr(to, name)(abs(v), axis=axis))(values), wanted)


def test_graphs():
    scope = graph.Scope()
    values = scope.placeholder(BFLOAT)
    op = graph.MulNoNan(scope, values, [0.0, 2.0])
    result = scope.run(op.z + 0.5, {values: np.array([INF, 1.5]).astype(BFLOAT)})
    assert_same_bits(result, np.array([0.5, 3.5]).astype(BFLOAT))


def test_batches(x):
    items = [x[:7], x[:7].astype(np.float16), x, x[:12].reshape(3, 4)]
    for result, item in zip(to.batch.map(lambda v: v * v + v, items), items, strict=True):
        assert_same_bits(result, item * item + item)


def test_dask(x, y):
    result = to.mul(da.from_array(x, 8000), y)
    assert (type(result), result.dtype) == (da.Array, BFLOAT)
    assert_same_bits(result.compute(), x * y)


def test_layouts(x):
    grid = x[:20_000].reshape(100, 200)
    unaligned = np.empty(x.nbytes + 1, np.uint8)[1:].view(BFLOAT)
    unaligned[...] = x
    for view in (grid.T, grid[::-1, ::3], grid[:0], np.broadcast_to(x[0], (9, 9)), unaligned):
        assert_same_bits(to.add(view, view), view + view)
    swapped = x.view(np.uint16).byteswap().view(BFLOAT.newbyteorder())
    assert_same_bits(to.square(swapped), x * x)
    wanted = x * x
    to.square(x, out=unaligned[::-1])
    assert_same_bits(unaligned[::-1], wanted)


def test_pickles(x):
    t, buffers = to.Tensor(x), []
    data = pickle.dumps(t, 5, buffer_callback=buffers.append)
    for restored in (pickle.loads(data, buffers=buffers), pickle.loads(pickle.dumps(t, 4))):
        assert type(restored) is to.Tensor
        assert_same_bits(restored, x)


def test_dlpack_shares_memory(x):
    shared = to.from_dlpack(to.Tensor(x[::2]))
    assert np.shares_memory(shared.numpy(), x)
    assert_same_bits(shared, x[::2])


def test_pytorch_tensors_cross_with_no_copy(x):
    torch = pytest.importorskip("torch")
    theirs = torch.from_dlpack(to.Tensor(x))
    assert (theirs.dtype, theirs.data_ptr()) == (torch.bfloat16, x.ctypes.data)
    assert_same_bits(to.mul(theirs[::2], theirs[::2]), x[::2] * x[::2])
    wanted = x + x
    to.from_dlpack(theirs).mul_(2)
    assert_same(theirs.float().numpy(), wanted.astype(np.float32))


def test_ml_dtypes_is_imported_only_when_needed():
    code = """
        import sys
        import tensorops as to
        to.exp([1.0, 2j])
        print("ml_dtypes" in sys.modules, to.ones(2, "bfloat16").dtype)
    """
    assert run_python(code) == "False bfloat16"


def test_without_ml_dtypes_the_error_names_the_extra():
    code = """
        import sys
        sys.modules["ml_dtypes"] = None
        import tensorops as to
        try:
            to.astype(to.ones(2), "bfloat16")
        except (ImportError, TypeError) as error:
            print(error)
    """
    assert "tensorops[" in run_python(code)
