"""The form of a case, which the comparison and the asv suite share."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tensorops as to

from .portable import OURS

Function = Callable[..., Any]
Data = Callable[[], tuple[Any, ...]]
Strings = str | tuple[str, ...]


class Case(NamedTuple):
    """One thing to time. Each function takes what ``data`` returns."""

    name: str
    data: Data
    ours: Function
    numpy: Function
    # For PyTorch and JAX: it takes the array library first.
    formula: Function | None = None
    # Over a, b, c, d; each result is added as the next letter.
    numexpr: Strings = ""
    # It changes its arguments, and returns them. However often it runs, they stay ordinary numbers.
    in_place: bool = False


def eager(name: str, ours: Function, formula: Function, data: Data, numexpr: Strings = "") -> Case:
    """An op against a formula that the peers share."""
    return Case(name, data, ours, functools.partial(formula, np), formula, numexpr)


def shared(name: str, formula: Function, data: Data, numexpr: Strings = "") -> Case:
    """A formula that the peers share, against its NumPy form under ``fuse``."""
    return eager(name, to.fuse(functools.partial(formula, OURS)), formula, data, numexpr)


def fused(name: str, function: Function, data: Data, in_place: bool = False) -> Case:
    """A NumPy function with and without ``fuse``."""
    return Case(name, data, to.fuse(function), function, in_place=in_place)
