"""A random batch does what a plain loop does on ndarrays, whatever else its body does."""

import collections

import numpy as np
import pytest
from oracle import assert_same
from programs import Draw, HalfWay, function_of, noting

import tensorops as to

pytestmark = pytest.mark.usefixtures("always_threaded")
Pair = collections.namedtuple("Pair", "first second")
ITEMS = 10

# Each keeps the shape, whose sides are all equal, and the dtype. Sums of floats are tensorops's.
WITHOUT_VIEWS = ["{a} -= {b}", "{a} *= k", "{a} *= k; {new} = {a} - {b}"]
ARRAY_MATHS = [
    *WITHOUT_VIEWS, "{a}[1:] = {b}[:-1] + k", "{a}[..., 0] += {b}[..., -1]", "{a}[{b} > k] = k",
    "{new} = {a} + {b}", "{new} = {a} * k - {b}", "{new} = abs({a})", "{new} = {a} * {b}",
    "{new} = np.where({a} > {b}, {a}, {b} + k)", "{new} = {a}.T", "{new} = {a}[::-1]",
    "{new} = {a} - {b}[0]", "{new} = {a} + {b}[..., :1]", "{new} = {a}.copy()",
    "{new} = {a} + ({b} > k).sum(-1, keepdims=True).astype({a}.dtype)",
    "{a}.reshape(-1)[::2] = k", "{new} = to.astype(to.tanh({a}), {a}.dtype) + {b}",
    "{new} = {a} - to.astype(to.mean({b}), {a}.dtype)", "{new} = to.mul_no_nan({a}, {b})",
    "{new} = to.maximum({a}, to.min({b}, 0))",
]  # fmt: skip
# A body with one of these cannot serve another item.
READING = [
    "{new} = {a} + len({b})", "{new} = {a} if ({b} > 0).all() else {b}",
    "{new} = np.sort({a}, axis=0) + 0",
]  # fmt: skip
EFFECTS = [
    "{new} = {a} * int(rng.integers(1, 4))",
    "{new} = {a} + rng.integers(9, size={a}.shape[-1:], dtype='i1')",
    "log.append({a} + 1)", "log.append(({a} > {b}).sum())", "{new} = {a} + len(log)",
    "state['calls'] += 1; {new} = {a} - state['calls']", "tally += ({a} > 0).sum()",
    "{new} = {a} + int(tally[0] % 5)", "count += 1; {a} += count",
]  # fmt: skip
PACKINGS = [
    (lambda a, b, c: (a, b, c), "packed"),
    (lambda a, b, c: ([a, b], c), "*packed[0], packed[1]"),
    (lambda a, b, c: ({"a": a, "bc": (b, [c])},),
     "packed[0]['a'], packed[0]['bc'][0], *packed[0]['bc'][1]"),
    (lambda a, b, c: (a, Pair(b, c)), "packed[0], packed[1].first, packed[1].second"),
]  # fmt: skip


def source_of(draw, steps, unpacking):
    values, lines = ["a", "b", "c"], []
    for position in range(draw.randint(2, 8)):
        step, new = draw.choice(steps), f"v{position}"
        lines.append(step.format(a=draw.choice(values), b=draw.choice(values), new=new))
        values += [new] * ("{new}" in step)
    lines.insert(draw.randrange(len(lines)), "if fails: raise HalfWay")
    a, b = draw.choice(values), draw.choice(values)
    step = f"{a}[1:] - {b}[:-1]" if draw.random() < 0.3 else f"{a} - {b}"
    return "\n ".join([
        "def f(k, fails, *packed, offset=None, gain=1):",
        "global count, tally",
        f"a, b, c = {unpacking}",
        "if offset is not None: c = c * gain + offset",
        *lines,
        f"return {values[-1]} + 0, {{'step': {step}, 'count': ({a} > {b}).sum()}}\n",
    ])  # fmt: skip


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


def run(seed, extra_steps, loop):
    """The results up to the first failure, and the memory that no later item could change."""
    draw = Draw(-seed)
    pack, unpacking = draw.choice(PACKINGS[:1] * 2 + PACKINGS)
    # Without views, the first item's recording is likeliest to serve all.
    steps = draw.sample(ARRAY_MATHS, draw.choice([2, 4, 22])) if seed % 4 else WITHOUT_VIEWS
    source = source_of(draw, steps + extra_steps + READING * (seed % 7 == 0), unpacking)
    log, state, tally, rng = [], {"calls": 0}, np.zeros(3000, int), np.random.default_rng(seed)
    body = function_of(source, log=log, state=state, tally=tally, rng=rng, count=0)
    failing = draw.sample(range(ITEMS), 2) if draw.random() < 0.25 else []
    scalars = draw.choices(draw.choice([[2], [2, 3, -1]]), k=ITEMS)
    kwargs = draw.choice([{}, {}, {"gain": 3, "offset": np.int8([4])}])
    items, owners = make_items(seed)
    rows = [(scalars[i], i in failing, *pack(*items[i])) for i in range(ITEMS)]
    results, done = [], min(failing, default=ITEMS)
    with noting(source), np.errstate(all="ignore"):
        try:
            results.extend(loop(body, rows, kwargs))
        except HalfWay as error:
            assert loop is plain_loop or error.__notes__ == [f"in batch item {done}"]
    assert len(results) == done
    later = {id(owner) for row in owners[done + 1 :] for owner in row}
    settled = [owner for row in owners for owner in row if id(owner) not in later]
    effects = [] if failing else [*log, tally, state["calls"], rng.random()]
    parts = [part for first, rest in results for part in (first, *rest.values())]
    return parts + settled + effects, source


def plain_loop(body, rows, kwargs):
    return (body(*row, **kwargs) for row in rows)


def batch(body, rows, kwargs):
    options = {"kwargs": kwargs} if kwargs else {}
    function = to.batch.imap if any(row[1] for row in rows) else to.batch.map
    return function(body, *zip(*rows, strict=True), **options)


@pytest.mark.parametrize("extra_steps", [[], EFFECTS], ids=["array maths", "side effects"])
@pytest.mark.parametrize("chunk", range(3))
def test_a_batch_equals_the_plain_loop(chunk, extra_steps):
    for seed in range(chunk * 50, (chunk + 1) * 50):
        wanted, source = run(seed, extra_steps, plain_loop)
        with noting(f"with seed {seed}:\n{source}"), to.threads(1 + seed % 3):
            for ours, theirs in zip(run(seed, extra_steps, batch)[0], wanted, strict=True):
                assert type(ours) is type(theirs)
                assert_same(ours, theirs)
