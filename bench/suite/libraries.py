"""Other projects' functions, with `fuse` on each and no other change. They are benchmark extras."""

import functools
import importlib
from typing import Any

import tensorops as to

from .case import Case, Data
from .data import uniform


def _images(count: int = 1, shape: tuple[int, ...] = (720, 960, 3), high: float = 1) -> Data:
    return lambda: tuple(uniform(shape, "float64", 0.01, high) for _ in range(count))


_GREY, _COLUMN, _TABLE = (1024, 1024), (2_000_000,), (20_000, 100)
# The function, its arrays, and its other arguments.
_CALLS: list[tuple[str, Data, dict[str, Any]]] = [
    ("skimage.color.rgb2lab", _images(), {}),
    ("skimage.color.rgb2hsv", _images(), {}),
    ("skimage.color.deltaE_ciede2000", _images(2, high=100), {}),
    ("skimage.exposure.adjust_sigmoid", _images(1, _GREY), {}),
    ("skimage.exposure.rescale_intensity", lambda: (uniform((720, 960, 3), "uint8", 20, 200),), {}),
    ("skimage.metrics.structural_similarity", _images(2, _GREY), {"data_range": 1}),
    (
        "skimage.restoration.denoise_tv_chambolle",
        _images(1, (512, 512)),
        {"max_num_iter": 15, "eps": 0},
    ),
    ("sklearn.metrics.r2_score", _images(2, _COLUMN), {}),
    ("sklearn.metrics.mean_poisson_deviance", _images(2, _COLUMN), {}),
    ("sklearn.preprocessing.scale", _images(1, _TABLE), {}),
    ("sklearn.utils.extmath.softmax", _images(1, _TABLE), {}),
    ("scipy.special.log_softmax", _images(1, _TABLE), {"axis": 1}),
    ("scipy.stats.zscore", _images(1, _TABLE), {}),
    ("scipy.signal.chirp", _images(1, _COLUMN), {"f0": 6, "t1": 1, "f1": 20}),
    ("scipy.optimize.rosen_der", _images(1, _COLUMN), {}),
    ("colour.XYZ_to_Lab", _images(), {}),
]


@functools.cache
def plain(path: str) -> Any:
    """The function, from a library that is imported only now."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def _case(path: str, data: Data, options: dict[str, Any]) -> Case:
    fused = functools.cache(lambda: to.fuse(plain(path)))
    return Case(
        path,
        data,
        lambda *arrays: fused()(*arrays, **options),
        lambda *arrays: plain(path)(*arrays, **options),
    )


LIBRARIES = [_case(*call) for call in _CALLS]
