"""Products that are a multiply and a short sum, where BLAS does no better.

Most products are for BLAS, so these rules look at the shapes before anything else.
"""

import re
from typing import Any

import numpy as np

from tensorops._core import Handle, call_op
from tensorops._numpy.arguments import tensor

# NumPy was as quick on fewer elements, or on four times as many if the rows to sum are long.
FEWEST_MULTIPLIED = 1 << 18
_LONGEST_SIDE = 4  # of a matrix, or of a short row

_AXES = r" *(\.\.\.)? *([a-zA-Z]*) *"
_SUBSCRIPTS = re.compile(f"{_AXES},{_AXES}(?:->{_AXES})?")
_ARRAYS: Any = (Handle, np.ndarray)


def _common_dtype(large: Any, other: Any) -> Any:
    """None unless the product is worth a pass, and has C order and a dtype that NumPy sums in."""
    if large.size < FEWEST_MULTIPLIED or not other.size:
        return None
    for each in (large, other):
        if not (isinstance(each, Handle) or type(each) is np.ndarray):
            return None
        if each.dtype.kind not in "biuf" or each.dtype.type.__module__ != "numpy":
            return None
    dtype = np.result_type(large.dtype, other.dtype)
    return dtype if dtype.type not in (np.bool_, np.float16) and tensor(large)._in_c_order else None


def _times_matrix(rows: Any, matrix: Any, dtype: Any) -> Any:
    columns = tuple(tensor(rows)[..., k] for k in range(len(matrix)))
    return call_op("times_matrix", columns, (tensor(matrix)._values().astype(dtype),), None, dtype)


def _is_small(matrix: Any) -> bool:
    return bool(0 < matrix.ndim <= 2 and max(matrix.shape) <= _LONGEST_SIDE)


def dot(a: Any, b: Any, out: Any = None, **kwargs: Any) -> Any:
    if not (isinstance(b, _ARRAYS) and _is_small(b) and isinstance(a, _ARRAYS) and a.ndim > 1):
        return NotImplemented
    if out is not None or kwargs or a.shape[-1] != b.shape[0]:
        return NotImplemented
    dtype = _common_dtype(a, b)
    if dtype is None or (a.ndim == 2 and dtype.kind == "f"):  # which is one call of BLAS
        return NotImplemented
    return _times_matrix(a, b, dtype)


def matmul(a: Any, b: Any, /, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or not (isinstance(a, _ARRAYS) and isinstance(b, _ARRAYS)):
        return NotImplemented
    if b.ndim <= 2 or a.ndim != 2 or b.shape[-1] != 1:
        return dot(a, b)
    result = dot(b[..., 0], a.T)  # a matrix times a stack of columns
    return result if result is NotImplemented else result[..., None]


def einsum(subscripts: Any = None, *operands: Any, **kwargs: Any) -> Any:
    if kwargs or len(operands) != 2 or not all(isinstance(each, _ARRAYS) for each in operands):
        return NotImplemented
    if max(each.size for each in operands) < FEWEST_MULTIPLIED or type(subscripts) is not str:
        return NotImplemented
    labels = _labels(subscripts, operands)
    if labels is None:
        return NotImplemented
    step = 1 if operands[0].size >= operands[1].size else -1
    (large, other), (own, others), kept = operands[::step], labels[:2][::step], labels[2]
    dtype = _common_dtype(large, other)
    if dtype is None:
        return NotImplemented
    if len(others) == 2 and own and own[-1] in others and _is_small(other):
        matrix, new = (other, others[1]) if others[0] == own[-1] else (other.T, others[0])
        if kept == [*own[:-1], new]:
            return _times_matrix(large, matrix, dtype)
    if not kept or kept != own[:-1] or own[-1] not in others or not _follows(others, own):
        return NotImplemented
    if large.shape[-1] > _LONGEST_SIDE and large.size < 4 * FEWEST_MULTIPLIED:
        return NotImplemented
    if not tensor(other)._in_c_order:
        return NotImplemented
    if others != own:
        other = other[(*(slice(None) if label in others else None for label in own), ...)]
    return call_op("sum_of_products", (large, other), (-1,), None, dtype)


def _follows(some: list[Any], labels: list[Any]) -> bool:
    return some == [label for label in labels if label in some]


def _labels(subscripts: str, operands: tuple[Any, ...]) -> list[list[Any]] | None:
    """Of the operands' axes and the result's; None for a diagonal, broadcasting or an error.

    The axes of a leading ellipsis have negative numbers.
    """
    match = _SUBSCRIPTS.fullmatch(re.sub(r"(?<=[a-zA-Z]) +", "", subscripts))
    if match is None:
        return None
    found: list[list[Any]] = []
    lengths: dict[Any, int] = {}
    for each, dots, letters in zip(operands, match.group(1, 3), match.group(2, 4), strict=True):
        found.append([*range(len(letters) - each.ndim if dots else 0, 0), *letters])
        if not len(set(found[-1])) == len(found[-1]) == each.ndim:
            return None
        for label, length in zip(found[-1], each.shape, strict=True):
            if lengths.setdefault(label, length) != length:
                return None
    numbers = sorted(label for label in lengths if type(label) is int)
    if match[6] is None:
        return [*found, [*numbers, *sorted(set(match[2]) ^ set(match[4]))]]
    if (numbers and not match[5]) or len(set(match[6]) & set(lengths)) < len(match[6]):
        return None
    return [*found, [*numbers, *match[6]]]
