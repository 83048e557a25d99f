"""The programs in examples/. Each checks its fused result against the plain one."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
# Small, but with arrays that are large enough to fuse.
SIZES = {"dask_job": 120, "features": 100_000, "images": 200, "simulation": 200, "training": 600}


def test_every_example_is_run_and_shown():
    names = {path.stem for path in EXAMPLES.glob("*.py")}
    assert names == {*SIZES, "timing"}
    page = (EXAMPLES.parent / "docs" / "examples.rst").read_text("utf-8")
    assert set(re.findall(r"literalinclude:: \.\./examples/(\w+)\.py", page)) == names


@pytest.mark.parametrize("name", SIZES)
def test_an_example_agrees_with_numpy_and_prints_its_speed_up(name, tmp_path):
    command = [sys.executable, EXAMPLES / f"{name}.py", str(SIZES[name])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"a speed-up of \d+\.\dx", done.stdout)
