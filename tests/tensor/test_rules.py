"""Every rule for a NumPy function, against NumPy itself. The calls are in rule_cases.py."""

import functools
import inspect
import operator
import re

import ml_dtypes
import numpy as np
import pytest
from oracle import DTYPES
from rule_cases import CASES, UFUNCS
from tensorops._core.base.dtypes import UnsupportedError

import tensorops as to
from tensorops._numpy import composed, joins, products
from tensorops._numpy.table import TENSOR_RULES

pytestmark = pytest.mark.filterwarnings("ignore")

SMALL, LARGE, LESS_LARGE = (4, 5, 3), (80, 70, 3), (28, 25, 3)
LAYOUTS = {
    "C": lambda a: a.copy(),
    "Fortran": lambda a: a.copy("F"),
    "rotated": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "backwards with gaps": lambda a: np.repeat(a[::-1], 2, 0)[::-2],
    "broadcast": lambda a: np.broadcast_to(a[:1].copy(), a.shape),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}
ON_TENSORS = [
    *((dtype, "C", SMALL) for dtype in [*DTYPES, "complex64", "complex128", "bfloat16"]),
    *((dtype, layout, SMALL) for layout in list(LAYOUTS)[1:] for dtype in ("int16", "float64")),
    ("float32", "C", LARGE),
    ("uint8", "backwards with gaps", LARGE),
    ("float64", "Fortran", LARGE),
]
FUSED = [
    *((dtype, "C", SMALL) for dtype in ("bool", "int8", "float16", "complex64")),
    *(("float64", layout, SMALL) for layout in LAYOUTS),
]
CALLS = {name: calls for names, calls in CASES.items() for name in names.split()}


def function_named(name):
    return operator.attrgetter(name)(np)


@functools.cache
def values(dtype, shape):
    """Few and short enough that NumPy's own sums and products are accurate in any dtype."""
    rng, dtype = np.random.default_rng(0), np.dtype(getattr(ml_dtypes, dtype, dtype))

    def draw(dtype, shape, positive=False):
        if dtype.kind in "biu":
            return rng.integers(1 if positive else -(dtype.kind == "i"), 3, shape).astype(dtype)
        real, imag = rng.choice([0.5, 1, 2] + [-1.25, -0.75] * (not positive), (2, *shape))
        return np.array(real + 0.25j * imag if dtype.kind == "c" else real).astype(dtype)

    shapes = {"x": shape, "y": shape, "n": shape, "p": shape[:2], "r": (np.prod(shape),)}
    shapes |= {"v": (3,), "s": (3, 3), "z": (), "e": (0, 3)}
    arrays = {name: draw(dtype, shape) for name, shape in shapes.items()}
    if dtype.kind not in "biu":
        arrays["n"].flat[::7] = np.nan
    arrays["m"], arrays["k"] = rng.random((2, *shape)) < 0.6
    arrays |= {"f4": draw(np.dtype("f4"), shape), "u1": draw(np.dtype("u1"), shape)}
    return arrays | {"w": draw(dtype, shape, True), "i": rng.integers(-3, 3, shape[:2])}


def arranged(name, array, layout):
    is_destination = layout == "broadcast" and name in ("y", "u1")
    return LAYOUTS["C" if is_destination or not array.ndim else layout](array)


def plainly(function, args, kwargs):
    return function(*args, **kwargs)


def by_rule(function, args, kwargs):
    """For what a Tensor does not dispatch to its rule. What that leaves, NumPy does anyway."""
    try:
        return TENSOR_RULES[function](*args, **kwargs)
    except UnsupportedError:
        return NotImplemented


def outcome(call, arrays):
    try:
        return call(arrays)
    except Exception as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")


def order_of(array):
    axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.size]
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def are_close(actual, wanted):
    if wanted.dtype.kind in "biuUSO":
        return np.array_equal(actual, wanted)
    if actual.tobytes() == wanted.tobytes():
        return True
    tolerance = 8 * float(ml_dtypes.finfo(wanted.dtype.type).eps)
    tolerance *= 1 if tolerance > 1e-3 else 16  # where NumPy sums many elements in a row
    actual, wanted = actual.astype(complex), wanted.astype(complex)
    return np.allclose(actual, wanted, tolerance, tolerance, equal_nan=True)


