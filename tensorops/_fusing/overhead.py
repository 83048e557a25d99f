"""The time that compiling takes, which a profile must not blame on the user's lines."""

import contextlib
import gc
import threading
import time
from collections.abc import Iterator


class _Compiling(threading.local):
    seconds = 0.0


COMPILING = _Compiling()


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """The trees would set off full collections, which take longer than the compiling."""
    start, before = time.perf_counter(), COMPILING.seconds
    pauses_collector = gc.isenabled() and threading.active_count() == 1
    try:
        if pauses_collector:
            gc.disable()
        yield
    finally:
        if pauses_collector:
            gc.enable()
        COMPILING.seconds = before + time.perf_counter() - start
