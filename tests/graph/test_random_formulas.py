"""Random programs of each kind that the engine has a path for, fused and plain."""

import math
import operator

import numpy as np
import pytest
from programs import HalfWay, assert_fusing_changes_nothing, ours

pytestmark = [
    pytest.mark.usefixtures("always_threaded"),
    pytest.mark.filterwarnings("error"),
    pytest.mark.once,
]
FLOATS = ["float32", "float64"]
ENDS = ["bool", "uint8", "int8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16"]
LINKS = [
    lambda a, b, k: a + b, lambda a, b, k: a - b, lambda a, b, k: b - a, lambda a, b, k: a * b,
    lambda a, b, k: a / (abs(b) + 1), lambda a, b, k: b / (a * a + 1), lambda a, b, k: a + k,
    lambda a, b, k: a - k, lambda a, b, k: k - a, lambda a, b, k: a * k, lambda a, b, k: a / k,
    lambda a, b, k: k / (abs(a) + 0.5), lambda a, b, k: -a, lambda a, b, k: abs(a),
    lambda a, b, k: np.sqrt(abs(a)), lambda a, b, k: a * k + b, lambda a, b, k: a + a,
    lambda a, b, k: ours.minimum(a, b), lambda a, b, k: ours.maximum(b, a),
    lambda a, b, k: np.minimum(9.5, a), lambda a, b, k: np.maximum(a, -9.5),
    lambda a, b, k: a.clip(-20, 20) ** 2, lambda a, b, k: (a + b) * (a - k),
    lambda a, b, k: np.where(a > b, a, b * k), lambda a, b, k: np.where(a <= k, b, a),
    lambda a, b, k: np.where(b >= a, k, a), lambda a, b, k: np.where(a != b, a, k),
    lambda a, b, k: np.where(a == b, b + 1, a), lambda a, b, k: a * (b < k) + b,
    lambda a, b, k: np.where((a > 0) & (b < k), -a, a), lambda a, b, k: ours.mul_no_nan(a, b),
    lambda a, b, k: np.where(np.isnan(a + b) | np.isinf(b), k, a),
    lambda a, b, k: np.where(np.isfinite(a - b) & ~((a > k) ^ (b > k)), a, b),
]  # fmt: skip
# These make NaNs and infinities, or break a chain in two.
RARE_LINKS = [
    lambda a, b, k: a / b, lambda a, b, k: np.sqrt(a + 9), lambda a, b, k: ours.tanh(a) + b,
    lambda a, b, k: np.reciprocal(a), lambda a, b, k: a.astype("float32"),
    lambda a, b, k: a.astype("float64"), lambda a, b, k: a.astype("float16").astype(a.dtype),
]  # fmt: skip


def chain(draw, a, others, length):
    """One running value, which meets the others and its own earlier values."""
    others = list(others)
    for _ in range(length):
        link = draw.choice(RARE_LINKS if draw.random() < 0.04 else LINKS)
        a = link(a, draw.choice(others), draw.choice([0.1, 0.5, -1.25, 2, 3]))
        if draw.random() < 0.15:
            others.append(a)
    return a


def check(make_arguments, body, seeds):
    """Try every seed, and see that the results are not mostly NaNs, which would hide faults."""
    results = assert_fusing_changes_nothing(make_arguments, body, seeds)
    assert np.mean([np.isfinite(result).mean() for result in results if result.size]) > 0.6


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("multiple", [128, 256, 384, 1024, 4224, 8192, 33_024])
def test_chains(multiple, dtype):
    def arguments(draw):
        size = multiple + draw.choice([-17, -1, 0, 0, 1, 15])
        dtypes = [draw.choice([dtype, draw.choice(ENDS)]) for _ in range(3)]
        dtypes.append(draw.choice([*FLOATS, draw.choice(ENDS)]))
        return [draw.array(d, size + 3, special=0.01)[draw.randrange(4) :][:size] for d in dtypes]

    def body(draw, x, y, z, out):
        inputs = [v if v.dtype == dtype else v.astype(dtype) for v in (x, y, z)]
        middle = chain(draw, inputs[0], inputs, draw.choice([1, 3, 8, 20]))
        last = chain(draw, middle, inputs, draw.choice([1, 4, 12, 40]))
        if draw.random() < 0.4:
            target = draw.choice([out, x])
            target[...] = last if target.dtype.kind == "f" else ours.astype(last, target.dtype)
        ends = [last, middle, ours.astype(last, draw.choice(ENDS)), last > middle, ours.sum(last)]
        return draw.sample(ends, draw.randint(1, 3))

    check(arguments, body, range(multiple, multiple + 30))


