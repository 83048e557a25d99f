"""A random batch does what a plain loop does, on Tensors and, for exact ops, in NumPy."""

import collections

import numpy as np
import pytest
from oracle import assert_same
from programs import Draw, HalfWay, noting

import tensorops as to

pytestmark = pytest.mark.usefixtures("always_threaded")
Pair = collections.namedtuple("Pair", "first second")
ITEMS = 10


def shift(a, b, k):
    a[1:] = b[:-1] + k


def add_a_column(a, b, k):
    a[..., 0] += b[..., -1]


def subtract(a, b, k):
    a -= b


def scale(a, b, k):
    a *= k


def scale_and_subtract(a, b, k):
    """Whether `b` is scaled too depends on the item."""
    a *= k
    return a - b


def mask(a, b, k):
    a[b > k] = k


def through_a_reshape(a, b, k):
    """Whether this reaches `a` depends on its memory order."""
    a.reshape(-1)[::2] = k


# Each keeps the shape, whose sides are all equal, and the dtype.
EXACT = [
    shift, add_a_column, subtract, scale, mask, lambda a, b, k: a + b, lambda a, b, k: a * k - b,
    lambda a, b, k: abs(a), lambda a, b, k: np.where(a > b, a, b + k), lambda a, b, k: a.T,
    lambda a, b, k: a[::-1], lambda a, b, k: a - b[0], lambda a, b, k: a + b[..., :1],
    lambda a, b, k: a + (b > k).sum(-1, keepdims=True).astype(a.dtype), lambda a, b, k: a * b,
    scale_and_subtract,
]  # fmt: skip
OTHERS = [
    through_a_reshape, lambda a, b, k: np.tanh(a).astype(a.dtype) + b,
    lambda a, b, k: a - b.mean().astype(a.dtype), lambda a, b, k: np.maximum(a, b.min(0)),
    lambda a, b, k: to.mul_no_nan(a, b), lambda a, b, k: a.copy(),
]  # fmt: skip
# A body with one of these cannot serve another item.
READING = [
    lambda a, b, k: a + len(b), lambda a, b, k: a if (b > 0).all() else b,
    lambda a, b, k: np.sort(a, axis=0) + 0,
]  # fmt: skip
PACKINGS = [
    (lambda a, b, c: (a, b, c), lambda a, b, c: (a, b, c)),
    (lambda a, b, c: ([a, b], c), lambda ab, c: (*ab, c)),
    (lambda a, b, c: ({"a": a, "bc": (b, [c])},), lambda d: (d["a"], d["bc"][0], *d["bc"][1])),
    (lambda a, b, c: (a, Pair(b, c)), lambda a, pair: (a, pair.first, pair.second)),
]  # fmt: skip


def make_body(seed, steps, unpack):
    def body(k, fails, *packed, offset=None, gain=1):
        draw, values = Draw(seed), list(unpack(*packed))
        if offset is not None:
            values.append(values[0] * gain + offset)
        length = draw.randint(2, 8)
        failing_step = draw.randrange(length)
        for position in range(length):
            if position == failing_step and fails:
                raise HalfWay
            result = draw.choice(steps)(draw.choice(values), draw.choice(values), k)
            if result is not None:
                values.append(result)
        a, b = draw.choice(values), draw.choice(values)
        step = a[1:] - b[:-1] if draw.random() < 0.3 else a - b
        return values[-1] + 0, {"step": step, "count": (a > b).sum()}

    return body


def make_items(seed):
    """Each item's three arrays, and for each the array that owns its memory."""
    draw, owners, items = Draw(seed), [], []
    rank = draw.choice([2, 2, 3])
    sides = draw.choices([2, 3, 5, 5, 70 if rank == 2 else 17], k=2)
    dtypes = draw.choices(["int32", "int64", "float32", "float64"], k=draw.choice([1, 1, 2]))
    orders = draw.choice([["C"], ["F"], ["C", "F", "any"]])
    sharing = draw.choice([0, 0.15, 0.5])
    for _ in range(ITEMS):
        shape, dtype = (draw.choice(sides),) * rank, draw.choice(dtypes)
        items.append([])
        owners.append([])
        for _ in range(3):
            rows = owners[-1:] if draw.random() < 0.5 else owners
            known = [x for row in rows for x in row if (x[1:].shape, x.dtype) == (shape, dtype)]
            if known and draw.random() < sharing:
                owner = draw.choice(known)
            else:
                owner = draw.array(dtype, (shape[0] + 1, *shape[1:]), draw.choice(orders))
            views = [owner[1:]] * 6 + [owner[:-1], owner[1:].T, owner[:0:-1], *items[-1][-1:]]
            view = draw.choice(views) if sharing else views[0]
            owners[-1].append(owner if np.may_share_memory(view, owner) else owners[-1][-1])
            items[-1].append(view)
    return items, owners


def run(seed, steps, loop, convert):
    """The results up to the first failure, and the memory that no later item could change."""
    draw = Draw(-seed)
    pack, unpack = draw.choice(PACKINGS[:1] * 2 + PACKINGS)
    steps = draw.sample(steps, draw.choice([2, 4, len(steps)])) + READING * (seed % 7 == 0)
    if seed % 4 == 0:  # no views, so that the first item's recording is likeliest to serve all
        steps = [subtract, scale, scale_and_subtract]
    body = make_body(seed, steps, unpack)
    failing = draw.sample(range(ITEMS), 2) if draw.random() < 0.25 else []
    scalars = draw.choices(draw.choice([[2], [2, 3, -1]]), k=ITEMS)
    kwargs = draw.choice([{}, {}, {"gain": 3, "offset": convert(np.int8([4]))}])
    items, owners = make_items(seed)
    rows = [(scalars[i], i in failing, *pack(*map(convert, items[i]))) for i in range(ITEMS)]
    results, done = [], min(failing, default=ITEMS)
    try:
        results.extend(loop(body, rows, kwargs))
    except HalfWay as error:
        assert loop is plain_loop or error.__notes__ == [f"in batch item {done}"]
    assert len(results) == done
    later = {id(owner) for row in owners[done + 1 :] for owner in row}
    settled = [owner for row in owners for owner in row if id(owner) not in later]
    return [part for first, rest in results for part in (first, *rest.values())] + settled


def plain_loop(body, rows, kwargs):
    return (body(*row, **kwargs) for row in rows)


def batch(body, rows, kwargs):
    options = {"kwargs": kwargs} if kwargs else {}
    function = to.batch.imap if any(row[1] for row in rows) else to.batch.map
    return function(body, *zip(*rows, strict=True), **options)


def check(seed, steps, convert, order):
    with noting(f"with seed {seed}"):
        with np.errstate(all="ignore"):
            wanted = run(seed, steps, plain_loop, convert)
        with to.threads(1 + seed % 3):
            actual = run(seed, steps, batch, np.asarray)
        for ours, theirs in zip(actual, wanted, strict=True):
            assert isinstance(ours, np.ndarray | np.generic)
            assert_same(ours, theirs, order=order)


@pytest.mark.parametrize("chunk", range(5))
def test_a_batch_equals_a_loop_on_tensors(chunk):
    for seed in range(chunk * 30, (chunk + 1) * 30):
        check(seed, EXACT + OTHERS, to.Tensor, order=True)


@pytest.mark.parametrize("chunk", range(5, 10))
def test_a_batch_of_exact_ops_equals_a_loop_in_numpy(chunk):
    for seed in range(chunk * 30, (chunk + 1) * 30):
        check(seed, EXACT, np.asarray, order=False)
