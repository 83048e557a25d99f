import contextlib
import gc
import importlib.util
import os
import sys
import textwrap
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

# OpenBLAS's threads would otherwise spin for a tenth of a second in each process that loads it.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"

# Tests use more threads than there are cores, where OpenMP's spinning would take most of the time.
# It reads this as it loads. The processes that tests start keep the default.
with mock.patch.dict(os.environ, OMP_WAIT_POLICY="passive"):
    import numpy as np
    from fusion_oracle import deferring
    from tensorops._core.threads.pacer import PACER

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

FUSION = {"graph", "plan", "quick", "lazy", "batch", "numpy_functions", "rewriter", "fusing"}


def pytest_generate_tests(metafunc):
    """Run each test of fusion both ways, unless that would only repeat it."""
    test = metafunc.definition
    starts_a_process = {"run_python", "subprocess"} & set(metafunc.function.__code__.co_names)
    is_marked = test.get_closest_marker("slow") or test.get_closest_marker("once")
    if test.path.parent.name in FUSION and not (is_marked or starts_a_process):
        metafunc.parametrize("laziness", ["always lazy", "default"], indirect=True)


def pytest_collection_finish():
    """Spare the collector its walks over the tests, their libraries and young syntax trees."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def laziness(request):
    mode = getattr(request, "param", "default")
    with contextlib.nullcontext() if mode == "default" else deferring():
        yield mode


@pytest.fixture
def frequent_switches():
    """Make Python threads take turns often, so that races show."""
    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(previous)


@pytest.fixture
def module_of(tmp_path):
    """Makes a module of some text or bytes, in a file, so that `fuse` finds its source."""

    def make(source):
        path = tmp_path / f"made{len(list(tmp_path.iterdir()))}.py"
        path.write_bytes(source if type(source) is bytes else textwrap.dedent(source).encode())
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return make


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