@pytest.mark.parametrize(
    "shape",
    [
        (40,), (4357,), (40_000,), (9, 7), (900, 6), (300, 19), (70, 130), (7, 3100), (5, 6, 7),
        (40, 30, 6), (22, 21, 23), (6, 7, 530),
    ],
    ids=str,
)  # fmt: skip
def test_stencils(shape):
    def arguments(draw):
        dtype, order = draw.choice(FLOATS), draw.choice(["C", "C", "C", "F", "any"])
        orders, shares = [order, order, draw.choice([order, "any"])], [0, 0, 0.002]
        return [draw.array(dtype, shape, each, special=draw.choice(shares)) for each in orders]

    def body(draw, u, v, out):
        halos = [draw.choice([0, 1, 2, 2, 4]) for _ in shape]
        steps = [draw.choice([1] * 8 + [2, -1]) for _ in shape]

        def window(x):
            starts = [draw.randint(0, halo) for halo in halos]
            ends = [n - halo + i for n, halo, i in zip(shape, halos, starts, strict=True)]
            part = x[tuple(map(slice, starts, ends))]
            return part if set(steps) == {1} else part[tuple(np.s_[::step] for step in steps)]

        results = []
        for _ in range(draw.randint(1, 3)):
            source = draw.choice([u, u, u, u * v + 1, ours.tanh(u)])
            total = window(source) * 0.25
            for _ in range(draw.randint(1, 7)):
                total = total + draw.choice([0.125, -0.25]) * window(draw.choice([source, u, v]))
            total = chain(draw, total, [window(u), window(v)], draw.randrange(3))
            ending = draw.randrange(6)
            if ending == 0:
                window(u)[...] = total
            elif ending == 1:
                part = window(u)
                part += total
            elif ending == 2:
                window(out)[...] = total
                u, out = out, u
            elif ending == 3:
                results.append(ours.max(total, draw.choice([None, 0, -1])))
            else:
                results.append(total)
        return results

    check(arguments, body, range(math.prod(shape), math.prod(shape) + 24))


def any_view(draw, x):
    """A view of x or, as a reshape may be, a copy; and whether it may be written to."""
    kind = draw.randrange(10) if x.ndim else 6
    axis = draw.randrange(max(x.ndim, 1))
    before = (slice(None),) * axis
    if kind < 2:
        parts = [np.s_[1:], np.s_[:-1], np.s_[::2], np.s_[1::3], np.s_[::-1], np.s_[:1], np.s_[:]]
        return x[(*before, draw.choice(parts) if x.shape[axis] > 1 else np.s_[:])], True
    if kind == 2:
        return x[(*before, draw.randrange(x.shape[axis]), ...)], True
    if kind == 3:
        return x.transpose(draw.sample(range(x.ndim), x.ndim)), True
    if kind == 4:
        return draw.choice([x.T, np.swapaxes(x, axis, -1), np.moveaxis(x, axis, 0)]), True
    if kind == 5:
        return np.flip(x, draw.choice([None, axis])), True
    if kind == 6:
        return x[(*before, None)] if x.ndim < 4 else x.reshape(-1), True
    if kind == 7 and x.ndim < 4 and x.size < 20_000:
        return np.broadcast_to(x, (2, *x.shape)), False
    side = draw.choice([n for n in (1, 2, 3, 4, 5, 8) if x.size % n == 0])
    return x.reshape(draw.choice([(-1,), (side, -1), (-1, side), x.shape[::-1]])), True


