"""Each operation on small arrays, in many dtypes and layouts."""

import itertools

import numpy as np
import pytest
from loop_oracle import NONE_IF_UNFUSED, repeated, same
from programs import Draw, noting

DTYPES = ["f8", "f8", "f8", "f4", "i8", "i8", "i4", "u1", "?", "c16", "f2", ">f8"]
SHAPES = [
    (1,),
    (3,),
    (3,),
    (3,),
    (9,),
    (40,),
    (0,),
    (),
    (3, 3),
    (3, 3),
    (1, 3),
    (3, 1),
    (9, 3),
    (2, 3, 3),
]
SCALARS = [
    2,
    -1,
    0,
    300,
    0.5,
    2.0,
    1.7,
    True,
    1j,
    np.float64(0.3),
    np.int64(2),
    np.float32(3),
    [1, 2.5, 3],
]

OF_TWO = [
    *(f"r = x {sign} y" for sign in ["+", "-", "*", "/", "//", "%", "**", "&", "<", "==", "@"]),
    *(f"x {sign}= y" for sign in ["+", "*", "/", "|"]), "x **= abs(y)",
    *(f"r = np.{name}(x, y)" for name in ["maximum", "arctan2", "logical_and", "dot", "outer",
    "matmul"]),
    "r = np.linalg.solve(x, y)", "r = x.dot(y)", "r = np.where(x > 0, x, y)",
    "r = np.clip(x, 0, y)",
    "r = np.array([x, y])", "r = np.array([[1, y], [2, 3]])", "r = np.vstack((x, y))",
    "r = np.hstack([x, y])", "r = np.concatenate([x, y, x])", "r = np.full((2, 3), y)",
    "r = x[y]", "x[y] = 1", "x[...] = y", "x[0] = y", "x[:, 1] = y", "x[1:] = x[:-1]\nx[::-1] = x",
    "x[:, 0] = x[:, -1]\nx[0] = x[:, 1]", "x[x > 0] = y", "x[x > 0] += 1", "x[1:] -= y",
    "r = x[y, 1]", "r = x[0, y]", "r = x[y, :]", "x[y] = x[y] * 2", "x[[0, -1]] = y",
    "r = np.cross(x, y)",
    "r = np.searchsorted(x, y)", "r = [a * b for a, b in zip(x, y)]",
]  # fmt: skip
OF_ONE = [
    *(f"r = np.{name}(x)" for name in ["sin", "exp", "sqrt", "abs", "negative", "isnan", "sum",
    "prod", "mean", "max", "min", "any", "all", "argmax", "argsort", "nonzero", "where", "var",
    "std", "argmin", "array", "asarray", "copy", "zeros_like", "ones_like", "ravel", "transpose",
    "squeeze", "linalg.norm", "linalg.inv"]),
    *(f"r = x.{name}({axis})" for name in ("sum", "max", "mean", "any", "argmin") for axis in ("0",
    "axis=-1")),
    *(f"r = x[{key}]" for key in ["0", "-1", "3", "1:", "::-1", "5:2", "-9:9:2", "None", "...",
    ":,None", "...,1", "1,2", "1,:", ":,-1", "0,1,2", "None,...,0", "(1,2)", "True", "x>0", "[0,1]",
    "0][1", "np.array([2,-1,0])"]),
    *(f"r = x.{call}" for call in ["T", "shape", "size", "ndim", "dtype", "real", "copy()",
    "flatten()", "tolist()", "item()", "astype(float)", 'astype("int32")', "reshape(-1)",
    "reshape(3,-1)", "reshape((1,3))", "reshape(-1,-1)", "sum(1,keepdims=True)",
    "min(keepdims=True)"]),
    "r = -x, abs(x)", "r = ~x", "r = len(x)", "r = 1 if x else 0", "r = sum(x), min(x)",
    "a, b, c = x\nr = c, a",
    "r = np.linalg.norm(x, axis=-1)", "r = x ** 1, x.dtype == np.dtype(float)",
    "r = np.argmax(x.tolist())",
    "r = np.flip(x), x[None, None, ..., None] * 2", "r = np.zeros((2000,) * 6)",
    "r = list(x)", "r = [(i, a) for i, a in enumerate(x, 1)]", "r = np.array(x, dtype=np.float32)",
    "r = np.zeros(x.shape), np.ones(len(x), int), np.eye(len(x))", "r = x[1:][1:].T",
    "r = np.arange(len(x)), np.arange(-2, 3), np.arange(2, 1)",
    "r = x ** 2, x ** 0.5, x ** -1.0",
]  # fmt: skip


