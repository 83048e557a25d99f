"""Independent rounds run side by side, and all others in order, with the plain loop's results."""

import math

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import assert_alike, taking
from loop_oracle import same
from oracle import peak_growth
from programs import Draw, chunks, function_of, noting

import tensorops as to
from tensorops._core import counts

HEAD = """
def ramp(x, knee):
    if x > knee: return x - knee / 2
    return 0 if x < 0 else x * x
def f(a, b, m, k, out):
 p = q = 0
 try:
  for i in {}:
"""
INDEPENDENT = [
    "out[i] = a[i] * 2 + b[i - 1] / 3", "a[i] += b[i]; a[i] *= a[i]",
    "out[i] = a[k[i]] - m[i % 3, i]",
    "p = ramp(a[i], 0.5); out[i] = max(p, 0) + min(b[i], a[i])",
    "out[-i] = math.sin(a[i]) + np.exp(b[i])",
    "if a[i] > 0: p = a[i]\nelif b[i] > 0: continue\nelse: q = i\nout[i] = i // 7",
    "p = 0\nfor j in range(3): p += m[j, i] * j\nout[i] = p",
    "for j in range(3): m[j, i] = a[i] + j",
    "m[1, i] = m[0, i + 1] + m[2, i - 1]", "p = abs(a[i])\nwhile p > 1: p /= 2\nout[i] = p ** 2",
    "row = m[1]; row[i] = len(row) * -a[i]", "a[i], b[i] = b[i], a[i]",
]  # fmt: skip
DEPENDENT = [
    "a[i] = a[i - 1] + 1", "a[i] = a[i + 1]", "p += a[i]", "out[k[i]] += a[i]", "out[0] = a[i]",
    "if a[i] > 0: p = a[i]\nout[i] = p", "a[i] = a[k[i]]", "a[i] = 1; a[i + 1] = 2",
    "a[i] = a[::-1][i] + a[299]",
    "a[1:][i] = a[i]", "out[i] = out[i // 2] + 1", "t = np.zeros(700); t[i] = 1; p = t",
]  # fmt: skip
FAILING = [
    "out[i] = 1; b[i] = 1 / (i - 400)", "out[i] = 1; b[i] = a[2 * i]", "out[i] = a[i] / (i - 300)",
    "out[i] = math.sqrt(350 - i)", "out[i] = i\nif i == 333: break", "k[i] = k[i] * 2**60",
    "out[i] = np.uint8(200) + i // 6", "out[i] = 1\nif i == 290: return",
]  # fmt: skip


def program(body, items="range(1, 599)"):
    lines = [f"   {line}" for line in body.splitlines()]
    return function_of(
        HEAD.format(items) + "\n".join(lines) + "\n finally: out = out, p, q, i\n return out\n",
        math=math,
    )


def arguments(draw, dtypes=("f8", "f8", "f8", "f8")):
    arrays = [draw.array("f8", shape) * 7 % 9 - 3 for shape in (600, 600, (3, 600), 600)]
    a, b, m, out = (
        abs(x).astype(t) if t[0] == "u" else x.astype(t)
        for x, t in zip(arrays, dtypes, strict=True)
    )
    return a, b, m, np.array(draw.choices(range(600), k=600)), out


def blocks_in(function, *args):
    before = counts()["block_of_rounds"]
    same(function, *args, raises=None)
    return counts()["block_of_rounds"] - before


@pytest.mark.parametrize("body", INDEPENDENT)
def test_independent_rounds(body):
    assert blocks_in(program(body), *arguments(Draw(0))) >= 1


@pytest.mark.parametrize("body", DEPENDENT[:-2] + DEPENDENT[-1:])
def test_dependent_rounds(body):
    assert blocks_in(program(body, "range(1, 250)"), *arguments(Draw(0))) <= ("299" in body)


@pytest.mark.parametrize("body", FAILING + DEPENDENT)
def test_exactly_the_earlier_rounds_have_stored(body):
    blocks_in(program(body), *arguments(Draw(0)))


FUNCTIONS = ["abs", "-", "float", "int", "math.cos", "np.tanh", "np.float32", "round"]


def index(draw):
    return draw.choice(["i"] * 8 + ["i - 1", "i + 1", "-i", "k[i]", "i // 2", "3"])


def formula(draw, depth):
    def part():
        return formula(draw, depth - 1)

    if not depth:
        return draw.choice(
            [f"a[{index(draw)}]", f"b[{index(draw)}]", "m[1, i]", "i", "p", "2", "0.3", "True"]
        )
    return draw.choice([
        lambda: f"({part()} {draw.choice(['+', '+', '-', '*', '*', '/', '//', '%', '<'])} "
        f"{part()})",
        lambda: f"({part()} {draw.choice('+-*')} {part()})",
        lambda: f"{draw.choice(FUNCTIONS)}({part()})",
        lambda: f"{draw.choice(['min', 'max', 'ramp'])}({part()}, {part()})",
        lambda: f"({part()} if {part()} {draw.choice(['>', '<=', '=='])} {part()} else {part()})",
    ])()  # fmt: skip


@chunks(3, 12)
def test_random_maps(chunk):
    ways = set()
    for seed in range(chunk * 100, chunk * 100 + 100):
        draw = Draw(seed)
        targets = [
            draw.choice(["out[i]"] * 4 + ["q", f"a[{index(draw)}]", "m[2, i]"]) for _ in range(2)
        ]
        lines = [
            f"p = {formula(draw, 1).replace('p', 'i')}".replace("rami", "ramp").replace(
                "ni.", "np."
            )
        ]
        lines += [
            f"{draw.choice(['', 'if b[i] > 1: '])}{each} = {formula(draw, 2)}" for each in targets
        ]
        items = draw.choice(["range(1, 599)", "range(598, 0, -2)", "k[k % 599 > 0]"])
        dtypes = draw.choices(["f8"] * 4 + ["f4", "f4", "i8", "i4", "u1"], k=4)
        with noting("seed", seed, items, dtypes, *lines):
            ways.add(blocks_in(program("\n".join(lines), items), *arguments(draw, dtypes)) > 0)
    assert ways == {True, False}


