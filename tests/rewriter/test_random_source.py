"""Random functions, written out as source, do under `fuse` what they do plain."""

import random
import textwrap

import numpy as np
import pytest
from fusion_oracle import check, counting
from programs import noting

import tensorops as to

# Only exact ops, on values that stay small, so that any order of summing gives the same bits.
PRELUDE = """
import contextlib
import numpy as np

class Box:
    def __init__(self, array):
        self.array, self.kept = array, array * 1
    def __add__(self, other):
        self.array += 1
        return self.array + other
    def __bool__(self):
        self.array[...] = self.array * 2 % 7
        return True
    def __enter__(self):
        self.array -= 1
        return self.array
    def __exit__(self, *error):
        self.array[0] = 2
    @property
    def stirred(self):
        self.array[...] = self.array[::-1]
        return self.array
    def scaled(self, x, k=2):
        return x * k + self.kept

class Frame:
    def __init__(self, array):
        self.array = array
    def __del__(self):
        self.array[...] = 1

def pair(x, y):
    return x + y, x - y

def bump(x, *rest, by=1):
    x += by
    return x * len(rest)

def frames(buffer, count):
    for i in range(count):
        buffer[...] = buffer % 5 + i
        yield buffer
"""
LOCALS = ["a", "b", "c", "d"]
PLACES = [*LOCALS, *LOCALS, "G", "box.array", "box.kept", "items[0]", "table['k']", "shared"]


class Writer(random.Random):
    def value(self, depth=2):
        if not depth or self.random() < 0.2:
            return self.choice(PLACES)
        x, y = self.value(depth - 1), self.value(depth - 1)
        return self.choice([
            f"({x} + {y})", f"({x} - {y})", f"({x} * 2 % 11)", f"(-{x})", f"abs({x})", f"{x}.T",
            f"np.where({x} > {y}, {x}, 1)", f"np.clip({x}, 1, 6)", f"{x}[::-1]", f"{x}.copy()",
            f"np.asarray({x})", f"np.array({x})", f"np.roll({x}, 1, 0)", f"np.sort({x})",
            f"({x} - {y}.max(axis=1, keepdims=True))", f"({x} + {y}.sum() % 3)",
            f"({x} + {y}[1, 2])",
            f"({x} + {y}[0])", f"(box + {x})", f"({x} if box else {y})", "box.stirred",
            f"box.scaled({x}, k=3)", f"pair({x}, {y})[1]", f"bump({x} + 0, {y}, by=2)",
            f"(box and {x})", f"({x} if {y}.min() < 0 else {y})", f"np.stack([{x}, {y}])[1]",
            f"sum(k * v for k, v in enumerate(({x}, {y})))", f"[v + 1 for v in ({x}, {y})][0]",
            f"(lambda v: v + shared)({x})", f"(Frame({x} + 1).array + {y})",
            f"(np.ones(a.shape, int) * {x})",
            f"(np.cumsum({x}, 0) % 9)", f"{x}.astype('i1').astype(int)",
            f"(np.zeros_like({x}) + {y})",
        ])  # fmt: skip

    def statement(self, depth, in_loop):
        name, other, place = self.choice(LOCALS), self.choice(LOCALS), self.choice(PLACES)
        x, y = self.value(), self.value(1)
        simple = [
            f"{name} = {x}", f"{name} = {x}", f"{name} = {x}", f"{place} = {x}", f"{place} += {x}",
            f"{place} -= {y}", f"{place}[...] = {x}", f"{place}[1:] = ({x})[:-1]",
            f"{place}[0, 1] = 3",
            f"{name}[{y} > 2] = 0", f"mask = {y} > 1; {name}[mask] = {other}[mask] * 2 - 1",
            f"{name}[({y})[:, 0] > 1, 2] = 4", f"{name}, {other} = pair({x}, {y})",
            f"bump({place})",
            f"{name}, {place} = {other}, {x}", f"np.add({x}, 1, out={place})", f"{name}.sort()",
            f"log.append({x})", f"log.append(int(({x}).sum()))", f"frame = Frame({name})",
            "frame = None",
            f"{name} = {other} = {x}", f"{name} = ({other} := {x}) + 1", f"{name}[:, 1] *= 2",
        ]  # fmt: skip
        if in_loop:
            simple.append(f"if ({y})[0, 0] % 2: {self.choice(['break', 'continue'])}")
        if not depth or self.random() < 0.7:
            return self.choice(simple)
        body, looped = self.block(depth - 1, in_loop), self.block(depth - 1, True)
        otherwise = self.block(depth - 1, in_loop)
        return self.choice([
            f"if ({y}).sum() % 2:\n{body}\nelse:\n{otherwise}",
            f"for i in range(3):\n{looped}\nelse:\n{otherwise}",
            f"for {name} in frames({place}, 2):\n{looped}",
            f"for {name}, {other} in [({x}, {y}), (c, d)]:\n{looped}",
            f"for i in range(900):\n if i % 450 == 449:\n{textwrap.indent(looped, ' ')}",
            f"count{depth} = 0\nwhile (count{depth} := count{depth} + 1) < 3:\n{looped}",
            f"with box as {name}:\n{body}",
            f"with np.errstate(all='ignore'):\n{body}",
            f"with contextlib.suppress(ValueError):\n{body}\n {name} = {x} + a[:2, :3]",
            f"try:\n{body}\n {name} += ({y})[:2, :3]\nexcept ValueError:\n{otherwise}",
            f"try:\n{body}\nfinally:\n{self.block(depth - 1, False)}",
        ])  # fmt: skip

    def block(self, depth, in_loop, length=None):
        lines = [self.statement(depth, in_loop) for _ in range(length or self.randint(1, 3))]
        return textwrap.indent("\n".join(lines), " ")

    def function(self, name):
        """Half are generators, whose consumer changes an argument at each pause."""
        pause = f" yield {self.value()}\n" if self.random() < 0.5 else ""
        return (
            f"def body_{name}(a, b, c, box, log):\n global G\n"
            " G, d, shared, items, table = b, a * 1, c + 0, [c], {'k': a}\n"
            f"{self.block(2, False, 5)}\n{pause}{self.block(2, False, 3)}\n"
            f" {'yield' if pause else 'return'} [a, {self.value()}, G, shared, items, table, d]\n"
            f"def {name}(a, b, c):\n log, box = [], Box(c)\n"
            + (
                f" for v in body_{name}(a, b, c, box, log):\n  log.append(v); a += 1\n"
                if pause
                else f" log.append(body_{name}(a, b, c, box, log))\n"
            )
            + " return log, box.kept\n"
        )


@pytest.mark.parametrize("size", [5, 150])
@pytest.mark.parametrize(
    "seeds", [range(start, start + 25) for start in range(0, 100, 25)], ids=str
)
def test_random_functions(seeds, size, laziness, module_of):
    ops = 0
    for seed in seeds:
        source = Writer(seed).function("f")
        function = module_of(PRELUDE + source).f
        a, b, c = (np.random.default_rng([seed, k]).integers(-5, 6, (size, size)) for k in range(3))
        with noting(f"with seed {seed}:\n{source}"):
            check(function, a, a if seed % 4 == 0 else b, c, fuses=False)
            with counting() as counts:
                to.fuse(function)(a, b, c)
            ops += counts.ops
    assert ops > 10 * len(seeds) or (size, laziness) == (5, "default")
