"""Short calls come to run whichever way is quicker. The clock here is made up."""

import pytest
from tensorops._core.threads.trials import Trials

pytestmark = pytest.mark.once
MICROSECOND, SECOND = 1e3, 1e9


def share_of_time_shared(trials, start, alone, together):
    """Over a second of calls, each of which takes so many microseconds."""
    time, shared = start, 0
    while time < start + SECOND:
        shares = trials.should_share(time, 20 * MICROSECOND)
        taken = (together if shares else alone) * MICROSECOND
        time, shared = time + taken, shared + taken * shares
    return shared / SECOND


@pytest.mark.parametrize("together", [5, 15, 20])
def test_threads_are_kept_unless_they_lose(together):
    assert share_of_time_shared(Trials(), SECOND, 20, together) > 0.97


def test_threads_that_lose_are_dropped_until_they_gain():
    trials = Trials()
    assert share_of_time_shared(trials, SECOND, 20, 24) < 0.06
    assert share_of_time_shared(trials, 2 * SECOND, 20, 12) > 0.85


def test_a_long_pause_brings_threads_back():
    trials = Trials()
    share_of_time_shared(trials, SECOND, 20, 40)
    assert not trials.should_share(2 * SECOND + 100 * MICROSECOND, 1)
    assert trials.should_share(3 * SECOND, 1)