def clipped(x, limit=1):
    if x > limit:
        return limit
    return math.exp(x) if x < 0 else x / 2


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?"])
@pytest.mark.parametrize("options", [{}, {"otypes": [float]}, {"otypes": "f"}])
def test_vectorize(dtype, options, rng):
    x, mapped = rng.normal(0, 2, (300, 100)).astype(dtype), np.vectorize(clipped, **options)
    for args in (x, 2), (x, x[0]):
        with taking("block_of_rounds", 50):
            assert_alike(to.fuse(lambda *a: mapped(*a))(*args), mapped(*args))


@pytest.mark.parametrize(
    "function",
    [lambda x: (x, 1), lambda x: f"{x:.1f}", lambda x: len(f"{x}"), lambda x: x if x < 9 else 1j],
)
def test_vectorize_of_other_functions(function, rng):
    calls, x = [], rng.random(40_000)
    mapped = np.vectorize(lambda x: calls.append(x) or function(x))
    assert_alike(to.fuse(lambda: mapped(x))(), mapped(x))
    assert calls == [x[0], *x] * 2


@pytest.mark.parametrize(
    "items",
    ["clipped(v) for v in x", "v * i for i, v in enumerate(x) if v > 0", "x[i] > 0 for i in n"],
)
def test_a_comprehension(items, rng):
    function = function_of(f"def f(x, n): return [{items}]", clipped=clipped)
    assert blocks_in(function, rng.normal(0, 2, 3000), range(3000)) > 8


def test_a_comprehension_with_several_items_a_round(rng):
    same(lambda x: [v * j for v in x for j in range(2)], rng.normal(0, 2, 600))


@pytest.mark.parametrize("method", ["map", "apply"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "?"])
@pytest.mark.parametrize(
    "function",
    [
        clipped,
        lambda v: np.exp(v / 4) if v > 0 else 0,
        lambda v: 1 if v > 0 else -1,
        lambda v: v / 2 if v < 6 else "large",
        lambda v: 1 if v < 6 else 2**63,
    ],
)
def test_a_series(function, dtype, method, rng):
    values = rng.normal(0, 2, 20_000).clip(max=5)
    values[18_000] = 7
    series = pd.Series(values.astype(dtype), index=np.arange(20_000)[::-1], name="depth")
    series.attrs["unit"] = "m"
    with taking("block_of_rounds", 50):
        ours = to.fuse(lambda: getattr(series, method)(function))()
    theirs = getattr(series, method)(function)
    pd.testing.assert_series_equal(ours, theirs, check_exact=True)
    assert ours.attrs == theirs.attrs and list(map(type, ours)) == list(map(type, theirs))


def test_a_series_calls_the_function_once_for_each_element():
    calls, series = [], pd.Series(np.arange(40_000.0))
    to.fuse(lambda: series.map(lambda v: calls.append(v) or (v if v < 30_000 else None)))()
    assert calls == series.tolist()


@pytest.mark.parametrize("place", [3, 20_000])
@pytest.mark.parametrize("pole", [30_000, 39_000, -1])
@pytest.mark.parametrize("noted", [int, lambda x: f"{x:.1f}"])  # the machine gives up on text
def test_vectorize_casts_after_all_its_calls(place, pole, noted):
    def outcome(call):
        calls = []
        with pytest.raises((ValueError, ZeroDivisionError)) as caught:
            call(lambda x: calls.append(noted(x)) or (math.nan if x == place else 1 // (x - pole)))
        return repr(caught.value), caught.value.__context__, calls

    def call(function):
        return np.vectorize(function, "i")(np.arange(40_000))

    with taking("machine_run"):
        assert outcome(to.fuse(call)) == outcome(call)


@pytest.mark.parametrize("last", ["i", "None if i == 30_000 else i"])
@pytest.mark.parametrize("call", ["np.vectorize(g, 'd')(x)", "pd.Series(x, copy=False).map(g)"])
@pytest.mark.parametrize(
    "target", ["x", "view", "box[0]", "find()", "default", "globals()['kept']"]
)
def test_a_function_that_writes_to_the_array_that_it_is_mapped_over(target, call, last):
    source = (
        "def f():\n global kept\n kept = x = np.arange(40_000)\n"
        " view, box, find = x[:], [x], lambda: x\n"
        f" def g(i, default={'x' if target == 'default' else None}):\n"
        f"  {target}[(i + 1) % 40_000] = 0\n  return {last}\n"
        f" return np.asarray({call}), x"
    )
    function = function_of(source, pd=pd)
    with taking("machine_run"):
        assert_alike(to.fuse(function)(), function())


def test_a_map_takes_no_memory_beyond_its_result(rng):
    x, mapped = rng.random(5_000_000), np.vectorize(clipped)
    assert peak_growth(to.fuse(lambda: mapped(x, 0.5))) < x.nbytes + (16 << 20)


@pytest.mark.once
def test_nor_does_one_that_the_machine_gives_up(rng):
    x, mapped = rng.random(1_000_000), np.vectorize(lambda v: len(f"{v:.1f}"))
    with taking("machine_run"):
        assert peak_growth(to.fuse(lambda: mapped(x))) < x.nbytes + (16 << 20)