WRITES = [
    operator.iadd, operator.isub, lambda a, b: operator.setitem(a, ..., b),
    lambda a, b: ours.maximum(a, b, out=a),
]  # fmt: skip


@pytest.mark.parametrize(
    "shape", [(24,), (9000,), (4, 6), (90, 120), (3, 4, 5), (60, 64, 3), (2, 40, 36, 4)], ids=str
)
def test_views_of_computed_values(shape):
    def arguments(draw):
        return [draw.array(draw.choice(FLOATS), shape, draw.choice(["C", "any"])) for _ in range(2)]

    def body(draw, x, y):
        values = [(x, True), (x * y + 1, True), (draw.choice([ours.tanh, abs])(y), True)]
        for _ in range(draw.randint(3, 14)):
            a, writable = draw.choice(values[-3:] if draw.random() < 0.5 else values)
            b = draw.choice([b for b, _ in values if b.shape == a.shape])
            action = draw.random()
            if action < 0.45:
                view, may_write = any_view(draw, a)
                values.append((view, writable and may_write))
            elif action < 0.7 and a.ndim:
                values.append((chain(draw, a, [b], draw.randint(1, 2)), True))
            elif action < 0.99 and writable:
                draw.choice(WRITES)(a, draw.choice([b, b * 0.5, 1.5]))
            elif action >= 0.99:
                raise HalfWay
        return [value for value, _ in draw.sample(values, draw.randint(1, 3))]

    check(arguments, body, range(math.prod(shape), math.prod(shape) + 70))


