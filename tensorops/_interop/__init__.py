"""Other libraries' arrays as operands of ops. None of those libraries is imported here."""

from collections.abc import Callable
from typing import Any

from tensorops._core import INTERCEPTORS, is_labelled
from tensorops._interop import dask, labels


def _handler_of(value: object) -> Callable[..., Any] | None:
    return (
        dask.lazy_op if dask.is_dask(value) else labels.labelled_op if is_labelled(value) else None
    )


INTERCEPTORS.append(_handler_of)
