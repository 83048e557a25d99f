"""Random loop programs, whose variables change type, overflow, alias, warn and fail half-way."""

import math

import numpy as np
from loop_oracle import same
from programs import Draw, chunks, function_of, noting

SCALARS, ARRAYS = ["p", "q", "r", "g", "box.v"], ["a", "b", "c"]
LITERALS = [
    "0",
    "1",
    "2",
    "-3",
    "7",
    "0.5",
    "-1.25",
    "1e150",
    "2**40",
    "True",
    "np.float32(1.5)",
    "np.uint8(200)",
]


FUNCTIONS = ["abs", "np.sin", "math.tanh", "float", "-", "box.nudge", "helper"]


class Box:
    v = 1

    def nudge(self, by):
        self.v = self.v / 2 + by
        return self.v


def index(draw):
    return draw.choice(["i % 4", "i % 4", "i % 3 - 1", "j", "j - 1", "j + 1", "0", "-1", "k[j]"])


def scalar(draw, depth):
    def part():
        return scalar(draw, depth - 1)

    if depth <= 0:
        return draw.choice(draw.choice([SCALARS, SCALARS, LITERALS, ["i", "j"]]))
    return draw.choice([
        lambda: f"({part()} {draw.choice(['+', '+', '-', '-', '*', '*', '/', '//', '%'])} "
        f"{part()})",
        lambda: f"({part()} {draw.choice('+-*')} {part()})",
        lambda: f"{draw.choice(ARRAYS)}[{index(draw)}]",
        lambda: f"m[{index(draw)}, {index(draw)}]",
        lambda: f"{draw.choice(FUNCTIONS)}({part()})",
        lambda: f"{draw.choice(['min', 'max'])}({part()}, {part()})",
        lambda: f"({part()} if {condition(draw, depth - 1)} else {part()})",
        lambda: f"{vector(draw, depth - 1)}.{draw.choice(['sum', 'max', 'mean', 'argmin'])}()",
        lambda: f"({vector(draw, depth - 1)} @ {vector(draw, 0)})",
        lambda: draw.choice(["rng.random()", "rng.integers(9)", "rng.normal()", "items[j]",
        "len(items)"]),
    ])()  # fmt: skip


def vector(draw, depth):
    if depth <= 0:
        return draw.choice([*ARRAYS, *ARRAYS, "m[j]", "m[:, j]", "a[::-1]", "k"])
    return draw.choice([
        lambda: f"({vector(draw, depth - 1)} {draw.choice('+-*')} {vector(draw, depth - 1)})",
        lambda: f"({scalar(draw, depth - 1)} {draw.choice('+-*/')} {vector(draw, depth - 1)})",
        lambda: f"np.{draw.choice(['tanh', 'abs', 'copy', 'sort'])}({vector(draw, depth - 1)})",
        lambda: f"np.array([{', '.join(scalar(draw, 0) for _ in range(4))}])",
        lambda: f"(m @ {vector(draw, depth - 1)})",
        lambda: f"{vector(draw, depth - 1)}[k]",
    ])()  # fmt: skip


def condition(draw, depth):
    sign = draw.choice(["<", ">=", "==", "!=", "< p <"])
    test = f"{scalar(draw, depth)} {sign} {scalar(draw, 0)}"
    return test + draw.choice(["", "", f" and {scalar(draw, 0)}", f" or not {scalar(draw, 0)}"])


def block(draw, depth):
    return [f" {line}" for _ in range(draw.randint(1, 4)) for line in statement(draw, depth)]


def statement(draw, depth):
    equals, name = draw.choice(["=", "=", "=", "+=", "-=", "*="]), draw.choice(ARRAYS)
    kinds = [
        lambda: [f"{draw.choice(SCALARS)} {equals} {scalar(draw, 2)}"],
        lambda: [f"{draw.choice(SCALARS)} = {scalar(draw, 3)}"],
        lambda: [f"{name}[{index(draw)}] {equals} {scalar(draw, 2)}"],
        lambda: [f"m[{index(draw)}, {index(draw)}] {equals} {scalar(draw, 1)}"],
        lambda: [f"{name} {equals} {vector(draw, draw.randint(0, 2))}"],
        lambda: [f"{name}[1:] {equals} {vector(draw, draw.randint(0, 1))}[:-1]"],
        lambda: [f"{name}[{name} > {scalar(draw, 0)}] {equals} {scalar(draw, 1)}"],
        lambda: [f"items[j], p, a, b = p, {scalar(draw, 1)}, b, a"],
        lambda: [f"log.append(({scalar(draw, 1)}, {vector(draw, 1)}))"],
        lambda: [f"if {condition(draw, 0)}: {draw.choice(['continue', 'break', 'q = 0'])}"],
    ]
    nesting = [
        lambda: [f"if {condition(draw, 1)}:", *block(draw, depth - 1), "else:", *block(draw,
        depth - 1)],
        lambda: [f"for j in range({draw.choice(['3', '1, 3', '2, -1, -1'])}):", *block(draw,
        depth - 1)],
        lambda: [f"for j, r in enumerate({vector(draw, 0)}[:3]):", *block(draw, depth - 1)],
        lambda: ["try:", *block(draw, 0), "except (ArithmeticError, TypeError):", " q = 1"],
    ]  # fmt: skip
    return draw.choice(kinds + nesting * (depth > 0))()


def program(draw):
    head = f"""
def helper(x, scale=3):
    global g
    g = {draw.choice(["x", "g + 1", "0.5"])}
    return x / scale if x > 0 else 1
def f(a, b, m, k, rng, box, log):
 global g
 g, p, q, r, j, c, items = 2, 0, 1.5, np.int64(3), 0, a, [1, 2.5, 3, 4]
 try:
  for i in range(12):
"""
    body = [f"  {line}" for _ in range(2) for line in block(draw, 2)]
    return (
        head + "\n".join(body) + "\n finally:\n  log.append((g, p, q, r, i, j, a, b, c, items))\n"
    )


@chunks(4, 20)
def test_random_loops(chunk):
    finished = 0
    for seed in range(chunk * 100, chunk * 100 + 100):
        draw = Draw(seed)
        source, dtypes = program(draw), draw.choices(["f8"] * 6 + ["f4", "i8", "u1"], k=3)
        arrays = [draw.array("f8", shape) * 9 % 9 for shape in (4, 4, (4, 4))]
        arrays = [array.astype(dtype) for array, dtype in zip(arrays, dtypes, strict=True)]
        others = np.array([2, 0, 1, 1]), np.random.default_rng(seed), Box(), []
        with noting("seed", seed, source):
            result = same(function_of(source, math=math), *arrays, *others, raises=None)
        finished += not isinstance(result, Exception)
    assert 30 < finished < 100