@pytest.mark.parametrize("length", [1, 3, 10, 16, 100, 3073, 5000, 40_000])
def test_reductions_along_rows_used_again(length):
    def arguments(draw):
        rows = draw.choice([1, 3, 9000 // length + 2, 30_000 // length + 1])
        shape = draw.choice([(rows,), (rows,), (2, rows // 2 + 1)])
        dtype, order = draw.choice([*FLOATS * 3, "float16"]), draw.choice(["C", "C", "C", "any"])
        x, y = (
            draw.array(dtype, (*shape, length + draw.choice([0, 0, 2])), order, 0.02 / length)
            for _ in range(2)
        )
        return [x[..., :length], y[..., :length], draw.array(dtype, length)]

    def body(draw, x, y, weights):
        def along_rows(name, a):
            reduce = getattr(np if name in ("any", "all") else ours, name)
            if draw.random() < 0.5:
                return reduce(a, axis=-1, keepdims=True)
            reduced = reduce(a, axis=a.ndim - 1)
            return reduced[:, None] if a.ndim == 2 else reduced[..., None]

        def softmax(a):
            e = ours.exp(a - along_rows("max", a))
            return e / along_rows("sum", e)

        def normalise(a):
            centred = a - along_rows("mean", a)
            return centred / np.sqrt(along_rows("mean", centred * centred) + 0.01) * weights

        def rescale(a):
            low = along_rows("min", a)
            return (a - low) / (along_rows("max", a) - low + 1)

        stages = [
            softmax, normalise, rescale, lambda a: a - along_rows("mean", a * y),
            lambda a: np.where(along_rows("any", a > 3), a, y),
            lambda a: a * along_rows("all", y > -9), lambda a: a + ours.mean(a, 0),
            lambda a: a / (along_rows("sum", a > 0) + 1),
            lambda a: a - ours.min(along_rows("max", a)),
            lambda a: chain(draw, a, [y, along_rows("max", y), weights], 3),
        ]  # fmt: skip
        a, results = x, []
        for _ in range(draw.randint(1, 4)):
            a = draw.choice(stages)(a)
            extra = draw.randrange(8)
            if extra == 0:
                draw.choice([x, y])[...] = a
            elif extra == 1:
                x -= along_rows("mean", x)
            elif extra == 2:
                results.append(draw.choice([a, along_rows("sum", a)]))
        return [*results, draw.choice([a, a, ours.sum(a, -1), ours.max(a)])]

    check(arguments, body, range(length, length + 30))


@pytest.mark.parametrize(
    "shape", [(7,), (4353,), (30_000,), (5, 4), (130, 67), (20, 9, 31)], ids=str
)
def test_masks_and_tables(shape):
    def arguments(draw):
        dtype, order = draw.choice(FLOATS), draw.choice(["C", "C", "any"])
        x, y = (draw.array(dtype, shape, order, special=0.01) for _ in range(2))
        indices = draw.array(draw.choice(["uint8", "int8", "int32", "int64"]), shape, order)
        return [x, y, indices, draw.array(draw.choice([dtype, "int16"]), 512)]

    def body(draw, x, y, indices, table):
        results, table = [], table[draw.choice([np.s_[:256], np.s_[::2], np.s_[::-1]])]
        for _ in range(draw.randint(1, 6)):
            a, b = draw.choice([x, x, y, x * 0.5 + y]), draw.choice([x, y])
            mask = draw.choice([a > b, a < 1, b > 7, indices % 2 == 0, a > 1e30, ~(a > 1e30)])
            action = draw.randrange(11)
            if action == 0:
                results.append(a[mask])
            elif action == 1:
                results.append(ours.sum(a[mask] * b[mask] + 1))
            elif action == 2:
                a[mask] += 1.5
            elif action == 3:
                a[mask] *= b[mask]
            elif action == 4:
                a[mask] = np.sqrt(abs(b[mask])) - a[mask]
            elif action == 5:
                chosen = a[mask]
                a[mask] = 0
                mask[...] = False
                results.append(chosen)
            elif action == 6:
                a[mask] -= np.arange(int(mask.sum()), dtype="float32")
            elif action == 7:
                results.append(table[indices] * a)
            elif action == 8:
                a += np.take(table * 2, ours.astype(b.clip(-9, 9), "int32"))
            elif action == 9:
                results.append(table[indices])
                table += 1
                indices //= 2
            else:
                a[mask] /= abs(table[indices[mask]]) + 1
            if draw.random() < 0.3:
                results.append(a)
        return results

    check(arguments, body, range(math.prod(shape), math.prod(shape) + 40))


@pytest.mark.parametrize("shape", [(6,), (5000,), (3, 4), (80, 90)], ids=str)
def test_elements_between_pending_ops(shape):
    def arguments(draw):
        dtype = draw.choice(FLOATS)
        return [draw.array(dtype, each) for each in (shape, shape, ())]

    def body(draw, x, y, total):
        arrays, scalars = [x, y], [total]
        for _ in range(draw.randint(4, 20)):
            a, b, k = draw.choice(arrays), draw.choice(arrays), draw.choice(scalars)
            i, j = (tuple(draw.choice([0, 1, -1]) for _ in shape) for _ in range(2))
            action = draw.randrange(11)
            if action == 0:
                arrays.append(a * 0.5 + k - b)
            elif action == 1:
                a += b * k / (abs(k) + 1)
            elif action == 2:
                scalars.append(a[i])
            elif action == 3:
                a[i] = draw.choice([k, 2.5, b[j]])
            elif action == 4:
                a[i] += b[j] * 0.5
            elif action == 5:
                scalars.append(chain(draw, k, scalars, 2))
            elif action == 6:
                scalars.append(
                    draw.choice([ours.mean, ours.max, ours.sum])(draw.choice([a, a[:2]]))
                )
            elif action == 7:
                total += k
            elif action == 8:
                a[:2] = b[-2:] - k
            elif action == 9:
                a[i], b[j] = b[j], a[i]
            else:
                arrays.append(a + 1 if a[i] > k else b - float(b[j]))
        return [arrays[-1], draw.choice(arrays), *scalars[1:]]

    check(arguments, body, range(math.prod(shape), math.prod(shape) + 70))
