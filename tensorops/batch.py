"""Apply a function to many arrays, with the items spread over the threads."""

from __future__ import annotations

from collections import abc
from typing import Any

from tensorops import _core
from tensorops._fusing.decorator import fuse as _fuse

__all__ = ["imap", "map"]


def map(
    fn: abc.Callable[..., Any],
    *columns: abc.Iterable[Any],
    kwargs: abc.Mapping[str, Any] | None = None,
    progress: bool = False,
) -> list[Any]:
    """``[fuse(fn)(*row, **kwargs) for row in zip(*columns, strict=True)]``, in parallel.

    Parameters
    ----------
    fn : callable
        Any function. If it does nothing but array maths, and the columns are
        lists, tuples, ranges or arrays, one run of its body serves many items.
    *columns : iterable
        One for each argument of ``fn``. Items may differ in shape and dtype.
    kwargs : dict, optional
        Keyword arguments that every item gets.
    progress : bool, optional
        Show a tqdm bar.

    Returns
    -------
    list
        The results, in order. If items fail, the first one's error is raised,
        with its index in a note.
    """
    return list(imap(fn, *columns, kwargs=kwargs, progress=progress))


def imap(
    fn: abc.Callable[..., Any],
    *columns: abc.Iterable[Any],
    kwargs: abc.Mapping[str, Any] | None = None,
    progress: bool = False,
) -> abc.Iterator[Any]:
    """Like `map`, but yield the results in order, in bounded memory.

    Where one run of the body serves many items, it may work ahead of its consumer.

    Parameters
    ----------
    fn : callable
        As for `map`.
    *columns : iterable
        One for each argument of ``fn``. They may be endless.
    kwargs : dict, optional
        Keyword arguments that every item gets.
    progress : bool, optional
        Show a tqdm bar.

    Yields
    ------
    object
        The result of each item.
    """
    lengths = [len(column) for column in columns if isinstance(column, abc.Sized)]
    if len(set(lengths)) > 1:
        raise ValueError(f"batch: the columns have unequal lengths {lengths}")
    fused = _fuse(fn, exact=_core.is_exact())  # its items may run after the call that made it
    results = _core.Batch(fused, columns, dict(kwargs or {})).results()
    if not progress:
        return results
    try:
        from tqdm.auto import tqdm
    except ImportError:
        raise ImportError(
            "progress=True needs tqdm: run `pip install tqdm`, or install the `progress` extra"
        ) from None
    return iter(tqdm(results, total=lengths[0] if lengths else None))
