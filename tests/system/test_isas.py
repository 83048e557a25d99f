"""Every instruction set that this CPU has gives the promised results."""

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
NUMERICAL = ["ops", "written_out", "compare_scalar", "layouts", "reductions", "accuracy"]
PROGRAMS = ["fuse_random", "random_formulas", "random_batches", "gaps", "small_steps"]


def using(isa):
    return os.environ | {"TENSOROPS_ISA": isa}


@pytest.mark.slow
@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa != to.info()["isa"]])
@pytest.mark.parametrize("topics", [NUMERICAL, PROGRAMS], ids=["numerical", "programs"])
@pytest.mark.timeout(900)  # each runs several files of tests
def test_on_the_other_instruction_sets(topics, isa):
    files = [next(TESTS.rglob(f"test_{topic}.py")) for topic in topics]
    command = [sys.executable, "-P", "-m", "pytest", "-qx", "-m", "not slow", *files]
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
