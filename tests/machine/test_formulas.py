"""The machine puts off array maths of middle size, and nothing can tell."""

import itertools
import signal
import weakref

import numpy as np
import pytest
from fusion_oracle import assert_alike, taking
from loop_oracle import forcing, same
from oracle import peak_growth
from programs import Draw, chunks, function_of, noting

import tensorops as to
from tensorops._core import counts
from tensorops._table import ELEMENTWISE

SHAPE = 36, 40
UFUNCS = [getattr(np, row.ufunc) for row in ELEMENTWISE if row.ufunc]


def alike(function, *args, **options):
    """As `same`, but for the signs of NaNs. Return how many formulas ran."""
    before = counts()["formula"]
    with np.errstate(all="ignore"):
        try:
            wanted = function(*args)
        except TypeError:
            return 0
        with forcing():
            assert_alike(to.fuse(function, **options)(*args), wanted)
    return counts()["formula"] - before


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_each_ufunc_with_changing_numbers(ufunc, rng):
    def f(x, y, numbers):
        results = []
        for number in numbers:
            if ufunc.nin == 1:
                results.append(ufunc(x))
            elif x.dtype == y.dtype == bool:
                results.append(ufunc(x, y))
            else:
                results.append((ufunc(x, y), ufunc(number, y), ufunc(x, number)))
        return results

    x, y = rng.normal(0, 3, (2, *SHAPE))
    x[0, :6] = y[0, 3:9] = 0, -0.0, np.inf, -np.inf, np.nan, 1
    kinds = [("f8", "f8"), ("f4", "f4"), ("f4", "f8"), ("?", "?"), ("?", "f4"), ("i2", "f8")]
    ran = 0
    for (first, second), step in itertools.product(kinds, (1, -1)):
        with np.errstate(all="ignore"), noting(first, second, step):
            operands = x.astype(first)[::step], y.astype(second)
            ran += alike(f, *operands, [2, 0.5, 3.0, -0.0, np.float32(7), True], exact=True)
    assert ran or ufunc.__name__ in "fmin fmax left_shift right_shift nextafter conjugate"


@pytest.mark.parametrize("copy", ["+x[::-1]", "x[::-1] ** 1", "np.roll(x[::-1], 0)"])
@pytest.mark.parametrize("call", ["np.cos({})", "np.clip({}, 0.1, 0.9)", "np.arctan2(x, {})"])
def test_numpys_loop_on_a_copy_of_a_reversed_array(call, copy, rng):
    source = f"def f(x):\n for _ in range(3): x = {call.format(copy)}\n return x"
    assert alike(function_of(source), rng.random(2500), exact=True)


def test_own_bits_are_those_of_any_other_fused_code(rng):
    def f(x, rounds):
        for _ in range(rounds):
            y = np.exp(x) + x**1.7 + np.maximum(x * 0, -0.0), (x * -0.0).max()
        return y

    x = rng.random(SHAPE)
    with forcing(), taking("formula"):
        cold = to.fuse(f)(x, 2)
    assert_alike(cold, to.fuse(f)(x, 1))


def value(draw, depth):
    def part():
        return value(draw, depth - 1)

    if not depth:
        return draw.choice([
            "a", "b", "c", "a", "b", "c", "big[1:, 1:]", "big[:-1, :-1]", "big[1:, :-1]", "b[::-1]",
            "box.u", "pair[0]",
        ])  # fmt: skip
    number = draw.choice(["0.5", "2", "t", "i", "a[3, 4]", "c.max()", "a[2]", "b[:, :1]"])
    return draw.choice([
        lambda: f"({part()} {draw.choice('+-*')} {part()})",
        lambda: f"({part()} {draw.choice('+-*')} {value(draw, 0)})",
        lambda: f"({part()} {draw.choice('+-*')} {number})",
        lambda: f"({number} - {part()} / 7)",
        lambda: f"{draw.choice(['-', 'np.abs', 'np.tanh', 'np.copy', 'half', 'spoil'])}({part()})",
        lambda: f"np.roll({part()}, {draw.choice(['1', '-2', 'i'])}, axis={draw.choice('01')})",
        lambda: f"np.where({part()} > {number}, {part()}, {draw.choice([number, part()])})",
        lambda: f"np.clip({part()}, -1, t)",
        lambda: f"np.tanh({part()})[::-1] ** 2",
    ])()  # fmt: skip


