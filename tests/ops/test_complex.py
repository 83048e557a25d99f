"""Complex numbers through the whole product."""

import copy
import pickle

import dask.array as da
import numpy as np
import pytest
from oracle import assert_same

import tensorops as to
from tensorops import graph

INF, NAN = np.inf, np.nan
LARGE = 20_011  # enough for fuse to record, and no multiple of a vector's length
REALS = ["bool", "int8", "uint16", "int32", "int64", "float16", "float32", "float64"]
UNARY = {
    "neg": np.negative, "positive": np.positive, "square": np.square, "sqrt": np.sqrt,
    "reciprocal": np.reciprocal, "exp": np.exp, "log": np.log, "conj": np.conj, "abs": np.abs,
    "angle": np.angle, "real": np.real, "imag": np.imag,
}  # fmt: skip
BINARY = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide,
    "mul_no_nan": np.multiply, "div_no_nan": np.divide,
}  # fmt: skip
ZEROS = [complex(a, b) for a in (0.0, -0.0) for b in (0.0, -0.0)]


@pytest.fixture(params=["complex64", "complex128"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture
def x(rng, dtype):
    return rng.normal(0, 2, 2 * LARGE).view(complex).astype(dtype)


@pytest.fixture
def y(rng, dtype):
    return rng.normal(0, 2, 2 * LARGE).view(complex).astype(dtype)


def assert_same_parts(actual, wanted):
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    assert actual.dtype == wanted.dtype
    assert_same(actual.real, wanted.real, order=False)
    assert_same(actual.imag, wanted.imag, order=False)


def assert_close(actual, wanted):
    """Both sides may be a few epsilons off."""
    tolerance = 6 * np.finfo(wanted.dtype).eps
    np.testing.assert_allclose(np.asarray(actual), wanted, rtol=tolerance, strict=True)


@pytest.mark.parametrize("name", ["mul_no_nan", "div_no_nan"])
def test_no_nan_gives_plus_zero_for_every_zero(name, dtype):
    x = [-3 - 4j, 0j, complex(INF, 1), complex(1, -INF), complex(NAN, 1), complex(1, NAN)]
    x, function = np.array(x, dtype), getattr(to, name)
    assert_same_parts(function(x[:, None], np.array(ZEROS, dtype)), np.zeros((6, 4), dtype))
    for zero in [*ZEROS, 0, -0.0]:
        assert_same_parts(function(x, zero), np.zeros(6, dtype))


def test_no_nan_written_out(dtype):
    # fmt: off
    rows = [  # x, y, product, quotient
        (4 + 2j, 1 + 1j, 2 + 6j, 3 - 1j),
        (4 + 2j, 2j, -4 + 8j, 1 - 2j),
        (4 + 2j, complex(-2, -0.0), -8 - 4j, -2 - 1j),
        (complex(INF, 1), 1 + 1j, complex(INF, INF), complex(INF, -INF)),
        (complex(1, NAN), 2j, complex(NAN, NAN), complex(NAN, NAN)),
        (0j, complex(INF, 0), complex(NAN, NAN), 0j),
        (1 + 1j, complex(0, NAN), complex(NAN, NAN), complex(NAN, NAN)),
    ]
    # fmt: on
    x, y, product, quotient = np.array(rows, dtype).T
    assert_same_parts(to.mul_no_nan(x, y), product)
    assert_same_parts(to.div_no_nan(x, y), quotient)


def test_no_nan_with_tiny_and_huge_divisors(dtype):
    info = np.finfo(dtype)
    sizes = [info.smallest_subnormal, info.smallest_normal, 2.0**-80, 2.0 ** (info.maxexp - 3)]
    for size in map(float, sizes):
        x = np.array([4 + 2j, 4 + 2j, 1j], dtype) * size
        y = np.array([1 + 1j, 2j, 1], dtype) * size
        assert_same_parts(to.div_no_nan(x, y), np.array([3 - 1j, 1 - 2j, 1j], dtype))
        assert_same_parts(to.mul_no_nan(2, y), y + y)


@pytest.mark.parametrize("name", UNARY | BINARY)
def test_functions_methods_and_out(name, x, y):
    others = (y,) * (name in BINARY)
    result = getattr(to, name)(x, *others)
    assert type(result) is np.ndarray
    assert_close(result, (UNARY | BINARY)[name](x, *others))
    out = np.empty_like(result)
    assert getattr(to, name)(x, *others, out=out) is out
    assert_same_parts(out, result)
    if name not in ("real", "imag"):
        method = getattr(to.Tensor(x), name)(*others)
        assert type(method) is to.Tensor
        assert_same_parts(method, result)


@pytest.mark.parametrize("name", [name for name in UNARY | BINARY if name not in ("real", "imag")])
def test_in_place(name, x, y):
    others = (y,) * (name in BINARY)
    wanted = getattr(to, name)(x, *others).astype(x.dtype)
    t = to.Tensor(x)
    assert getattr(t, name + "_")(*others) is t
    assert_same_parts(x, wanted)


def test_operands_that_overlap_the_destination(x):
    wanted = to.mul(x[1:], x[:-1])
    to.mul(x[1:], x[:-1], out=x[1:])
    assert_same_parts(x[1:], wanted)
    wanted = to.abs(x)
    to.abs(x, out=x.imag)
    assert_same(x.imag, wanted)


def test_a_complex_result_does_not_go_into_a_real_destination(x):
    real = np.ones(LARGE)
    with pytest.raises(TypeError):
        to.Tensor(real).mul_(1j)
    with pytest.raises(TypeError):
        to.exp(x, out=real)
    assert (real == 1).all()


def test_operators_and_numpy_functions_run_the_ops(x, y):
    t = to.Tensor(x)
    for result, wanted in [
        (t * y, to.mul(x, y)), (y / t, to.div(y, x)), (2j - t, to.sub(2j, x)), (-t, -x),
        (abs(t), to.abs(x)), (t**2, to.square(x)), (np.exp(t), to.exp(x)), (np.conj(t), x.conj()),
        (t == x[3], x == x[3]), (t != y, x != y),
    ]:  # fmt: skip
        assert type(result) is to.Tensor
        assert_same_parts(result, wanted)


@pytest.mark.parametrize("other", [*REALS, "complex64", "complex128"])
def test_promotion_with_arrays(other, dtype):
    x, y = np.array([1 + 2j, 3 - 4j], dtype), np.array([1, 2]).astype(other)
    for name, ufunc in BINARY.items():
        assert_same_parts(getattr(to, name)(x, y), ufunc(x, y))
    assert_same_parts(to.sub(y, x), y - x)


@pytest.mark.parametrize("kind", [*REALS, "complex64", "complex128"])
@pytest.mark.parametrize("scalar", [2, 0.5, 1 + 2j, np.complex64(2j), np.complex128(2j)])
def test_promotion_with_scalars(kind, scalar):
    x = np.array([1, 2]).astype(kind)
    assert_same_parts(to.mul(x, scalar), x * scalar)
    assert_same_parts(to.add(scalar, x), scalar + x)


def test_scalars_lists_and_the_dtype_keyword():
    product = to.mul(1 + 2j, 3j)
    assert (type(product), product) == (np.complex128, -6 + 3j)
    assert_same_parts(to.conj([1j, 2]), np.conj([1j, 2]))
    assert_same_parts(to.sqrt(np.float32([-4]), dtype="complex64"), np.complex64([2j]))


@pytest.mark.parametrize("kind", REALS)
@pytest.mark.parametrize("name", ["conj", "angle", "real", "imag"])
def test_the_parts_of_real_numbers(name, kind):
    x = np.array([0, 2, -3]).astype(kind)
    assert_same(getattr(to, name)(x), UNARY[name](x))


def test_predicates_and_where(dtype):
    parts = [0.0, -0.0, 1, INF, -INF, NAN]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    for name in ("isnan", "isinf", "isfinite"):
        assert_same(getattr(to, name)(z), getattr(np, name)(z))
    assert_same(to.eq(z[:, None], z), z[:, None] == z)
    assert_same(to.ne(z[:, None], z), z[:, None] != z)
    assert_same(to.eq(z, 1), z == 1)
    assert_same_parts(to.where(np.isnan(z), 2j, z), np.where(np.isnan(z), 2j, z))
    assert_same(to.where(z, 1.0, 2.0), np.where(z, 1.0, 2.0))


@pytest.mark.parametrize(
    ("name", "function", "operands"),
    [
        ("sin", np.sin, 1), ("tanh", np.tanh, 1), ("log10", np.log10, 1), ("sign", np.sign, 1),
        ("round", np.round, 1), ("pow", np.power, 2), ("maximum", np.maximum, 2),
        ("lt", np.less, 2), ("logical_and", np.logical_and, 2), ("max", np.max, 1),
    ],
)  # fmt: skip
def test_other_ops_give_numpys_result(name, function, operands, x, y):
    arguments = (x, y)[:operands]
    wanted = function(*arguments)
    assert_same_parts(getattr(to, name)(*arguments), wanted)
    assert_same_parts(function(*map(to.Tensor, arguments)), wanted)
    assert_same_parts(to.fuse(lambda *values: function(*values))(*arguments), wanted)


@pytest.mark.parametrize(
    ("name", "operands"), [("floor", 1), ("signbit", 1), ("hypot", 2), ("bitwise_and", 2)]
)
def test_other_ops_give_numpys_error(name, operands, x):
    with pytest.raises(TypeError):
        getattr(to, name)(*[x] * operands)


def test_sort_goes_through_numpy(x):
    assert type(np.sort(to.Tensor(x))) is to.Tensor
    assert_same_parts(np.sort(to.Tensor(x)), np.sort(x))
    assert_same_parts(to.fuse(lambda x: np.sort(x + 1) - 1j)(x), np.sort(x + 1) - 1j)


def test_tensor(dtype):
    t = to.Tensor([[1 + 2j, 3], [4j, 5]], dtype)
    assert (t.dtype, t.shape, t.nbytes) == (dtype, (2, 2), 4 * dtype.itemsize)
    assert t[0, 0].item() == complex(t[0, 0]) == 1 + 2j
    assert "1.+2.j" in repr(t)
    t[1, 1] = -1j
    t.masked_fill_(np.array([[False, True], [False, False]]), 7 + 1j)
    assert t.T.tolist() == [[1 + 2j, 4j], [7 + 1j, -1j]]
    assert_same_parts(t.fill_(2 - 1j), np.full((2, 2), 2 - 1j, dtype))
    assert_same_parts(to.ones(3, dtype), np.ones(3, dtype))
    assert_same_parts(to.zeros(3, dtype), np.zeros(3, dtype))
    assert_same_parts(to.full(3, 1j), np.full(3, 1j))


def test_real_and_imag_are_writable_views(x):
    wanted = x.copy()
    t = to.Tensor(x)
    assert type(t.real) is type(t.imag) is to.Tensor
    t.real.mul_(2)
    t.imag[::2] = 5
    wanted.real *= 2
    wanted.imag[::2] = 5
    assert_same_parts(x, wanted)


def test_builders(x, y):
    y[::5] = 0
    builder = to.TensorBuilder(x.dtype).set_tensor(x)
    builder.div(y, no_nan=True).mul_scalar(1j).sq().add(y).sqrt()
    wanted = to.sqrt(to.add(to.square(to.mul(to.div_no_nan(x, y), 1j)), y))
    assert_same_parts(builder.build(), wanted)
    builder.tensor_shape = (2, 2)
    builder.set_xy(1, 0, 2j)
    assert builder.get_xy(1, 0) == 2j
    assert builder.elements.tolist() == [0, 2j, 0, 0]


BODIES = {
    "power": lambda z, r: abs(z * z + r) ** 2 * 0.5,
    "phase": lambda z, r: np.exp(1j * r),
    "phase, swapped": lambda z, r: np.exp(r * 1j),
    "mixed": lambda z, r: (r - z) / (r + 2j) * np.conj(z),
    "parts": lambda z, r: (z * r).real + (z + 1).imag * np.angle(z),
    "selection": lambda z, r: np.where(abs(z) < 2, np.sqrt(z), r),
    "no nan": lambda z, r: to.div_no_nan(np.log(z), z * (r > 0)),
    "numpy's loop": lambda z, r: np.sin(z * 0.5) + r,
    "sum": lambda z, r: (z * r).sum(),
    "centred": lambda z, r: z - z.mean(),
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("size", [5, LARGE])
def test_fuse_has_the_bits_of_the_plain_function(name, size, x, y):
    z, r = x[:size], y.real[:size].copy()
    result = to.fuse(BODIES[name], exact=True)(z, r)
    assert isinstance(result, np.ndarray | np.generic)
    assert_same_parts(result, BODIES[name](z, r))
    tensors = to.Tensor(z), to.Tensor(r)
    assert_same_parts(to.fuse(BODIES[name])(*tensors), BODIES[name](*tensors))


@pytest.mark.parametrize("name", ["power", "phase", "phase, swapped", "mixed", "selection"])
def test_fuse_keeps_complex_maths_on_the_engine(name, x, y):
    result, wanted = to.fuse(BODIES[name], strict=True)(x, y.real), BODIES[name](x, y.real)
    tolerance = 100 * np.finfo(x.dtype).eps
    np.testing.assert_allclose(result, wanted, tolerance, tolerance, strict=True)


def test_fused_writes_reach_the_arguments(x, y):
    @to.fuse
    def step(z, c):
        z *= z
        z += c
        z.imag[...] = -z.imag
        return z.real + 1

    wanted = to.add(to.square(x), y).conj()
    assert_same(step(x, y), wanted.real + 1)
    assert_same_parts(x, wanted)


def test_a_masked_iteration_under_fuse(x):
    def escape_times(c):
        z, times = np.zeros_like(c), np.zeros_like(c, int)
        for n in range(6):
            inside = np.less(abs(z), 2)
            times[inside] = n
            z[inside] = z[inside] ** 2 + c[inside]
        return z, times

    plain = escape_times(to.Tensor(x / 4))
    for result, wanted in zip(to.fuse(escape_times)(x / 4), plain, strict=True):
        assert_same_parts(result, wanted)


@pytest.mark.parametrize("name", ["sum", "mean"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sum_and_mean(name, axis, x):
    z = x[:20_000].reshape(100, 200) + (10 + 10j)
    wanted = getattr(np, name)(z.astype(np.clongdouble), axis, keepdims=True).astype(z.dtype)
    assert_close(getattr(to, name)(z, axis=axis, keepdims=True), wanted)


def test_sums_accumulate_widely_and_keep_the_parts_apart(dtype):
    z = np.array([2**24 + 1j, 1 + 2**24 * 1j, 1 + 1j], dtype)
    assert_same_parts(to.sum(z), dtype.type((2**24 + 2) * (1 + 1j)))
    assert_same_parts(to.sum(np.array([INF, 1j], dtype)), dtype.type(complex(INF, 1)))
    assert_same_parts(to.sum(z[:0]), dtype.type(0))


def test_threads_do_not_change_the_bits(thread_count, x, y):
    x, y = np.tile(x, 10), np.tile(y, 10)
    with to.threads(1):
        wanted = to.div(x, y), to.sum(x)
    assert_same_parts(to.div(x, y), wanted[0])
    assert_same_parts(to.sum(x), wanted[1])


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("other", [*REALS, "complex64", "complex128"])
def test_astype(other, dtype):
    z = np.array([0, 1j, 2.75 - 1j, 100.1 + 0.1j], dtype)
    assert_same_parts(to.astype(z, other), z.astype(other))
    values = z.astype(other)
    assert_same_parts(to.astype(values, dtype), values.astype(dtype))


def test_graphs(dtype):
    scope = graph.Scope()
    z = scope.placeholder(dtype)
    op = graph.MulNoNan(scope, z, [0, 2j])
    feed = {z: np.array([complex(INF, NAN), 2 + 1.5j], dtype)}
    product, turned, size = scope.run([op, op.z * 1j, to.abs(op)], feed)
    assert_same_parts(product, np.array([0, -3 + 4j], dtype))
    assert_same_parts(turned, np.array([0, -4 - 3j], dtype))
    assert_same(size, np.array([0, 5], product.real.dtype))


def test_batches(x, y):
    items = [x[:7], x.real, x, y[:12].reshape(3, 4), x[:7].astype("complex64")]
    results = to.batch.map(lambda z: np.exp(z * 1j), items)
    for result, item in zip(results, items, strict=True):
        wanted = to.exp(to.mul(item, 1j)) if item.size >= 1024 else np.exp(item * 1j)
        assert_same_parts(result, wanted)


def test_dask(x, y):
    lazy = da.from_array(x, 8000)
    fused = to.fuse(BODIES["power"])
    for result, wanted in [(to.div(lazy, y), to.div(x, y)), (fused(lazy, y), fused(x, y))]:
        assert (type(result), result.dtype) == (da.Array, wanted.dtype)
        assert_same_parts(result.compute(), wanted)


def test_exchange_shares_memory(x):
    t = to.Tensor(x[::2])
    for shared in (np.from_dlpack(t), np.asarray(memoryview(t)), to.from_dlpack(x[::2]).numpy()):
        assert np.shares_memory(shared, x)
        assert_same_parts(shared, x[::2])


def test_pytorch_tensors_are_operands(x):
    torch = pytest.importorskip("torch")
    assert_same_parts(to.exp(torch.from_numpy(x)), to.exp(x))
    assert torch.from_dlpack(to.Tensor(x)).data_ptr() == x.ctypes.data


def test_pickles_and_copies(x):
    t, buffers = to.Tensor(x), []
    data = pickle.dumps(t, 5, buffer_callback=buffers.append)
    restored = [pickle.loads(data, buffers=buffers), pickle.loads(pickle.dumps(t, 4))]
    for other in [*restored, copy.deepcopy(t)]:
        assert type(other) is to.Tensor
        assert_same_parts(other, x)
    assert_same_parts(pickle.loads(pickle.dumps(t.to_builder())).elements, x)


def unaligned(z):
    moved = np.empty(z.nbytes + 1, np.uint8)[1:].view(z.dtype).reshape(z.shape)
    moved[...] = z
    return moved


LAYOUTS = {
    "swapped": lambda z: z.astype(z.dtype.newbyteorder()),
    "swapped and strided": lambda z: z.astype(z.dtype.newbyteorder())[:, ::3],
    "reversed": lambda z: z[::-1, ::-2],
    "transposed": lambda z: z.T,
    "unaligned": unaligned,
    "empty": lambda z: z[:0],
    "0-d": lambda z: z[0, 0, ...],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, x):
    z = LAYOUTS[layout](x[:20_000].reshape(100, 200))
    plain = np.array(z, x.dtype, order="C")
    for function in (to.exp, to.abs, to.imag, to.isnan, to.sum, to.sin):
        assert_same_parts(function(z), function(plain))
    assert_same_parts(to.div(z, z.real), to.div(plain, plain.real.copy()))
    to.mul(plain, 1 + 2j, out=z)
    assert_same_parts(z.astype(x.dtype), to.mul(plain, 1 + 2j))


def test_broadcasting(x, y):
    column, row = np.broadcast_arrays(x[:70, None], y[:300])
    assert_same_parts(to.div(x[:70, None], y[:300]), to.div(column.copy(), row.copy()))
    assert_same_parts(to.mul(x, y[0]), to.mul(x, np.full_like(x, y[0])))
    assert_same_parts(to.mul(y[0], x), to.mul(np.full_like(x, y[0]), x))
