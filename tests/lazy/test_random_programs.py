"""Random programs on mixed dtypes and aliased views do the same fused, in a batch, and plain."""

import functools
import operator

import numpy as np
import pytest
from fusion_oracle import assert_alike
from programs import Draw, HalfWay, assert_fusing_changes_nothing, chunks, noting, ours, written

import tensorops as to

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.usefixtures("always_threaded"),
    pytest.mark.once,
]
DTYPES = ["bool", "uint8", "int32", "float16", "float32", "float32", "float64"]
PURE = [
    lambda a, b: a + b, lambda a, b: a * b, lambda a, b: b - a, lambda a, b: a / b,
    lambda a, b: ours.mul_no_nan(a, b), lambda a, b: ours.maximum(a, b), lambda a, b: a > b,
    lambda a, b: ours.exp(a), lambda a, b: ours.pow(ours.tanh(a), b), lambda a, b: a * 0.5 + 1,
    lambda a, b: np.where(a > 0, a, b), lambda a, b: a.clip(1, 3), lambda a, b: a // b,
    lambda a, b: a.astype("float32"), lambda a, b: ours.astype(a, b.dtype),
    lambda a, b: np.ones_like(a), lambda a, b: ours.sum(a), lambda a, b: ours.max(a, -1, True),
    lambda a, b: ours.mean(a, 0), lambda a, b: +a,
]  # fmt: skip
IN_PLACE = [
    operator.iadd, operator.isub, lambda a, b: operator.imul(a, 2), lambda a, b: a.fill(1),
    lambda a, b: operator.setitem(a, ..., ours.astype(b, a.dtype)),
    lambda a, b: np.copyto(a, 2, where=b > 0), lambda a, b: np.abs(a, out=a),
    lambda a, b: ours.maximum(b, 1, out=a), lambda a, b: operator.setitem(a, a > 1, 0),
]  # fmt: skip
OTHERS = [
    lambda a, b: a.T, lambda a, b: a[::-1], lambda a, b: a[0], lambda a, b: a[..., :1],
    lambda a, b: a[[0]], lambda a, b: a.copy(), lambda a, b: a.reshape(-1).reshape(a.shape),
    lambda a, b: np.roll(a, 1), lambda a, b: a if (a > b).any() else b,
    lambda a, b: operator.setitem(a, slice(1, None), a[:-1]), lambda a, b: np.copyto(a, b),
    lambda a, b: operator.setitem(a, [0], 3), lambda a, b: a[..., :1].fill(2),
    lambda a, b: a + np.arange(a.shape[-1], dtype="float32"), lambda a, b: np.flip(a),
]  # fmt: skip


def program(draw, *arguments, others=OTHERS):
    steps, values = PURE + IN_PLACE * draw.randrange(3) + others * draw.randrange(2), [*arguments]
    for _ in range(draw.randint(3, 25)):
        try:
            result = draw.choice(steps)(draw.choice(values), draw.choice(values))
        except (TypeError, ValueError, IndexError):
            result = None
        if result is not None:
            values.append(result)
        if len(values) > 5:
            del values[draw.randrange(len(values))]
        if draw.random() < 0.005:
            raise HalfWay
    return draw.sample(values, 3)


def aliased_views(draw):
    side = draw.choice([3, 3, 130])
    bases = [draw.array(draw.choice(DTYPES), (side + 1, side)) for _ in range(3)]
    views = [np.s_[1:], np.s_[1:], np.s_[1:], np.s_[:-1], np.s_[0], np.s_[1:, :1], np.s_[:0:-1]]
    arguments = [draw.choice(bases)[draw.choice(views)] for _ in range(4)]
    return [*arguments, draw.choice(arguments)]


@chunks(6, 30)
def test_fused_equals_plain(chunk):
    seeds = range(chunk * 100, (chunk + 1) * 100)
    assert_fusing_changes_nothing(aliased_views, program, seeds)


def rows(seed):
    """The first is 4 by 4, and all of that shape share an array."""
    draw = Draw(seed)
    dtypes, shared = draw.choices(DTYPES, k=3), draw.array("float32", (4, 4))
    shapes = [(4, 4), *(tuple(draw.choices([0, 1, 2, 4, 4, 5, 5], k=2)) for _ in range(15))]
    for shape in shapes:
        row = list(map(draw.array, dtypes, [shape, shape, shape[1]]))
        yield [shared, *row[1:]] if shape == (4, 4) else row


@chunks(2, 5)
def test_a_batch_equals_a_loop(chunk):
    for seed in range(chunk * 100, (chunk + 1) * 100):
        body = functools.partial(program, Draw(-seed), others=OTHERS[:4])
        function, source = written(body, next(rows(seed)))

        def total(*arguments, function=function):
            try:
                return function(*arguments)
            except (HalfWay, TypeError, ValueError, IndexError, NameError):
                return []

        looped, batched = list(rows(seed)), list(rows(seed))
        with noting(f"with seed {seed}:\n{source}"):
            results = to.batch.map(total, *zip(*batched, strict=True))
            assert_alike([results, batched], [[total(*row) for row in looped], looped])
