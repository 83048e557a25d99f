"""Elements, iteration and small operands, on Tensors, plain and fused, against NumPy."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest
from oracle import DTYPES, assert_matches, assert_same, cast, expected, special_values
from programs import Draw, noting

import tensorops as to

pytestmark = pytest.mark.filterwarnings("ignore:.*divide by zero")
REFUSALS = (TypeError, ValueError, OverflowError)
BINARY = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv,
    "floor_divide": operator.floordiv, "remainder": operator.mod, "pow": operator.pow,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor,
    "bitwise_left_shift": operator.lshift, "bitwise_right_shift": operator.rshift,
    "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge, "eq": operator.eq,
    "ne": operator.ne,
}  # fmt: skip
UNARY = {"neg": operator.neg, "positive": operator.pos, "abs": abs, "bitwise_not": operator.invert}
SCALARS = [True, 0, 1, 2, -1, 3, 200, -200, 2**40, 0.0, -0.0, 0.1, 2.0, 1e10, np.inf, np.nan]


@pytest.fixture(params=["plain", "fused"])
def call(request):
    """Calls a function on Tensors over the arrays."""
    decorate = to.fuse if request.param == "fused" else lambda function: function
    return lambda function, *arrays: decorate(function)(*map(to.Tensor, arrays))


def outcome(function, *args):
    try:
        return function(*args)
    except REFUSALS as error:
        return next(kind for kind in REFUSALS if isinstance(error, kind))


def check_element(name, actual, *operands):
    """It equals the op on arrays of one element, and so NumPy's result or class of error."""
    with noting(name, operands):
        wanted = outcome(expected, name, *operands)
        if isinstance(wanted, type):
            # A base that is too large, with a negative exponent, may give either error.
            assert actual is wanted or (name, actual, wanted) == ("pow", ValueError, OverflowError)
        else:
            assert_same(actual, getattr(to, name)(*operands).reshape(()))
            assert_matches(name, actual, wanted.reshape(()))


def check_pairs(call, name, x, y, pairs):
    results = call(lambda x, y: [outcome(BINARY[name], x[i], y[j]) for i, j in pairs], x, y)
    for (i, j), result in zip(pairs, results, strict=True):
        check_element(name, result, x[[i]], y[[j]])


@pytest.mark.parametrize("name", BINARY)
def test_operators_on_two_elements(name, call):
    draw = Draw(name)
    for left, right in itertools.product(DTYPES, DTYPES):
        x, y = special_values(left), special_values(right)
        pairs = list(itertools.product(range(len(x)), range(len(y))))
        check_pairs(call, name, x, y, draw.choices(pairs, k=60 if left == right else 2))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "floor_divide", "remainder"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint64"])
def test_elements_at_the_ends_of_an_integer_type(dtype, name, call):
    x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, ~np.zeros((), dtype)], dtype)
    check_pairs(call, name, x, x, list(itertools.product(range(4), range(4))))


@pytest.mark.parametrize("name", BINARY)
def test_operators_on_an_element_and_a_python_scalar(name, call):
    draw, function = Draw(name), BINARY[name]

    def body(x, cases):
        return [(outcome(function, x[i], k), outcome(function, k, x[i])) for i, k in cases]

    for dtype in DTYPES:
        x = special_values(dtype)
        cases = [(draw.randrange(len(x)), k) for k in SCALARS]
        results = call(lambda x, cases=cases: body(x, cases), x)
        for (i, k), (forward, reflected) in zip(cases, results, strict=True):
            check_element(name, forward, x[[i]], k)
            check_element(name, reflected, k, x[[i]])


@pytest.mark.parametrize("name", UNARY)
def test_operators_on_one_element(name, call):
    for dtype in DTYPES:
        x = special_values(dtype)
        for i, result in enumerate(call(lambda x: [outcome(UNARY[name], v) for v in x], x)):
            check_element(name, result, x[[i]])


