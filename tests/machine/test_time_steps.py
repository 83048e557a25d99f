"""A loop over grids of middle size moves to the machine, where its array maths is planned once."""

import _thread
import signal
import textwrap
import threading

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import assert_alike, check, counting, taking
from programs import Draw, function_of, noting

import tensorops as to

PLANNED = [
    "u[1:-1, 1:-1] += 0.125 * (u[2:, 1:-1] + u[:-2, 1:-1] - 2 * u[1:-1, 1:-1])",
    "u[1:] = u[:-1] * 0.5 + v[1:] / 8; u[:, -1] = u[:, -2]; u[0] = 1",
    "u += 0.25 * (np.roll(u, 1, 0) - np.roll(v, -1, 1)); v[1:] -= u[:-1] / u.shape[0]",
    "top = np.abs(u).sum(); u[1:] = u[:-1] / top + np.float64(0.5)",
    "u[1:] += u[:-1] / 8 + _",
    "t += 0.5; u[1:] = u[:-1] * 0.5 + t",
    "u, v = v, u; u[1:] = v[:-1] + 1",
    "u[1:] = u[:-1] * 0.5 + u[-1, -1]",
    "new = np.maximum(u / 2 + v / 3, 1)\nif np.abs(new - u).max() < 1e-30: break\nu = new",
    "v = np.where(u > 2, u - 1, np.clip(v + u, 0, 3.5)); u = u / 2 + v",
    "u[1:] = u[:-1] + 1; log.append(1)",
    "u[1:] = u[:-1] + bump()",
    "blend(u, v)",
    "for k in range(3): u[k + 1 :] += u[k + 1 :] * k / 64",
]
OTHERS = [
    "old = u.copy(); u[1:] = old[:-1] * 0.5 + v[1:]; u[:, -1] = u[:, -2]; u[0] = 1",
    "u[u > 3] = 0; u[1:] += v[:-1]",
    "v[1:] = np.where((u > 5).any(), u[1:], v[:-1]); u += 0.25",
    "for k in range(3): u[k + 1 :] += u[k] * k / 64",
    "for k in range(9): u[1:] += u[:-1] / 64",
    "new = np.zeros_like(u); new[1:] += u[:-1]; u[...] = new + 1",
    "u[1:] = u[:-1] * 0.5 + float(u.max())",
    "u[1:] = u[:-1] * 0.5 + u[-1, -1, ...]",
    "cell[...] = u.max(); u[1:] = u[:-1] * 0.5 + cell",
    "cell += 1; u[1:] = u[:-1] * 0.5 + cell",
    "new = np.zeros(u.shape); new[1:] += u[:-1]; u[...] = new + 1",
    "new = np.array([1.0, 2.0]); new += u[0, :2]; u[0, :2] = new",
    "u[1:] = u.T.reshape(u.shape)[:-1] + 1",
    "u[1:] = u[:-1] + len(log); log += [0]",
    "u[1:] = u[:-1] + next(counter)",
    "u[1:] = u[:-1] + 1\nif u[-1, 0] > 12: break",
    "u[1:] = u[:-1] + 1\nif (u > 12).any(): v += 1",
    "u[1:] = u[:-1] + 1; v[0] = v[1][order] + 1; v[1] = v[0] + 1",
    "u[1:] = u[:-1] + 1; v[...] = v[0][order[None, :]] + 1",
    "u[1:] = u[:-1] + 1; v[u > 9] = u[u > 9][::-1]",
    "order += 1; v[order[1, ...] % 5 :] = u[:1]; u[1:] = u[:-1] + 1",
    "order += 1; v[start:] = order; u[1:] = (u + 1)[:start].max() / 2",
    "u[1:] = u[:-1] + 1; Tick(); v[1:] = v[:-1]",
    "u[1:] = np.cumsum(u, 0)[:-1] / 64",
    "u[1:] = u[:-1] + 1; v[...] = u.astype(int) // (30 - u.astype(int))",
    "u[1:] = u[:-1] + 1; v[0] = np.asarray(series * 2); series.iloc[0] = u[-1, 0]",
    "u[1:] = u[:-1] + 1; u[0, 0] += 1",
    "u[1:] = u[:-1] + 1; v[:, :3] = v[:, :3] @ u[-3:, :3] / 64",
    "for k in range(400): u[0, 0] += k",
    "for row in u[:3]: row += 1",
    "u[1:] = u[:-1] + 1; v += sum(x for x in u[-1])",
    "try: u[1:] += u[:-1] / 8; u += v[:2]\nexcept ValueError: log.append(0)",
]
FRAME = """
def f(u, v, rounds):
    t, log, cell, counter, calls = 0.0, [], np.zeros(()), iter(range(9999)), [0]
    order, series = np.roll(np.arange(u.shape[1]), 1), pd.Series(u[0].copy())
    start = order[1, ...]
    class Tick:
        def __init__(self): pass
        def __del__(self): calls[0] += 1
    def bump():
        calls[0] += 1
        return calls[0]
    for _ in range(rounds):
{}
    return u, v, t, log, cell, calls
"""


