import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from tensorops._core.pacing import PACER

import tensorops as to

# For the accuracy tool in bench/. Last, so that the checkout does not shadow the installed package.
sys.path.append(str(Path(__file__).parent.parent))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "300")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def always_threaded():
    """Use every allowed thread for any call of two tasks or more."""
    PACER.always = True
    yield
    PACER.always = False


@pytest.fixture(params=[1, 2, 3, 4])
def thread_count(request, always_threaded):
    with to.threads(request.param):
        yield request.param