def statement(draw):
    name, equals = draw.choice("abc"), draw.choice(["=", "=", "+=", "-="])
    place = draw.choice(["big[1:, 1:]", "big[:-1, :-1]", f"{name}[...]", f"{name}[::-1]", "box.u"])
    formula = value(draw, draw.randint(0, 3))
    return draw.choice([
        f"{name} {equals} {formula}", f"{name} {equals} {formula}", f"{place} {equals} {formula}",
        f"{place} {equals} {formula}", f"{name}[1:] {equals} ({formula})[:-1]", "a, b = b, a",
        f"{name}[0] = t", f"t = t / 2 + ({formula})[1, 1] % 1", f"log.append({formula})",
        f"pair = {formula}, c", f"{name} = np.tanh({name})", "i = 1 // (2 - i)",
    ])  # fmt: skip


HEAD = """
class Box: pass
def half(x):
    unused = x + 1
    return x / 2
def spoil(x):
    x *= 0.5
    return x
def f(a, b, big):
 box, log, t, c, pair = Box(), [], 0.25, a, (b, b)
 box.u = a + 1
 try:
  for i in range(4):
"""


@chunks(3, 12)
def test_random_formulas(chunk):
    ran = 0
    for seed in range(chunk * 60, chunk * 60 + 60):
        draw, rng = Draw(seed), np.random.default_rng(seed)
        body = "".join(f"   {statement(draw)}\n" for _ in range(draw.randint(2, 9)))
        end = " except ZeroDivisionError: pass\n return a, b, c, t, log, pair, box.u\n"
        dtypes = draw.choices(["f8", "f8", "f8", "f4"], k=3)
        shapes = SHAPE, SHAPE, (SHAPE[0] + 1, SHAPE[1] + 1)
        arrays = [rng.random(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        before = counts()["formula"]
        with (
            noting("seed", seed, dtypes, body),
            np.errstate(all="ignore"),
            to.threads(1 + seed % 3),
        ):
            same(function_of(HEAD + body + end), *arrays)
        ran += counts()["formula"] > before
    assert ran > 50


def test_a_finaliser_finds_the_earlier_statements_done():
    def f(x):
        seen = []
        for _ in range(3):
            watched = np.zeros(1)
            weakref.finalize(watched, lambda x: seen.append(x[0]) or x.fill(5), x)
            x += 1
            y = x * 2
            watched = None
        return seen, y

    with taking("formula"):
        same(f, np.zeros(3000))


@pytest.mark.parametrize("state", [{"divide": "raise"}, {"all": "call", "call": print}])
def test_numpy_runs_them_if_errors_are_to_be_raised(state):
    def f(x):
        for _ in range(3):
            y = 1 / np.roll(x, 1)
        return y

    with np.errstate(**state):
        same(f, np.zeros(3000), raises=None)


@pytest.mark.once
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interrupt_loses_no_statement():
    @to.fuse
    def spin(u, v):
        done = 0
        try:
            while True:
                u += 1
                v[: 1100 + done % 900] += 1  # so that there is always more to plan
                done += 1
        except KeyboardInterrupt:
            return done

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        for _ in range(20):
            u, v = np.zeros(3000), np.zeros(3000)
            done = spin(u, v)
            assert done <= v[0] == v[1099] <= u[0] == u[-1] <= done + 1
            signal.setitimer(signal.ITIMER_REAL, 0.02)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_long_formula_holds_few_temporaries():
    f = function_of(
        "def f(x):\n for _ in range(9):\n" + "  x = x * 0.5 + 1\n" * 300 + " return x\n"
    )
    x = np.ones(100_000)
    with forcing(), taking("formula"):
        to.fuse(f)(x)
        assert peak_growth(lambda: to.fuse(f)(x)) < 8 * x.nbytes