def blend(u, v):
    v[1:] = (u[:-1] + v[:-1]) / 2


def looping(*bodies):
    body = textwrap.indent("\n".join(bodies), " " * 8)
    return function_of(FRAME.format(body), pd=pd, blend=blend)


def grids(side):
    return list(np.random.default_rng(side).integers(1, 5, (2, side, side)).astype(float))


@pytest.mark.parametrize("side", [50, 100])
@pytest.mark.parametrize("body", PLANNED)
def test_only_the_first_rounds_are_recorded(body, side):
    def ops_in(rounds):
        with counting() as counts:
            to.fuse(function)(*grids(side), rounds)
        return counts.ops

    function = looping(body)
    with taking("formula", 30):
        check(function, *grids(side), 40, fuses=False)
    assert ops_in(30) == ops_in(60)


@pytest.mark.parametrize("side", [6, 100])
@pytest.mark.parametrize("body", OTHERS)
def test_rounds_with_other_work(body, side):
    check(looping(body), *grids(side), 40, fuses=False)


@pytest.mark.parametrize(
    "body",
    [
        "try: u += u * u / 99 - v\nexcept ValueError: pass",
        "u[u > 3] = u[u > 3] / 2",
        "u += np.sin(u)",
    ],
)
def test_a_loop_stays_fused_if_the_machine_would_be_slower_or_have_other_bits(body):
    with counting() as counts:
        to.fuse(looping(body))(*grids(200), 60)
    assert counts.ops > 100


def test_a_short_loop_that_is_called_again_and_again():
    u, v = grids(100)

    def step(u, v):
        for _ in range(2):
            v[1:] += (u[:-1] - v[1:]) / 8

    fused, wanted = to.fuse(step), v.copy()
    with taking("formula", 50):
        for _ in range(100):
            fused(u, v)
            step(u, wanted)
    assert_alike(v, wanted)
    with counting() as counts:
        fused(*grids(400))
    assert counts.ops


@pytest.mark.once
def test_random_bodies():
    for seed in range(150):
        draw = Draw(seed)
        bodies = draw.sample(PLANNED, draw.randint(1, 3)) + draw.sample(OTHERS, draw.random() < 0.4)
        draw.shuffle(bodies)
        with noting(*bodies), to.threads(1 + seed % 3):
            check(
                looping(*bodies), *grids(draw.choice([6, 50, 95])), draw.randint(8, 16), fuses=False
            )


def test_a_loop_that_is_entered_again_with_other_arrays_and_scalars():
    def f(u, v):
        for k in range(6):
            u, v = v[k:], u[k:]
            for _ in range(12):
                u[1:] = u[:-1] * 0.5 + k
        return u, v

    with taking("formula", 50):
        check(f, *grids(100), fuses=False)


@pytest.mark.once
def test_a_flag_that_another_thread_sets_is_seen():
    @to.fuse
    def spin(u, settings):
        for _ in range(10**15):
            if settings["stop"]:
                break
            u[1:] = u[:-1] + 1

    u, settings = np.zeros(4), {"stop": False}
    threading.Timer(0.2, settings.update, kwargs={"stop": True}).start()
    spin(u, settings)
    assert_alike(u, np.arange(4.0))


@pytest.mark.once
def test_a_handler_finds_the_counter_right():
    @to.fuse
    def spin(u):
        try:
            for step in range(10**15):  # noqa: B007
                u[1:] += u[:-1]
        except KeyboardInterrupt:
            return step

    u = np.eye(1, 20_000)[0]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    try:
        threading.Timer(0.2, _thread.interrupt_main).start()
        with np.errstate(all="ignore"):
            assert abs(spin(u) - u[1]) <= 2
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_slices_bound_that_a_pending_write_covers():
    def f(counts, v):
        bound = counts[0, ...]
        counts += 3
        v[bound:] = 1
        counts += 3
        return (v * 2)[:bound]

    check(f, np.zeros(50_000, int), np.zeros(50_000))
