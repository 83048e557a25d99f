"""Measurements in this process. Each checks its results, then gives the times of one case."""

import concurrent.futures
import contextlib
import copy
import ctypes
import functools
import importlib
import subprocess
import tempfile
from pathlib import Path
from timeit import Timer
from typing import Any

import numpy as np

import tensorops as to
from bench import peers
from bench.checking import check_ours, check_peer, is_exact
from bench.suite import ops, programs, steps
from bench.suite.case import Case
from bench.suite.data import several, uniform
from bench.timing import US, Times, race

DEFAULT_CACHE_LIMIT = 512 * 2**20


def run_case(case: Case, others: tuple[str, ...] = ()) -> Times:
    """Race tensorops, NumPy, and those other peers that are installed and can do the case."""
    data = case.data()

    def arguments() -> tuple[Any, ...]:
        return copy.deepcopy(data) if case.in_place else data

    calls: dict[str, peers.Call] = {US: functools.partial(case.ours, *arguments())}
    for name in ("NumPy", *others):
        if peers.versions()[name] != "skipped" and (call := peers.PEERS[name](case, arguments())):
            calls[name] = call
    wanted = calls["NumPy"]()
    is_numpy_code = getattr(case.ours, "__wrapped__", None) is case.numpy
    check_ours(calls[US](), wanted, in_every_bit=is_numpy_code and is_exact())
    for name in others:
        if name in calls:
            check_peer(name, calls[name](), wanted)
    del wanted
    return race({name: Timer(call) for name, call in calls.items()})


def small_call(statements: tuple[str, str]) -> Times:
    """Timed as statements, since a lambda would cost as much as the call."""

    def result(statement: str) -> Any:
        names: dict[str, Any] = {}
        target, in_place, _ = statement.partition(" += ")
        # Nonzero values, which the timed statements lack because they would overflow.
        exec(f"{ops.SMALL_SETUP}\nt[:] = out[:] = x", names)
        exec(f"{statement}; result = {target}" if in_place else f"result = {statement}", names)
        return np.asarray(names["result"])

    check_ours(*map(result, statements))
    ours, theirs = (Timer(statement, ops.SMALL_SETUP) for statement in statements)
    return race({US: ours, "NumPy": theirs})


def statements(setup: str, ours: str, theirs: str, peer: str) -> Times:
    """The peer's result is the value of its statement, or else its array `a`."""
    names: dict[str, Any] = {}
    exec(setup, names)
    exec(theirs if " = " in theirs else f"a = {theirs}", copied := names.copy())
    check_ours(np.asarray(eval(ours, names)), np.asarray(copied["a"]))
    return race({US: Timer(ours, globals=names), peer: Timer(theirs, globals=names)})


def in_fresh_memory(case: Case) -> Times:
    """With no buffers kept for reuse."""
    to.set_cache_limit(0)
    try:
        return run_case(case)
    finally:
        to.set_cache_limit(DEFAULT_CACHE_LIMIT)


def the_limit() -> Times:
    """The add's seconds, and those that a streaming copy takes to move as many bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("stream_copy.c"), f"{folder}/stream_copy.so"
        subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
        stream = ctypes.CDLL(library).stream_copy
    stream.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
    x, y, out = several(3, 2**25)
    check_ours(to.add(x, y, out=out), x + y)
    count = to.get_num_threads()
    size = x.nbytes // count // 64 * 64
    starts = [range(a.ctypes.data, a.ctypes.data + count * size, size) for a in (out, x)]
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        copying = Timer(lambda: list(pool.map(stream, *starts, [size] * count)))
        times = race({US: Timer(lambda: to.add(x, y, out=out)), "copy": copying})
    return {US: times[US], "copy": times["copy"] * 3 / 2}


def ten_cheap_ops() -> Times:
    """Against tensorops's own copy, which reads and writes the same bytes."""

    def chain(x: Any) -> Any:
        return ((((x * 0.5 + 1) * x - 2) * x + 3) * x - 4) * x + 5

    x, fused = uniform(2**24), to.fuse(chain)
    check_ours(fused(x), chain(x))
    check_ours(to.astype(x, "float32"), x)
    return race({US: Timer(lambda: fused(x)), "copy": Timer(lambda: to.astype(x, "float32"))})


def beside_bottleneck(name: str) -> Times:
    """A case of the "reach" suite. Bottleneck's moving mean starts with NaN, which is left out."""
    case = next(case for case in programs.REACH if case.name == name)
    function, *options = programs.BOTTLENECK[name]
    (x,), theirs = case.data(), getattr(importlib.import_module("bottleneck"), str(function))
    result = case.ours(x)
    check_ours(result, theirs(x, *options)[..., -result.shape[-1] :])
    return race({US: Timer(lambda: case.ours(x)), "Bottleneck": Timer(lambda: theirs(x, *options))})


def beside_torch_compile(case: Case) -> Times:
    """A library's function. Where torch.compile fails or changes the result, it has no time."""
    torch = importlib.import_module("torch")
    torch.compiler.reset()  # or it would stop compiling after a few cases
    data, compiled = case.data(), torch.compile(case.numpy)
    timers = {US: Timer(lambda: case.ours(*data)), "NumPy": Timer(lambda: case.numpy(*data))}
    wanted = case.numpy(*data)
    check_ours(case.ours(*data), wanted)
    with contextlib.suppress(Exception):
        check_peer("torch.compile", compiled(*data), wanted)
        timers["torch.compile"] = Timer(lambda: compiled(*data))
    return race(timers)


def on_columns() -> Times:
    """A formula of ten ops on a frame's columns."""
    pd = importlib.import_module("pandas")

    def score(table: Any) -> Any:
        margin = (table["price"] - table["cost"]) / table["price"]
        return np.log(table["count"] * table["price"] + 1) * margin + (margin - 0.5) ** 2 * 3

    table = pd.DataFrame({name: uniform(2**21, "float64") for name in ("price", "cost", "count")})
    fused = to.fuse(score)
    pd.testing.assert_series_equal(fused(table), score(table), rtol=1e-9)
    return race({US: Timer(lambda: fused(table)), "plain": Timer(lambda: score(table))})


def by_name() -> Times:
    """An xarray formula that broadcasts by name."""
    xr = importlib.import_module("xarray")  # which is optional, and only partly typed

    def anomaly(field: Any, normal: Any, weight: Any) -> Any:
        excess = (field - normal) * weight
        return xr.where(excess > 0, excess, 0.1 * excess)

    axes = {"y": np.arange(2000), "x": np.arange(2000)}
    data = [
        xr.DataArray(uniform((2000,) * len(dims), "float64"), {d: axes[d] for d in dims}, dims)
        for dims in (("y", "x"), ("x",), ("y",))
    ]
    fused = to.fuse(anomaly)
    result, wanted = fused(*data), anomaly(*data)
    xr.testing.assert_allclose(result, wanted)
    check_ours(result.data, wanted.data)
    return race({US: Timer(lambda: fused(*data)), "plain": Timer(lambda: anomaly(*data))})


@functools.cache
def per_coefficient(count: int) -> Times:
    """The seconds of one round of a loop over that many coefficients."""
    return {name: value / count for name, value in run_case(steps.polynomial(count)).items()}


def growth(short: int, long: int) -> Times:
    """The two are equal if a loop's time is linear in its length."""
    return {US: per_coefficient(long)[US], "short loop": per_coefficient(short)[US]}
