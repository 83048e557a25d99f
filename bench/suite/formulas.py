"""Plain NumPy on large arrays: rows, stencils, and the functions that ``fuse`` covers."""

import functools
from typing import Any

import numpy as np
import scipy.special

from .case import Case, Function, fused
from .data import RNG, several, uniform
from .ops import reduction


def _softmax(x: Any) -> Any:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def _layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gain + bias


def _unit_length(x: Any) -> Any:
    return x / np.sqrt((x * x).sum(-1, keepdims=True))


def _rows(name: str, function: Function, shape: tuple[int, int], vectors: int = 0) -> Case:
    """PyTorch runs its own function of that name."""

    def data() -> tuple[Any, ...]:
        return uniform(shape, low=-4, high=4), *several(vectors, shape[1])

    def builtin(torch: Any, x: Any, *parameters: Any) -> Any:
        if function is _layer_norm:
            return torch.nn.functional.layer_norm(x, shape[1:], *parameters)
        functional = torch.nn.functional
        return (functional.softmax if function is _softmax else functional.normalize)(x, dim=-1)

    return fused(f"{name} ({shape[0]},{shape[1]})", function, data)._replace(formula=builtin)


ROWS = [
    _rows(name, function, shape, vectors)
    for name, function, vectors in (
        ("softmax", _softmax, 0),
        ("layer norm", _layer_norm, 2),
        ("unit length", _unit_length, 0),
    )
    for shape in ((100_000, 10), (4096, 768), (64, 50_257))
]


def _jacobi(u: Any) -> Any:
    for _ in range(5):
        u[1:-1, 1:-1] = 0.2 * (
            u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        )
    return u


def _heat(u: Any) -> Any:
    centre = u[1:-1, 1:-1, 1:-1]
    return centre + 0.1 * (
        (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
        + (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
        + (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2])
    )


def _flux(u: Any, k: Any) -> Any:
    flux = k[1:] * (u[1:] - u[:-1])
    return u[1:-1] + 0.1 * (flux[1:] - flux[:-1])


STENCILS = [
    *(
        fused(f"Jacobi {n}**2", _jacobi, functools.partial(several, 1, (n, n), "float64"), True)
        for n in (128, 512, 2048)
    ),
    *(
        fused(f"heat {n}**3", _heat, functools.partial(several, 1, (n, n, n), "float64"))
        for n in (40, 160)
    ),
    fused("flux (2000,1000)", _flux, lambda: several(2, (2000, 1000), "float64")),
]

MATRIX = (4096, 1000)
_one, _two = (functools.partial(several, count, MATRIX) for count in (1, 2))


def _with_nans() -> tuple[Any]:
    x = uniform(MATRIX)
    x[RNG.random(MATRIX, np.float32) < 0.05] = np.nan
    return (x,)


def _masked_update(x: Any) -> Any:
    a = x * 0.1
    m = a < 0.5
    a[m] = a[m] / 12.92
    return a


def _table_and_pixels() -> tuple[Any, Any]:
    return uniform(256), uniform(MATRIX, "uint8", 0, 256)


COVERAGE = [
    fused("std", lambda x: (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True), _one),
    fused("nanmean", lambda x: x - np.nanmean(x, axis=0), _with_nans),
    fused("argmax", lambda x, y: np.argmax(x * y, axis=1), _two),
    fused("norm", lambda x, y: np.linalg.norm(x - y, axis=1), _two),
    fused("logsumexp", lambda x: x - scipy.special.logsumexp(x, axis=1, keepdims=True), _one),
    fused("diff", lambda x: np.abs(np.diff(x, axis=1)) * 0.5, _one),
    fused("roll", lambda x: np.roll(x, 1, axis=1) + np.roll(x, -1, axis=1) - 2 * x, _one),
    fused("stack", lambda x, y: np.stack([x + y, x - y]), _two),
    fused("select", lambda x, y: np.select([x < 2, x < 5], [x * y, x + y], 0), _two),
    fused("isclose", lambda x, y: np.isclose(x * 2, y, rtol=0.1), _two),
    fused("masked update", _masked_update, _one),
    fused("a**3", lambda x, y: x**3 + y, _two),
    fused("a % 0.25", lambda x: x % 0.25 * 4, _one),
    fused("table", lambda table, pixels: table[pixels], _table_and_pixels),
]

# Formulas and shapes that no target names, to catch cliffs.
OTHERS = [
    fused(
        "GELU",
        lambda x: 0.5 * x * (1 + np.tanh(0.797885 * (x + 0.044715 * x**3))),
        lambda: several(1, 2**22, low=-4, high=4),
    ),
    fused(
        "leaky ReLU, odd size",
        lambda x: np.where(x > 0, x, 0.1 * x),
        lambda: several(1, 100_003, low=-10),
    ),
    fused("row norms of (N,3)", _unit_length, lambda: several(1, (2**20, 3))),
    fused(
        "pairwise distances",
        lambda a, b: np.sqrt(((a[:, None] - b) ** 2).sum(-1)),
        lambda: (uniform((1000, 16)), uniform((999, 16))),
    ),
    fused(
        "Laplacian, odd size",
        lambda u: u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1],
        lambda: several(1, (2001, 2001)),
    ),
    fused(
        "alpha blend",
        lambda a, b: a[..., :3] * a[..., 3:] + b * (1 - a[..., 3:]),
        lambda: (uniform((1080, 1920, 4)), uniform((1080, 1920, 3))),
    ),
    fused("channel means", lambda x: x.mean((0, 1, 2)), lambda: several(1, (8, 224, 224, 3))),
    fused(
        "HWC to CHW",
        lambda x, gain: np.moveaxis(x.astype("float32"), -1, 0) * gain,
        lambda: (uniform((1080, 1920, 3), "uint8"), uniform((3, 1080, 1920))),
    ),
    *(reduction("sum", axis, transposed=True) for axis in (None, 0, -1)),
]
