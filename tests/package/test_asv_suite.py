"""asv reads settings from names such as ``timer``, so only its runner can tell a sound suite."""

import subprocess
import sys
from pathlib import Path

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
    suite = Path(__file__).parents[2] / "bench" / "suite"
    ran = subprocess.check_output([sys.executable, "-P", "-c", RUN_EACH_ONCE, suite], text=True)
    assert {"benchmarks.Ops.time_call", "benchmarks.SmallCalls.time_1000_calls"} <= set(ran.split())
