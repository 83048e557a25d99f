"""Correct the exposure of a folder of photographs: ``python images.py [WIDTH]``."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from timing import race, size

import tensorops as to


def develop(photo: np.ndarray) -> np.ndarray:
    """Brighten the corners, set the exposure and compress the highlights."""
    height, width, _ = photo.shape
    y = np.linspace(-1, 1, height, dtype="float32")[:, None, None]
    x = np.linspace(-1, 1, width, dtype="float32")[:, None]
    light = (photo.astype("float32") / 255) ** 2.2 * (1 + 0.3 * (x * x + y * y))
    light *= 0.25 / light.mean()
    return np.clip((light / (1 + light)) ** (1 / 2.2) * 300, 0, 255).astype("uint8")


def develop_folder(folder: Path, function: Callable[..., np.ndarray]) -> np.ndarray:
    """Write a new file beside each photograph, and return the last picture."""
    for path in sorted(folder.glob("*.bmp")):
        with Image.open(path) as photo:
            picture = function(np.asarray(photo))
        Image.fromarray(picture).save(path.with_suffix(".tiff"))
    return picture


if __name__ == "__main__":
    rng, width = np.random.default_rng(0), size(1600)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(8):
            pixels = rng.integers(0, 100 + 20 * number, (width * 3 // 4, width, 3), "uint8")
            Image.fromarray(pixels).save(folder / f"{number}.bmp")
        race(
            lambda: develop_folder(folder, develop),
            lambda: develop_folder(folder, to.fuse(develop)),
            atol=1,  # a last bit can move a pixel to the next level
        )
