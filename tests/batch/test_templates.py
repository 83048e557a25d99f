"""A batch binds captured jobs to its items, but only if every step of its body can be replayed."""

import numpy as np
import pytest
from fusion_oracle import assert_alike, taking
from tensorops._core.fusing.helpers import REPLAYABLE

import tensorops as to
from tensorops._core import counts


def formula(x):
    return -x * 2 + 1


@pytest.fixture
def items(rng):
    return list(rng.random((20, 300)))


def test_later_items_are_only_bound(items):
    with taking("bound_item", len(items) - 2):
        assert_alike(to.batch.map(formula, items), list(map(formula, items)))


def test_a_helper_that_is_not_listed_spoils_the_recording(items):
    before = counts()["bound_item"]
    REPLAYABLE.remove("unary")
    try:
        assert_alike(to.batch.map(formula, items), list(map(formula, items)))
    finally:
        REPLAYABLE.add("unary")
    assert counts()["bound_item"] == before


def test_a_count_of_calls_is_not_replayed(items):
    calls = []
    results = to.batch.map(lambda x: calls.append(0) or x + len(calls), items)
    assert_alike(results, [x + n for n, x in enumerate(items, 1)])
    assert np.shape(calls) == (len(items),)
