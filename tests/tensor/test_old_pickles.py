"""Pickles that 0.1.0 wrote of its complex and bfloat16 values. The file is never rewritten."""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tensorops as to

COMPLEX = [[1.5 - 2j, complex(np.inf, 0)], [complex(0, -0.0), 3j]]
ARRAYS = [
    np.array(COMPLEX, "complex64"),
    np.array(COMPLEX, "complex128"),
    np.array([[1.5, -2], [np.inf, 2.0**100]], ml_dtypes.bfloat16),
]


def contents(value):
    array = np.asarray(value)
    return array.dtype, array.shape, array.tobytes()


@pytest.mark.parametrize("index", range(len(ARRAYS)), ids=[array.dtype.name for array in ARRAYS])
def test_they_open_with_the_same_bits_and_can_be_changed(index):
    path, wanted = Path(__file__).parents[1] / "format_1_dtypes.pickle", ARRAYS[index]
    tensor, transposed, builder = pickle.loads(path.read_bytes())[index]
    assert type(tensor) is type(transposed) is to.Tensor
    assert type(builder) is to.TensorBuilder
    assert contents(tensor) == contents(builder) == contents(wanted)
    assert contents(transposed) == contents(wanted.T)
    assert contents(tensor.neg_()) == contents(builder.neg().build()) == contents(-wanted)
