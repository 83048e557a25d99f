"""pandas's constructors are fused like any library's code, and pass an unfinished object around."""

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import counting

import tensorops as to


@pytest.mark.parametrize("make", [pd.DataFrame, pd.Series, lambda x: pd.DataFrame({"x": x})])
@pytest.mark.parametrize("kind", [np.asarray, pd.Series])
def test_a_constructor_takes_a_pending_value(make, kind, rng):
    def body(x):
        return make(x * 2 + 1)

    x = kind(rng.random(200_000))
    with counting() as counts:
        result = to.fuse(body)(x)
    assert counts.ops and result.equals(body(x))