def operand(draw):
    dtype, shape = draw.choice(DTYPES), draw.choice(SHAPES)
    if dtype == ">f8" or not shape:
        return draw.array("f8", shape or 1).astype(dtype).reshape(shape)
    layout = draw.choice(["C", "C", "C", "F", "any", "gaps", "reversed", "read-only"])
    if layout == "gaps":
        return draw.array(dtype, [2 * n for n in shape])[(slice(None, None, 2),) * len(shape)]
    array = draw.array(dtype, shape, layout if len(layout) < 4 else "C", draw.choice([0, 0, 0.2]))
    if draw.random() < 0.3 and dtype[0] in "iu":
        array %= 3
    array.flags.writeable = layout != "read-only"
    return array[::-1] if layout == "reversed" else array


def arguments(seed):
    draw = Draw(seed)
    x, y = operand(draw), operand(draw) if draw.random() < 0.7 else draw.choice(SCALARS)
    if draw.random() < 0.4 and isinstance(y, np.ndarray) and x.dtype.kind == "f":
        y = np.arange(y.size, dtype=x.dtype).reshape(y.shape) ** 2 / 7 + 1
    return x, y


@pytest.mark.parametrize("statement", OF_TWO + OF_ONE)
def test_an_operation(statement):
    function = repeated(statement)
    for seed in range(400 if statement in OF_TWO else 120):
        with noting("seed", seed):
            same(function, raises=None, make=lambda _, seed=seed: arguments(seed))


@pytest.mark.parametrize(
    "statement",
    [
        "r = x + 2 * y[0] - np.sin(x) / x.sum()",
        "r = y @ x, y.T @ y, x @ x, np.dot(y, x), np.linalg.inv(y), np.linalg.solve(y, x)",
        "r = np.array([x[0], 1, x[2] * 2]), np.zeros(3), np.eye(2), np.vstack([y, x])",
        "x[x < 0.5] = 0.25\nr = x[x > 0], y[:, None], y[::2, 1:].T, y.reshape(-1)",
        "y[1:, :-1] += y[:-1, 1:] * 0.5\ny[:, 0] = y[:, 1]",
        "r = np.linalg.norm(x), x.mean(), y.max(axis=0), np.argmax(x), np.where(x > 0, x, 0.0)",
    ],
)
def test_common_steps_need_no_python(statement, rng):
    same(repeated(statement), rng.random(3), rng.random((3, 3)), handovers=0)


def test_a_result_that_is_kept_is_not_used_again(rng):
    function = """
        import weakref
        def f(x):
            kept, views, weak = [], [], []
            for i in range(9):
                y = x * i
                weak.append(weakref.ref(y))
                if i % 3 == 0:
                    kept.append(y)
                if i % 4 == 0:
                    views.append(memoryview(y[1:]))
                y = x + 1
            return kept, [each.tolist() for each in views], [each() is None for each in weak]
    """
    same(function, rng.random(3))


@pytest.mark.parametrize(
    "change",
    [
        "x.resize(2, refcheck=False)",
        "x.shape = 2, 4",
        "x.dtype = 'i4'",
        "x.flags.writeable = False",
    ],
)
def test_an_array_that_changes_under_the_loop(change):
    function = f"""
        def f(x):
            seen = []
            for i, item in enumerate(x):
                seen.append((item, x[-1]))
                x[i] = 1
                if i == 3:
                    {change}
            return seen
    """
    same(function, np.arange(8.0), raises=None)


CHOICES = [
    "choice(4)",
    "choice(range(4))",
    "choice(range(3), 1)",
    "choice(y)",
    "choice(y, 1)",
    "choice(5, p=y / 10)",
    "choice([3, 4], 1, p=[0.3, 0.7])",
]


@pytest.mark.parametrize("seed", range(3))
def test_random_draws(seed):
    legacy = (
        "rand() random() randn() uniform(1,3) normal(1,2) randint(7) randint(-3,1000) choice(4)"
    )
    modern = "random() standard_normal() uniform(1,3) normal(scale=2) integers(7) integers(2,3)"
    # Where a long has 32 bits, as on Windows, NumPy makes the choices.
    handovers = NONE_IF_UNFUSED if np.dtype("l").itemsize == 8 else None
    for make, calls in (np.random.RandomState, legacy), (np.random.default_rng, modern):
        statement = "r = " + ", ".join(f"x.{call}" for call in [*calls.split(), *CHOICES])
        same(repeated(statement), make(seed), np.arange(5.0), handovers=handovers)
        for call in itertools.chain(
            calls.split(),
            ["uniform(2, 1)", "normal(0, -1)", "choice(0)", "choice(2, p=[1.0, 0.5])"],
        ):
            same(
                repeated(f"r = x.random(2), x.{call}, x.choice([1, 2])"), make(seed), 0, raises=None
            )
