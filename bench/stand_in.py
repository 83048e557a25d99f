"""What runs first in each whole program, as its ``sitecustomize``.

It seeds the random generators, stands in for plotting, and saves the program's results at exit.
"""

import atexit
import collections
import importlib.machinery
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

RESULTS, THE_END = "results.npz", "THE END"
_IDLE = {
    "matplotlib", "mpl_toolkits", "tqdm", "progressbar", "terminaltables", "cv2", "cvxopt",
    "viz_tools",
}  # fmt: skip
_ABSENT = {"torch", "jax", "cupy"}  # optional back ends, which a NumPy user lacks
_shown: collections.deque[Any] = collections.deque(maxlen=60)


class _Nothing:
    """Any module, function or object of an idle package. It keeps what it is given to draw."""

    __path__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return FuncAnimation if name == "FuncAnimation" else range if name == "trange" else self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        _shown.extend(each for each in args if isinstance(each, np.ndarray | list))
        return args[0] if args and type(args[0]) is range else self  # as tqdm would

    def __iter__(self) -> Iterator[Any]:
        return iter((self, self))

    def __repr__(self) -> str:
        return ""

    def __getitem__(self, key: Any) -> Any:
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        pass


def FuncAnimation(figure: Any, draw: Callable[[int], Any], frames: int, **kwargs: Any) -> Any:
    """It draws each frame at once. tensorops knows it by its name, as it does Matplotlib's."""
    collections.deque(map(draw, range(frames)), 0)
    return _Nothing()


FuncAnimation.__module__ = "matplotlib.animation"


class _Importer:
    def find_spec(self: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        if name in _ABSENT:
            raise ModuleNotFoundError(name)
        is_idle = name.partition(".")[0] in _IDLE
        return importlib.machinery.ModuleSpec(name, self) if is_idle else None

    def create_module(self, spec: Any) -> Any:
        return _Nothing()

    def exec_module(self, module: Any) -> None:
        pass


def _save() -> None:
    """The time, the last things that were drawn, and the global arrays."""
    end = time.time()
    print(THE_END, file=sys.stderr, flush=True)
    found = {
        f"shown {index}": each[-1] if type(each) is list and each else each
        for index, each in enumerate(_shown)
    }
    found |= {f"global {name}": each for name, each in vars(sys.modules["__main__"]).items()}
    arrays: dict[str, Any] = {
        name: np.asarray(each)
        for name, each in found.items()
        if isinstance(each, np.ndarray | np.number) and each.dtype.kind in "biufc"
    }
    np.savez(RESULTS, end=end, **arrays)


if __name__ == "sitecustomize":
    atexit.register(_save)
    sys.meta_path.insert(0, _Importer())
    random.seed(0)
    np.random.seed(0)
