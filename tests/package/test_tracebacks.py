"""The engine's own functions stay out of tracebacks, and it can still catch its errors."""

import traceback

import numpy as np
import pytest

import tensorops as to


@pytest.mark.parametrize(
    "call",
    [
        lambda: to.add(np.ones(3), np.ones(4)),  # caught and raised again on its way
        lambda: to.sum(np.ones(3), 5),
        lambda: to.Tensor([1, 2])[7],
        lambda: to.set_num_threads(-1),
    ],
)
def test_no_frame_is_cythons(call):
    with pytest.raises((ValueError, IndexError)) as caught:
        call()
    files = [frame.filename for frame in traceback.extract_tb(caught.tb)]
    assert files[:2] == [__file__] * 2
    assert not [name for name in files if name.endswith((".pyx", ".pxd"))]


def test_returning_from_the_handler_of_an_error_that_has_no_traceback():
    z = np.array([1 + 2j, 3j])
    np.testing.assert_array_equal(to.pow(z, z), z**z)  # there is no kernel, so NumPy runs it
