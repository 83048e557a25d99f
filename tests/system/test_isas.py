"""Every instruction set that this CPU has gives the promised results."""

import importlib.util
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from oracle import run_python

import tensorops as to

TESTS = Path(__file__).parents[1]
ISAS = to.info()["available_isas"]
X86 = platform.machine().lower() in ("x86_64", "amd64")
HAS_FMA = [isa for isa in ISAS if isa != "baseline" or not X86]
# The tests of what is compiled once for each set. All the rest is the same code on any of them.
KERNELS = {
    "loops": ["ops/test_ops.py", "ops/test_written_out.py", "ops/test_compare_scalar.py"],
    "accuracy and folds": ["ops/test_accuracy.py", "ops/test_reductions.py"],
    "chains and moves": [
        "ops/test_layouts.py",
        "plan/test_streaming.py",
        "graph/test_random_formulas.py::test_chains",
        "graph/test_masks_and_tables.py::test_masks_on_every_dtype_and_shape",
        "graph/test_masks_and_tables.py::test_tables_and_indices_of_every_dtype",
    ],
}


def using(isa):
    return os.environ | {"TENSOROPS_ISA": isa}


@pytest.mark.slow
@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa != to.info()["isa"]])
@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.timeout(900)  # each runs several files of tests
def test_on_the_other_instruction_sets(kernels, isa):
    """Tasks are the same on every set, and x86-64's baseline has no chains."""
    files = [TESTS / path for path in KERNELS[kernels]]
    command = [sys.executable, "-P", "-m", "pytest", "-qx", "-m", "not slow", *files]
    command += ["-k", "not around_tasks" + " and not test_chains" * (X86 and isa == "baseline")]
    done = subprocess.run(command, env=using(isa), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]


@pytest.mark.parametrize("isa", HAS_FMA)
def test_the_same_bits_on_every_cpu_with_fma(isa):
    """digests.json is from AVX2. Write it anew when a formula or the order of a sum changes."""
    code = f"""
        import json, sys
        sys.path.append({str(TESTS)!r})
        import digests
        print(json.dumps(digests.digests()))
    """
    wanted = json.loads((TESTS / "digests.json").read_text())
    assert json.loads(run_python(code, env=using(isa))) == wanted


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="that build is not optimised")
@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa != "baseline"])
@pytest.mark.parametrize("name", ["loops", "support"])
def test_wide_kernels_leave_the_registers_clean(name, isa):
    """Without vzeroupper, the SSE code of other libraries runs several times slower afterwards."""
    compiled = Path(importlib.util.find_spec(f"tensorops._core.kernels.{name}_{isa}").origin)
    assert compiled.read_bytes().count(bytes.fromhex("c5f877")) > 100


def test_choosing_an_instruction_set():
    code = "import tensorops; print(tensorops.info()['isa'])"
    assert run_python(code, env=using("baseline")) == "baseline"
    with pytest.raises(
        AssertionError, match="ImportError: TENSOROPS_ISA is 'sse9', which is unknown"
    ):
        run_python(code, env=using("sse9"))
    for isa in {"avx2", "avx512"} - set(ISAS):
        with pytest.raises(AssertionError, match="not available on this CPU"):
            run_python(code, env=using(isa))
