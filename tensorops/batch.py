"""Apply a function to many arrays, with the items spread over the threads."""

from __future__ import annotations

from collections import abc
from typing import Any

from tensorops import _core, _fuse, _recorder

__all__ = ["imap", "map"]


def map(
    fn: abc.Callable[..., Any], *columns: abc.Iterable[Any], progress: bool = False
) -> list[Any]:
    """``[fuse(fn)(*row) for row in zip(*columns, strict=True)]``, on all the threads.

    Parameters
    ----------
    fn : callable
        An op, or a deterministic function with no side effects but on its
        arguments. Its body need not run for every item.
    *columns : iterable
        One for each argument of ``fn``. Items may differ in shape and dtype.
    progress : bool, optional
        Show a tqdm bar.

    Returns
    -------
    list
        The results, in order. If items fail, the first one's error is raised,
        with its index in a note.
    """
    return list(imap(fn, *columns, progress=progress))


def imap(
    fn: abc.Callable[..., Any], *columns: abc.Iterable[Any], progress: bool = False
) -> abc.Iterator[Any]:
    """Like `map`, but yield the results in order, in bounded memory.

    It reads up to 256 items ahead, so an iterable must not reuse its buffers.

    Parameters
    ----------
    fn : callable
        As for `map`.
    *columns : iterable
        One for each argument of ``fn``. They may be endless.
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
    results = _results(_fuse.fuse(fn), zip(*columns, strict=True))
    if not progress:
        return results
    try:
        from tqdm.auto import tqdm
    except ImportError:
        raise ImportError(
            "progress=True needs tqdm: run `pip install tqdm`, or install the `progress` extra"
        ) from None
    return iter(tqdm(results, total=lengths[0] if lengths else None))


def _results(fused: _fuse.Fused, rows: abc.Iterator[tuple[Any, ...]]) -> abc.Iterator[Any]:
    backlog = _core.Backlog()
    try:
        for index, row in enumerate(rows):
            if backlog.offer(row):
                if backlog.is_full(index):
                    yield from backlog.drain()
                continue
            yield from backlog.drain()
            try:
                result = _recorder.call_and_record(fused, row, backlog)
            except Exception as error:
                error.add_note(f"in batch item {index}")
                raise
            yield result
    except Exception:
        yield from backlog.drain()  # the items before a column that fails
        raise
    yield from backlog.drain()
