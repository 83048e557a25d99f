"""The median across a few frames as a formula of minimum and maximum, which fuses."""

from collections.abc import Iterator
from typing import Any

from tensorops._core import functions

# Beyond these, and for integers, storing the frames and sorting them in tiles was the quicker.
_MOST_FRAMES = 25
_SMALLEST_FRAME = 1 << 16


def _exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's network, as in kernels/orders.pxd."""
    bit = top = 1 << (count - 1).bit_length() >> 1
    while bit:
        span, distance, side = top, bit, 0
        while distance:
            yield from ((i, i + distance) for i in range(count - distance) if i & bit == side)
            span, distance, side = span // 2, span - bit, bit
        bit //= 2


def is_worth_a_network(a: Any) -> bool:
    """Whether the median along the first axis had better be a formula."""
    count = a.shape[0]
    return bool(
        a._is_traced
        and a.dtype.kind == "f"
        and a._in_c_order
        and count <= _MOST_FRAMES
        and a.size >= count * _SMALLEST_FRAME
    )


def median_of_frames(a: Any) -> Any:
    """Exchanges that do not reach the middle are never run, and a NaN always reaches it."""
    count = a.shape[0]
    frames = [a[i] for i in range(count)]
    for i, j in _exchanges(count):
        pair = frames[i], frames[j]
        frames[i], frames[j] = functions.minimum(*pair), functions.maximum(*pair)
    middle = functions.add(frames[count // 2], 0)  # which makes any zero +0
    return middle if count % 2 else functions.add(frames[count // 2 - 1], middle) / 2