def difference(actual, wanted, ours, numpys, has_values):
    """The first respect in which two results differ, given the arrays that each came from."""
    if isinstance(wanted, tuple) and isinstance(actual, tuple) and len(actual) == len(wanted):
        found = (difference(*pair, ours, numpys, True) for pair in zip(actual, wanted, strict=True))
        return next(filter(None, found), None)
    if isinstance(actual, to.Tensor):
        actual, wanted = actual.numpy(), wanted if isinstance(wanted, type) else np.asarray(wanted)
    if not isinstance(wanted, np.ndarray | np.generic) or not hasattr(actual, "dtype"):
        is_same = type(actual) is type(wanted) and actual == wanted
        return None if is_same else f"{actual!r:.40} for {wanted!r:.40}"
    facts = [
        {
            "is a matrix": isinstance(result, np.matrix),
            "dtype": result.dtype,
            "shape": result.shape,
            "order": order_of(result),
            "sharing": [name for name in arrays if np.may_share_memory(result, arrays[name])],
        }
        for result, arrays in ((actual, ours), (wanted, numpys))
    ]
    for fact, found in facts[0].items():
        if found != facts[1][fact]:
            return f"{fact} {found} for {facts[1][fact]}"
    return "values" if has_values and not are_close(actual, wanted) else None


def faults(source, function, how, settings):
    """Of a call whose source uses `call` for the function. `how` makes it on our side."""
    code, found, answers = compile(source, source, "eval"), {}, 0

    def run(arrays, how=plainly):
        return eval(code, {"np": np, "call": lambda *a, **k: how(function, a, k)} | arrays)

    for dtype, layout, shape in settings:
        given = values(dtype, shape)
        names = [name for name in code.co_names if name in given]
        ours, numpys = ({name: arranged(name, given[name], layout) for name in names} for _ in "ab")
        as_given = ours if settings is FUSED else {k: to.Tensor(a) for k, a in ours.items()}
        actual = outcome(functools.partial(run, how=how), as_given)
        if actual is NotImplemented:
            continue
        answers += not isinstance(actual, type)
        fault = difference(
            actual, outcome(run, numpys), ours, numpys, function is not np.empty_like
        )
        if not fault and not all(are_close(ours[name], numpys[name]) for name in names):
            fault = "the arguments afterwards"
        if fault:
            found.setdefault(fault, []).append(f"{dtype} {layout} {shape[0]}")
    return [f"{source}: {fault}, in {', '.join(where)}" for fault, where in found.items()], answers


def check(name, how, settings):
    function = function_named(name)
    results = [faults(f"call({call})", function, how, settings) for call in CALLS[name]]
    found = [fault for some, _ in results for fault in some]
    assert not found, "\n".join(found)
    assert any(answers for _, answers in results)


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(joins, "FEWEST_COPIED", 0)
    monkeypatch.setattr(composed, "_FEWEST_COUNTED", 1)
    monkeypatch.setattr(products, "FEWEST_MULTIPLIED", 0)


def test_every_rule_has_cases():
    assert set(TENSOR_RULES) - {None} == set(map(function_named, CALLS))


@pytest.mark.parametrize("name", [name for name in CALLS if not name.startswith("ndarray.")])
def test_every_keyword_has_a_case(name):
    function = function_named(name)
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    keywords = {
        p.name for p in parameters if p.default is not p.empty and p.kind != p.POSITIONAL_ONLY
    }
    used = set(re.findall(r"(\w+)=", " ".join(CALLS[name])))
    assert isinstance(function, np.ufunc) or not keywords - used


@pytest.mark.parametrize("name", CALLS)
def test_on_tensors(name):
    is_dispatched = not name.startswith(("ndarray.", "matmul"))
    settings = ON_TENSORS
    if name in ("nanquantile", "nanpercentile"):  # for which NumPy loops in Python
        settings = [(*rest, LESS_LARGE if shape == LARGE else shape) for *rest, shape in settings]
    check(name, plainly if is_dispatched else by_rule, settings)


@pytest.mark.parametrize("laziness", ["always lazy"], indirect=True)
@pytest.mark.parametrize("name", [name for name in CALLS if not name.startswith("ndarray.")])
def test_fused(name):
    check(name, to.fuse(plainly), FUSED)


@pytest.mark.parametrize("source", UFUNCS)
def test_ufuncs(source):
    found, _ = faults(source, None, plainly, ON_TENSORS)
    assert not found, "\n".join(found)
