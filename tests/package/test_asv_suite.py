"""The benchmarks run, and their checks tell a wrong result from a right one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench import checking, programs, races
from bench.suite.case import fused as fused_case

RUN_EACH_ONCE = """
import sys
from asv_runner.discovery import disc_benchmarks, get_benchmark_from_name, update_sys_path

update_sys_path(sys.argv[1])
once = {"number": 1, "repeat": 1, "min_run_count": 1, "warmup_time": 0}
for found in disc_benchmarks(sys.argv[1]):
    name = found.name + "-0" * bool(found.params)
    benchmark = get_benchmark_from_name(sys.argv[1], name, once)
    benchmark.do_setup()
    benchmark.do_run()
    print(found.name)
"""


def test_every_benchmark_runs_its_first_case():
    """asv reads settings from names such as ``timer``, so only its runner can tell."""
    suite = Path(__file__).parents[2] / "bench" / "suite"
    ran = subprocess.check_output([sys.executable, "-P", "-c", RUN_EACH_ONCE, suite], text=True)
    assert "benchmarks.SmallCalls.time_1000_calls" in ran.split()
    for name in ("Ops", "ElementLoops", "SmallArrays"):
        assert f"benchmarks.{name}.time_call" in ran.split()


@pytest.mark.parametrize(
    ("plain", "fused", "verdict"),
    [
        ([1.0, np.nan, -0.0], [1.0, -np.nan, -0.0], "identical"),
        ([0.0], [-0.0], "last bits"),
        ([complex(np.nan, 0)], [complex(np.nan, -0.0)], "last bits"),
        ([2**60], [2**60 + 1], "last bits"),
        ([1.0, np.inf], [1 + 1e-9, np.inf], "last bits"),
        ([1.0], [1.001], "DIFFERENT"),
        ([1.0], [np.nan], "DIFFERENT"),
        ([np.inf], [-np.inf], "DIFFERENT"),
        ([True], [False], "DIFFERENT"),
        ([1.0], [1], "DIFFERENT"),
        ([1.0], [1.0, 1.0], "DIFFERENT"),
    ],
)
def test_verdicts_on_a_programs_results(plain, fused, verdict):
    _, words = programs.compare({"x": np.array(plain)}, {"x": np.array(fused)})
    assert words.startswith(verdict)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_whole_program_is_run_both_ways_and_compared(tmp_path, monkeypatch, capsys):
    clone = tmp_path / "some+one"
    clone.mkdir()
    (clone / "job.py").write_text(
        "import sys, matplotlib.pyplot as plt, numpy as np\n"
        "plt.plot(np.random.rand(5) * 2)\n"
        "print(0.5)\n"
    )
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ("init", "add job.py", "commit --no-gpg-sign -m job", "rev-parse HEAD"):
        commit = subprocess.check_output([*git, *command.split()], text=True).strip()
    entry = {"repo": "some/one", "commit": commit, "path": "job.py"}
    entries = [
        {**entry, "name": "same"},
        {**entry, "name": "other", "subs": [["0.5", "int('tensorops' in sys.orig_argv)"]]},
        {**entry, "name": "absent", "repo": "no/one"},
    ]
    (tmp_path / "list.json").write_text(json.dumps(entries))
    options = "--repeat", "1", "--list", str(tmp_path / "list.json")
    monkeypatch.setattr(sys, "argv", ["programs", str(tmp_path), *options])
    assert programs.main() == 1
    same, other, absent, *_ = capsys.readouterr().out.splitlines()
    assert same.endswith("identical (6 values)") and "skipped" in absent
    assert "DIFFERENT (1e+00 in stdout)" in other and other.endswith("FAILED")


@pytest.mark.parametrize(("mode", "wanted"), [("", "exact"), ("all", "all,exact"), ("exact",) * 2])
def test_under_exact_a_fused_case_must_have_every_bit(mode, wanted, monkeypatch):
    zeros = iter([0.0, -0.0] * 2)
    case = fused_case("zeros", lambda: np.array([next(zeros)]), tuple)
    monkeypatch.setattr(races, "race", dict)
    monkeypatch.setenv("TENSOROPS_FUSE", "all")
    races.run_case(case)
    monkeypatch.setenv("TENSOROPS_FUSE", mode)
    assert checking.exact_environment() == {"TENSOROPS_FUSE": wanted}
    monkeypatch.setenv("TENSOROPS_FUSE", wanted)
    with pytest.raises(AssertionError, match="other bits"):
        races.run_case(case)
