"""What lies between and beside the rows of a sliced operand has no effect, and is not written."""

import ctypes
import itertools
import mmap
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from fusion_oracle import deferring
from oracle import assert_same, run_python
from programs import Draw, noting
from tensorops._core.threads.pacer import PACER

import tensorops as to

pytestmark = pytest.mark.filterwarnings("error")
TABLE = np.arange(10.0) ** 2


def assign(x, y, table):
    x[...] = x * y + 1
    return x


def assign_under_a_mask(x, y, table):
    x[y > 4] += 1
    return x


def shift_in_place(x, y, table):
    x[..., 1:] += x[..., :-1] * y[..., 1:]
    return x


# All are exact on whole numbers from 1 to 9.
FORMULAS = [
    assign, assign_under_a_mask, shift_in_place, lambda x, y, table: (x + y) * x - y,
    lambda x, y, table: x // y + x % y, lambda x, y, table: (x * y).max(),
    lambda x, y, table: (x - y).min(axis=-1), lambda x, y, table: (x + y).sum(axis=0),
    lambda x, y, table: (x + y).sum(), lambda x, y, table: ((x > 0) & (y > 0)).all(),
    lambda x, y, table: (x != x).any(), lambda x, y, table: np.where(x > y, x, y).astype("uint8"),
    lambda x, y, table: x - (x * y).max(axis=-1, keepdims=True), lambda x, y, table: x[y != 3],
    lambda x, y, table: table[x.astype("int64")] + y, lambda x, y, table: x[1:] * y[:-1] + x[:-1],
    lambda x, y, table: x.astype("int64") ** y.astype("int64"),
    lambda x, y, table: x[..., ::2] + y[..., ::-2], lambda x, y, table: x[..., -1] + y[..., 0],
    lambda x, y, table: x.T * 2,
]  # fmt: skip


def check_formulas(x, y, seed):
    """Fill the operands, and compare with NumPy on compact copies; fused, then op by op."""
    values = np.random.default_rng(seed).integers(1, 10, (2, *x.shape))
    for number, formula in enumerate(FORMULAS):
        wanted = formula(*values.astype(x.dtype), TABLE)
        for function, convert in [(to.fuse(formula), np.asarray), (formula, to.Tensor)]:
            x[...], y[...] = values
            with noting(f"formula {number} on {x.dtype}{x.shape} with strides {x.strides}"):
                assert_same(function(*map(convert, (x, y, TABLE))), wanted, order=False)


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize(
    ("dtype", "filler"),
    [
        ("float32", np.nan), ("float64", np.nan), ("float64", np.inf), ("uint8", 0), ("int32", 0),
        ("int64", 0), ("int64", -(2**40)),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    "shape", [(3, 5), (1500, 3), (300, 17), (40, 127), (3, 3000), (18, 17, 16)], ids=str
)
def test_values_in_the_gaps(shape, dtype, filler):
    draw = Draw(f"{shape} {dtype} {filler}")
    margins = [draw.choice([1, 1, 2, 3]) for _ in shape]
    padded = [n + margin for n, margin in zip(shape, margins, strict=True)]
    bases = [np.full(padded, filler, dtype) for _ in range(2)]
    windows = [
        tuple(slice(i := draw.randint(0, m), i + n) for n, m in zip(shape, margins, strict=True))
        for _ in bases
    ]
    with to.threads(draw.randint(1, 3)):
        check_formulas(bases[0][windows[0]], bases[1][windows[1]], draw.getrandbits(32))
    for base, window in zip(bases, windows, strict=True):
        base[window] = filler
        assert_same(base, np.full(padded, filler, dtype))


def among_unmapped_pages(dtype, shape, strides, at_the_end):
    """An array that starts or ends on a page's edge. Pages that hold none of it are unreadable."""
    page, size = mmap.PAGESIZE, np.dtype(dtype).itemsize
    extent = sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True)) + size
    offset = page + at_the_end * (-extent % page)
    pages = (offset + extent - 1) // page + 2
    memory = mmap.mmap(-1, pages * page)
    array = np.ndarray(shape, dtype, memory, offset, strides)
    used = (offset + np.tensordot(strides, np.indices(shape), 1)) // page
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    for unused in set(range(pages)) - set(np.unique(used).tolist()):
        assert protect(array.ctypes.data - offset + unused * page, page, 0) == 0
    return array


def check_among_unmapped_pages():
    warnings.simplefilter("error")
    PACER.always = True
    page, count = mmap.PAGESIZE, 0
    for dtype, at_the_end in itertools.product(["uint8", "float32", "float64"], [False, True]):
        size = np.dtype(dtype).itemsize
        for shape, strides in [
            ((4099,), ()), ((1500, 3), (3 * size,)), ((1500, 3), (4 * size,)),
            ((250, 19), (21 * size,)), ((40, 5), (2 * page,)), ((5, page // size), (2 * page,)),
            ((3, 9 * page // size), (10 * page,)), ((3, 90, 17), (8 * page, 18 * size)),
        ]:  # fmt: skip
            layout = (dtype, shape, (*strides, size), at_the_end)
            x, y = among_unmapped_pages(*layout), among_unmapped_pages(*layout)
            print(layout, flush=True)
            check_formulas(x, y, count)
            with deferring():
                check_formulas(x, y, count)
            count += 1
    print(count)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
def test_unmapped_pages_in_the_gaps():
    """In a process of its own, which a stray read would end."""
    code = f"""
        import faulthandler, sys
        faulthandler.enable()
        sys.path += {[str(folder) for folder in Path(__file__).parents[:2]]!r}
        import test_gaps
        test_gaps.check_among_unmapped_pages()
    """
    assert run_python(code).split()[-1] == "48"
