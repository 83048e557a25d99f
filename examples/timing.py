"""What the examples share: their size, and a race between the plain code and the fused code."""

import argparse
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def size(default: int) -> int:
    """The program's argument, if it has one."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("size", type=int, nargs="?", default=default, help="default: %(default)s")
    return int(parser.parse_args().size)


def race(plain: Callable[[], Any], fused: Callable[[], Any], atol: float = 1e-9) -> None:
    """Check that the results agree, and print the best of three times for each."""
    np.testing.assert_allclose(fused(), plain(), rtol=1e-6, atol=atol)
    before, after = (min(timeit.repeat(run, number=1, repeat=3)) for run in (plain, fused))
    print(f"plain {before:.3f} s, fused {after:.3f} s: a speed-up of {before / after:.1f}x")
