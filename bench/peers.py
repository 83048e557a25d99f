"""Each peer's call for a case, with its data already in the peer's own form."""

import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.suite.case import Case

Call = Callable[[], Any]
MODULES = {
    "NumPy": "numpy",
    "PyTorch": "torch",
    "numexpr": "numexpr",
    "JAX": "jax",
    "Numba": "numba",
}


@functools.cache
def versions() -> dict[str, str]:
    """The version of each peer, or "skipped" if it is not installed."""
    found = {}
    for name, module in MODULES.items():
        try:
            found[name] = importlib.metadata.version(module)
        except importlib.metadata.PackageNotFoundError:
            found[name] = "skipped"
    return found


def _numpy(case: Case, data: tuple[Any, ...]) -> Call:
    return functools.partial(case.numpy, *data)


def _torch(case: Case, data: tuple[Any, ...]) -> Call | None:
    import torch

    def tensor(x: Any) -> Any:
        if x.dtype.name == "bfloat16":
            return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(x)

    if not case.formula or any(not x.dtype.isnative or min(x.strides) < 0 for x in data):
        return None  # PyTorch has no such tensors
    return functools.partial(case.formula, torch, *map(tensor, data))


def _jax(case: Case, data: tuple[Any, ...]) -> Call | None:
    import jax

    if not case.formula:
        return None
    jax.config.update("jax_enable_x64", True)
    arrays = [jax.numpy.asarray(x) for x in data]
    compiled = jax.jit(functools.partial(case.formula, jax.numpy))
    return lambda: jax.block_until_ready(compiled(*arrays))


def _numexpr(case: Case, data: tuple[Any, ...]) -> Call | None:
    import numexpr

    if not case.numexpr:
        return None
    steps = [case.numexpr] if isinstance(case.numexpr, str) else case.numexpr

    def call() -> Any:
        values = list(data)
        for step in steps:
            names = dict(zip("abcdefg", values, strict=False), one=np.float32(1))
            values.append(numexpr.evaluate(step, names))
        # Its own sum is serial and drifts, so its users leave that to NumPy.
        return values[-1].sum() if case.name == "masked loss" else values[-1]

    return call


def _numba(case: Case, data: tuple[Any, ...]) -> Call:
    from bench.loops import LOOPS

    return lambda: LOOPS[case.name](*data)


PEERS: dict[str, Callable[[Case, tuple[Any, ...]], Call | None]] = {
    "NumPy": _numpy,
    "PyTorch": _torch,
    "numexpr": _numexpr,
    "JAX": _jax,
    "Numba": _numba,
}
