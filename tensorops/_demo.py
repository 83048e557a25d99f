"""Time some examples against NumPy, check them, and explain one."""

import timeit
from collections.abc import Callable
from inspect import getsource
from typing import Any

import numpy as np

import tensorops as to

Demo = tuple[str, Callable[[], Any], Callable[[], Any]]


def diffuse(u: Any) -> Any:
    """A step of the heat equation, by a five-point stencil."""
    centre = u[1:-1, 1:-1]
    return centre + 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * centre)


def spread(x: Any) -> Any:
    """A function in which fusion stops, since only NumPy can sort."""
    ordered = np.sort(x * x + 1)
    return (ordered - ordered[0]) / 2


def demos() -> list[Demo]:
    """Each one's name, and its call on tensorops and on NumPy."""
    rng = np.random.default_rng(0)
    loss = rng.random((2048, 1024), np.float32)
    weights = rng.integers(0, 2, 1024).astype(np.float32)
    loss[::7, weights == 0] = np.inf
    pixels = rng.integers(0, 256, (16, 224, 224, 3), np.uint8)
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    grid = rng.random((1024, 1024))
    builder = to.Float32TensorBuilder()

    def build() -> to.Tensor:
        builder.set_tensor(pixels).div_scalar(255).sub(mean).div(std).clamp(-2, 2)
        return builder.build(recycle=True)

    def normalise(x: Any) -> Any:
        return np.clip((x.astype(np.float32) / 255 - mean) / std, -2, 2)

    return [
        (
            "mul_no_nan, broadcast",
            lambda: to.mul_no_nan(loss, weights),
            lambda: np.where(weights == 0, 0, loss * weights),
        ),
        ("gt_value", lambda: to.gt_value(loss, 0.5), lambda: loss > 0.5),
        ("le_value_t", lambda: to.le_value_t(loss, 0.5), lambda: (loss <= 0.5).astype(np.float32)),
        ("Float32TensorBuilder", build, lambda: normalise(pixels)),
        ("the same formula, fused", lambda: to.fuse(normalise)(pixels), lambda: normalise(pixels)),
        ("a stencil, fused", lambda: to.fuse(diffuse)(grid), lambda: diffuse(grid)),
    ]


@np.errstate(invalid="ignore")
def main() -> int:
    """Print the table and an explanation; return 1 if a result differs from NumPy's."""
    info = to.info()
    serial = "" if info["openmp"] else " (built without OpenMP)"
    print(f"tensorops {info['version']}: {info['isa']}, threads: {info['threads']}{serial}\n")
    print(f"{'':26}{'tensorops':>12}{'NumPy':>12}{'speed-up':>10}  result")
    all_agree = True
    for name, ours, theirs in demos():
        result, wanted = np.asarray(ours()), theirs()
        agrees = result.dtype == wanted.dtype and np.array_equal(result, wanted)
        all_agree &= agrees
        fast, slow = (1000 * min(timeit.repeat(f, number=1, repeat=15)) for f in (ours, theirs))
        verdict = "same" if agrees else "MISMATCH"
        print(f"{name:26}{fast:9.2f} ms{slow:9.2f} ms{slow / fast:9.1f}x  {verdict}")
    print(f"\nexplain lists the passes over memory, and where fusion stops:\n\n{getsource(spread)}")
    print(to.fuse(spread).explain(np.linspace(-1, 1, 100_000)))
    return 0 if all_agree else 1
