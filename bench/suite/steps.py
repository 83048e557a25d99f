"""Cases in which the cost of each step shows: small arrays, Python loops and batches."""

import functools
from typing import Any

import numpy as np

import tensorops as to

from .case import Case, fused
from .data import RNG, several, uniform


def ten_ops(x: Any, y: Any) -> Any:
    """The function whose cost of fusing is measured."""
    return np.sqrt(np.abs((x * y + 1) * (x - y) / 3 + x)) * 2 - y


def _ten_ops_on(size: int) -> Case:
    return fused(f"10 ops on {size:,}", ten_ops, functools.partial(several, 2, size))


FUSIONS_COST = _ten_ops_on(16)


def _elements(a: Any) -> Any:
    for i in range(1, len(a)):
        a[i, 3] = 0.5 * a[i, 2] + 0.25 * a[i - 1, 3]
    return a


def _rows(a: Any) -> Any:
    for i in range(1, len(a)):
        a[i, 1:] = a[i, 1:] * 0.5 + a[i, 0] * a[0, 1:]
    return a


def _products(a: Any) -> Any:
    total = 0.0
    for i in range(1, len(a)):
        total += a[i, :i] @ a[:i, i]
    return total


def _views(a: Any) -> Any:
    for i in range(len(a)):
        view = a[i].reshape(8, 8).T[1:, ::2]
    return view


def _fib(n: int) -> int:
    return n if n < 2 else _fib(n - 1) + _fib(n - 2)


def _matrix(columns: int) -> tuple[Any, ...]:
    return several(1, (500, columns), "float64")


SMALL_STEPS = [
    fused("elements", _elements, lambda: _matrix(64), in_place=True),
    fused("rows of 64", _rows, lambda: _matrix(64), in_place=True),
    fused("dot products", _products, lambda: _matrix(500)),
    fused("views", _views, lambda: _matrix(64)),
    fused("fib(20)", _fib, lambda: (20,)),
    *(_ten_ops_on(size) for size in (16, 1000, 10_000)),
]


def _formula(x: Any, y: Any) -> Any:
    return np.sqrt(x * x + y * y)


def _stencil(u: Any) -> Any:
    return u[1:-1] + 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])


def _reduction(x: Any, y: Any) -> Any:
    return ((x - y) ** 2).sum()


# The steps are finer where recording and threads begin to pay.
_SIZES = sorted([10**power for power in range(8)] + [3000, 30_000, 300_000])
SIZES = [
    *(fused(f"formula {n:,}", _formula, functools.partial(several, 2, n)) for n in _SIZES),
    *(
        fused(f"stencil {n:,}", _stencil, functools.partial(several, 1, n + 2, "float64"))
        for n in _SIZES
    ),
    *(fused(f"reduction {n:,}", _reduction, functools.partial(several, 2, n)) for n in _SIZES),
]


def _bump(x: Any) -> Any:
    return np.clip(np.exp(-x * x) * 3 - 1, 0, 1)


def _grey(x: Any, weights: Any) -> Any:
    return x[..., 0] * weights[0] + x[..., 1] * weights[1] + x[..., 2] * weights[2]


def _images() -> tuple[Any, Any]:
    images = [uniform((*sides, 3), "uint8", 0, 256) for sides in RNG.integers(24, 65, (1000, 2))]
    return images, np.array([0.299, 0.587, 0.114], np.float32)


BATCH = Case(
    "2,000 arrays",
    lambda: ([uniform(size, low=-2, high=2) for size in RNG.integers(200, 5001, 2000)],),
    lambda items: to.batch.map(_bump, items),
    lambda items: [_bump(x) for x in items],
)
BATCH_WITH_VIEWS = Case(
    "1,000 images",
    _images,
    lambda images, weights: to.batch.map(_grey, images, kwargs={"weights": weights}),
    lambda images, weights: [_grey(x, weights) for x in images],
)


def _horner(x: Any, c: Any) -> Any:
    a = np.zeros_like(x)
    for k in c:
        a = a * x + k
    return a


def polynomial(count: int) -> Case:
    """A loop over that many coefficients, at 1,000 points."""

    def data() -> tuple[Any, Any]:
        return uniform(1000, "float64", -0.9, 0.9), uniform(count, "float64")

    return fused(f"{count:,} coefficients", _horner, data)


def _remember(x: Any, history: list[Any]) -> None:
    history.append(x * 2)


def _fill_history(remember: Any, x: Any) -> list[Any]:
    history: list[Any] = []
    for _ in range(1000):
        remember(x, history)
    return history


HISTORY = Case(
    "1,000 appends",
    lambda: several(1, 1000),
    functools.partial(_fill_history, to.fuse(_remember)),
    functools.partial(_fill_history, _remember),
)
