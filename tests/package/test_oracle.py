"""The comparison that the other tests rest on tells apart what it should."""

import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same

TABLE = np.arange(6.0).reshape(2, 3)


def bfloat16(value):
    return np.array([value], ml_dtypes.bfloat16)


@pytest.mark.parametrize(
    ("a", "b", "ulps"),
    [
        (0.0, -0.0, 1), (np.float32(1), 1.0, 0), ([1], [[1]], 0), (np.nan, 1.0, 1),
        (np.asfortranarray(TABLE), TABLE, 0), (complex(1, 0.0), complex(1, -0.0), 0),
        (complex(np.nan, 1), complex(np.nan, 2), 1), (1 + 1e-15j, 1 + 0j, 2),
        (bfloat16(0.0), bfloat16(-0.0), 0), (bfloat16(1 + 2**-6), bfloat16(1), 1),
    ],
)  # fmt: skip
def test_what_differs(a, b, ulps):
    with pytest.raises(AssertionError):
        assert_same(a, b, ulps)


def test_what_is_the_same():
    assert_same(np.asfortranarray(TABLE), TABLE, order=False)
    assert_same(TABLE[::-1, ::2], TABLE[::-1, ::2].copy())
    assert_same(TABLE[:, None], TABLE[None].transpose(1, 0, 2))
    assert_same(np.broadcast_to(TABLE[0], (2, 3)), TABLE[[0, 0]])
    assert_same(complex(np.nan, np.inf), complex(-np.nan, np.inf))
    assert_same(1 + 1e-16j, 1 + 0j, ulps=1)
    assert_same(bfloat16(np.nan), bfloat16(np.nan))
    assert_same(bfloat16(1 + 2**-7), bfloat16(1), ulps=1)
