"""How contenders are timed: in turns, on quiet cores."""

import contextlib
import statistics
import threading
import time
import timeit
from pathlib import Path

Times = dict[str, float]  # seconds a call, by contender; empty if the case failed
US = "tensorops"
TURN, SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.002, 0.3
LONG_ROUND = 0.2  # seconds; past this there are three rounds, not five


def _others_are_running() -> bool:
    for task in Path("/proc/self/task").glob("*"):
        if int(task.name) != threading.get_native_id():
            with contextlib.suppress(OSError):  # the thread has ended
                if (task / "stat").read_text().rpartition(")")[2].split()[0] == "R":
                    return True
    return False


def settle() -> None:
    """Wait until the last contender's workers stop spinning; BLAS's go on for tens of ms."""
    deadline = time.perf_counter() + LONGEST_PAUSE
    time.sleep(SHORTEST_PAUSE)
    while _others_are_running() and time.perf_counter() < deadline:
        time.sleep(SHORTEST_PAUSE)


def _turn(timer: timeit.Timer, count: int) -> float:
    settle()
    return timer.timeit(count) / count


def _first_turn(timer: timeit.Timer) -> float:
    """Calls until the turn is over, since their number is not yet known."""
    settle()
    calls, elapsed = 1, timer.timeit(1)
    while elapsed < TURN / 2:
        elapsed += timer.timeit(calls)
        calls *= 2
    return elapsed / calls


def race(timers: dict[str, timeit.Timer]) -> Times:
    """The median of the rounds, in which the contenders take turns. Each has run before."""
    first = {name: _first_turn(timer) for name, timer in timers.items()}
    rounds = [first] + [
        {name: _turn(timer, max(1, round(TURN / first[name]))) for name, timer in timers.items()}
        for _ in range(2 if sum(first.values()) > LONG_ROUND else 4)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in timers}