@pytest.mark.parametrize("dtype", ["complex64", "complex128", "bfloat16"])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "div", "eq", "ne"])
def test_complex_and_bfloat16_elements_equal_arrays_of_one(name, dtype, call):
    x = np.array([0, -0.0, 0.1, -3, 1e30, np.inf, np.nan]).astype(
        ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype
    )
    if dtype != "bfloat16":
        x.imag = [0, 1, -0.7, 0, 1e30, 2, 1]
    function, pairs = BINARY[name], list(itertools.product(range(len(x)), repeat=2))
    results = call(lambda x: [(function(x[i], x[j]), function(x[i], 0.3)) for i, j in pairs], x)
    for (i, j), (of_two, with_scalar) in zip(pairs, results, strict=True):
        assert_same(of_two, getattr(to, name)(x[[i]], x[[j]])[0])
        assert_same(with_scalar, getattr(to, name)(x[[i]], 0.3)[0])


def test_an_integer_element_over_zero_warns(call):
    for function in (lambda x: x[0] // x[1], lambda x: x[0] % 0):
        with pytest.warns(RuntimeWarning, match="divide by zero"):
            assert_same(call(function, np.int32([7, 0])), np.int32(0))


def layouts(dtype):
    """Arrays of shape (3, 4): compact, transposed, strided, swapped and unaligned."""
    base = Draw(dtype).array(dtype, (6, 12))
    unaligned = np.ndarray((3, 4), dtype, bytearray(12 * base.itemsize + 1), 1)
    unaligned[...] = base[3:, :4]
    swapped = base[:3, 4:8].astype(base.dtype.newbyteorder())
    return [base[:3, :4].copy(), base[:4, :3].copy().T, base[::-2, 1::3], swapped, unaligned]


@pytest.mark.parametrize("dtype", DTYPES)
def test_iteration_and_reading_elements(dtype, call):
    def read(x):
        return [
            *x, *x[1], *reversed(x[:, 2]), *(v for row in x.T for v in row), x[-1, -4], x[2][1],
            x[np.int8(1), np.uint64(2)], x[1, ..., 2], x[1:, -1], x[None, 0, ::-2],
        ]  # fmt: skip

    def convert(x):
        return [(bool(v), int(v), float(v), v.item(), v.shape, v.ndim, v.size) for v in x[0]]

    for x in layouts(dtype):
        for ours, theirs in zip(call(read, x), read(x), strict=True):
            assert_same(ours, theirs)
        assert call(convert, x) == convert(x)


def test_iteration_gives_views_of_rows_and_current_elements(call):
    def body(x):
        for row in x:
            row += 1
        seen = []
        for i, value in enumerate(x[0]):
            x[0, (i + 1) % 3] += value
            seen.append(value)
        return seen

    x = np.zeros((2, 3), int)
    assert [int(value) for value in call(body, x)] == [1, 2, 3]
    assert x.tolist() == [[4, 2, 3], [1, 1, 1]]


@pytest.mark.parametrize("key", [3, -4, (0, 4), (0, -5), (0, 0, 0), 1.0, 2**70], ids=str)
def test_bad_indices(key, call):
    x = np.zeros((3, 4))
    error = (IndexError, OverflowError) if key == 2**70 else IndexError
    for function in (lambda x: x[key], lambda x: x.__setitem__(key, 1)):
        with pytest.raises(error):
            call(function, x)
    assert not x.any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_assigning_an_element_casts_as_astype_does(dtype, call):
    def body(out, x):
        for i in range(len(x)):
            out[0, i] = x[i]
            out[1][i] = x.numpy()[i]
            out[2, i] = float(x[i])

    for source in DTYPES:
        x = special_values(source)
        out = np.ones((3, len(x)), dtype)
        call(body, out, x)
        assert_same(out, [cast(x, dtype), cast(x, dtype), cast(x.astype(float), dtype)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_item_assignment(dtype, call):
    def body(x):
        x[0, 0], x[-1, -1] = x[-1, -1], x[0, 0]
        x[1, 1] += x[2, 0]
        x[0][2] *= x[1, 3]
        x[2, :2] = x[1, 2]
        x[1, 1:] = x[1, :-1]
        x[:, 3] += x[0, :3]
        x[0, 1] = True
        x[2, 2] = 1

    for x in layouts(dtype):
        wanted = x.copy("K")
        with np.errstate(all="ignore"):
            body(wanted)
        call(body, x)
        assert_same(x, wanted)


def test_an_element_of_a_read_only_array_is_not_written(call):
    x = np.ones(2)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        call(lambda x: x.__setitem__(0, 5), x)
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["add", "mul", "div", "lt"])
def test_small_strided_and_broadcast_operands(name, dtype, call):
    x = layouts(dtype)[2]
    others = [x[0], x[:, :1], x[1, 1, ...], x[None, :1, ::-1], np.broadcast_to(x[2], (2, 3, 4))]
    for a, b in itertools.product(layouts(dtype), [*layouts("int16")[:3], *others]):
        assert_same(call(BINARY[name], a, b), expected(name, a, b))
        assert_same(call(BINARY[name], b, a), expected(name, b, a))


def scattered(draw, dtype, shape):
    """In any memory order, and perhaps sliced, stepped or reversed along each axis."""
    steps = [draw.choice([1, 1, 1, 1, -1, 2]) for _ in shape]
    padded = [abs(step) * n + (draw.random() < 0.2) for step, n in zip(steps, shape, strict=True)]
    base = draw.array(dtype, padded, draw.choice(["C", "F", "any"]))
    return base[(*(slice(None, None, step) for step in steps), ...)][(*map(slice, shape), ...)]


def small_shape(draw):
    shape = [draw.choice([1, 2, 3, 5, 9]) for _ in range(draw.randint(0, 3))]
    shape.insert(draw.randint(0, len(shape)), draw.choice([1, 4, 70, 600]))
    return shape


@pytest.mark.parametrize("seed", range(20))
def test_small_operands_of_any_rank_and_order(seed, call):
    draw = Draw(seed)
    for _ in range(40):
        shape, name = small_shape(draw), draw.choice(["add", "mul", "lt"])
        parts = [shape, [draw.choice([n, n, 1]) for n in shape][draw.randint(0, len(shape)) :]]
        x, y = (scattered(draw, draw.choice(["f4", "f4", "f8", "i2"]), part) for part in parts)
        y = draw.choice([y, y, np.copy(x)])
        with noting(name, x.shape, x.strides, y.shape, y.strides):
            assert_same(call(BINARY[name], x, y), BINARY[name](x, y))
            assert_same(call(BINARY[name], y, x), BINARY[name](y, x))
            assert_same(call(lambda x: -x.astype("f8") * 3, x), -x.astype("f8") * 3)
            assert_same(call(lambda x: x.clip(-1, 1), x), x.clip(-1, 1))
            assert_same(
                call(lambda x, y: np.where(y > 0, x, x * 2), x, y), np.where(y > 0, x, x * 2)
            )


@pytest.mark.parametrize("seed", range(20))
def test_small_destinations_of_any_rank_and_order(seed, call):
    def update(x, y):
        x += y
        x[1:] *= x[:-1]
        x[..., ::-1] -= x
        x[...] = x * y[(0,) * y.ndim]

    draw = Draw(seed)
    for _ in range(40):
        shape, state = small_shape(draw), draw.getstate()
        ours = scattered(draw, "f8", shape)
        draw.setstate(state)
        wanted = scattered(draw, "f8", shape)
        y = scattered(draw, draw.choice(["f8", "u1"]), [draw.choice([n, n, 1]) for n in shape])
        call(update, ours, y)
        update(wanted, y)
        assert_same(ours.base, wanted.base)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "max", "argmin", "nansum", "nanmax", "all"]
)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "float64"])
def test_small_reductions_have_the_bits_of_planned_ones(name, dtype, call):
    draw, op = Draw(name + dtype), getattr(to, name)
    for _ in range(60):
        shape = small_shape(draw)
        x = draw.choice([draw.array(dtype, shape, special=0.01), scattered(draw, dtype, shape)])
        axes = tuple(draw.sample(range(x.ndim), draw.randint(0, x.ndim)))
        axis = draw.choice([None, *range(-1, x.ndim), *[axes] * (name != "argmin")])
        keepdims = draw.random() < 0.5
        with noting(x.shape, x.strides, axis, keepdims):
            ours = call(lambda x, axis=axis, keepdims=keepdims: op(x, axis, keepdims), x)
            # Only the planner takes np.True_ for a bool.
            assert_same(ours, op(x, axis, np.bool_(keepdims)))
            if name in ("max", "argmin", "all"):
                np.testing.assert_array_equal(ours, getattr(np, name)(x, axis, keepdims=keepdims))
