"""Random programs give the same bits and the same arguments, fused, plain and in a batch."""

import random

import numpy as np
import pytest
from oracle import assert_same, random_values

import tensorops as to

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
DTYPES = ["bool", "uint8", "int32", "float16", "float32", "float32", "float64"]
PURE = [
    lambda a, b: a + b, lambda a, b: a * b, lambda a, b: b - a, lambda a, b: a / b,
    lambda a, b: to.mul_no_nan(a, b), lambda a, b: np.maximum(a, b), lambda a, b: a > b,
    lambda a, b: np.exp(a), lambda a, b: np.tanh(a) ** b, lambda a, b: a * 0.5 + 1,
    lambda a, b: np.where(a > 0, a, b), lambda a, b: a.clamp(0, 3), lambda a, b: a // b,
    lambda a, b: a.astype("float32"), lambda a, b: a.astype(b.dtype), lambda a, b: np.ones_like(a),
    lambda a, b: a.sum(), lambda a, b: a.max(-1, keepdims=True), lambda a, b: a.mean(0),
    lambda a, b: +a,
]  # fmt: skip
IN_PLACE = [
    lambda a, b: a.add_(b), lambda a, b: a.mul_(2), lambda a, b: a.copy_(b),
    lambda a, b: a.fill_(1),
    lambda a, b: a.__isub__(b), lambda a, b: a.masked_fill_(b > 0, 2), lambda a, b: a.abs_(),
    lambda a, b: to.maximum(b, 1, out=a), lambda a, b: a.__setitem__(a > 1, 0),
]  # fmt: skip
UNFUSED = [
    lambda a, b: a.T, lambda a, b: a[::-1], lambda a, b: a[0], lambda a, b: a[..., :1],
    lambda a, b: a[[0]], lambda a, b: a.copy(), lambda a, b: a.reshape(-1).reshape(a.shape),
    lambda a, b: np.roll(a, 1), lambda a, b: a if (a > b).any() else b, lambda a, b: to.Tensor(a),
    lambda a, b: a.__setitem__(slice(1, None), a[:-1]), lambda a, b: np.copyto(a, b, "unsafe"),
    lambda a, b: a.__setitem__([0], 3), lambda a, b: a.numpy()[..., :1].fill(2),
    lambda a, b: a + np.arange(a.shape[-1], dtype="float32"), lambda a, b: np.flip(a),
]  # fmt: skip


class HalfWay(Exception):
    pass


def make_program(seed, steps):
    def program(*arguments):
        choose = random.Random(seed)
        values = list(arguments)
        for _ in range(choose.randint(3, 25)):
            try:
                result = choose.choice(steps)(choose.choice(values), choose.choice(values))
            except (TypeError, ValueError, IndexError):
                result = None
            if result is not None:
                values.append(result)
            if len(values) > 5:
                del values[choose.randrange(len(values))]
            if choose.random() < 0.005:
                raise HalfWay
        return choose.sample(values, 3)

    return program


def make_arguments(seed, side):
    rng, choose = np.random.default_rng(seed), random.Random(seed)
    bases = [random_values(rng, choose.choice(DTYPES), (side + 1, side)) for _ in range(3)]
    views = [np.s_[1:], np.s_[1:], np.s_[1:], np.s_[:-1], np.s_[0], np.s_[1:, :1], np.s_[:0:-1]]
    arguments = [choose.choice(bases)[choose.choice(views)] for _ in range(4)]
    return bases, [*arguments, choose.choice(arguments)]


def outcome(function, arguments):
    try:
        return function(*arguments)
    except HalfWay:
        return []


@pytest.mark.parametrize("chunk", range(20))
def test_fused_equals_plain(chunk, always_threaded):
    for seed in range(chunk * 150, (chunk + 1) * 150):
        program = make_program(seed, PURE + IN_PLACE * (seed % 3) + UNFUSED * (seed % 2))
        side = 3 if seed % 5 else 130
        plain_bases, plain_arguments = make_arguments(seed, side)
        fused_bases, fused_arguments = make_arguments(seed, side)
        with to.threads(1):
            plain = outcome(program, map(to.Tensor, plain_arguments))
        with to.threads(2):
            fused = outcome(to.fuse(program), fused_arguments)
        for ours, theirs in zip(fused + fused_bases, plain + plain_bases, strict=True):
            assert_same(ours, theirs)


@pytest.mark.parametrize("chunk", range(10))
def test_a_batch_equals_a_loop(chunk, always_threaded):
    def rows(seed):
        rng, choose = np.random.default_rng(seed), random.Random(seed)
        dtypes, shared = choose.choices(DTYPES, k=3), random_values(rng, "float32", (4, 4))
        for _ in range(16):
            m, n = choose.choices([0, 1, 2, 4, 4, 5, 5], k=2)
            row = [
                random_values(rng, d, s) for d, s in zip(dtypes, [(m, n), (m, n), n], strict=True)
            ]
            yield [shared, *row[1:]] if (m, n) == (4, 4) else row

    for seed in range(chunk * 50, (chunk + 1) * 50):
        program = make_program(seed, PURE + IN_PLACE * (seed % 3) + UNFUSED[:4] * (seed % 7 == 0))

        def total(*arguments, program=program):
            return outcome(program, arguments)

        looped_rows, batched_rows = list(rows(seed)), list(rows(seed))
        looped = [to.fuse(total)(*row) for row in looped_rows]
        batched = to.batch.map(total, *zip(*batched_rows, strict=True))
        for ours, theirs in zip(batched + batched_rows, looped + looped_rows, strict=True):
            for a, b in zip(ours, theirs, strict=True):
                assert type(a) is type(b)
                assert_same(a, b)
