"""Libraries that look up the names in a text among their caller's locals."""

import functools

import numexpr
import numpy as np
import pandas as pd  # noqa: F401 (for the calls)
import pytest
from fusion_oracle import check
from numexpr import evaluate
from numexpr import evaluate as compute  # noqa: F401

import tensorops as to

FORMULA, AT_FORMULA, CONDITION, BLOCKS = "y + 1", "a * 0 + @y + 1", "a < @y", "y"
safely = functools.partial(numexpr.evaluate, casting="safe")
SIZE = 100_000

# Each gives 2 * x + 1, from a local `y` that it does not show.
CALLS = [
    "numexpr.evaluate(FORMULA)",
    "numexpr.evaluate(ex=FORMULA)",
    "numexpr.evaluate(text)",
    "numexpr.evaluate(f'{text[0]} + 1')",
    "numexpr.evaluate(text[0] + ' + 1')",
    "numexpr.evaluate(*[text])",
    "numexpr.validate(FORMULA) or numexpr.re_evaluate()",
    "evaluate(FORMULA)",
    "compute(FORMULA)",
    "safely(FORMULA)",
    "(run := numexpr.evaluate) and run(FORMULA)",
    "next(map(numexpr.evaluate, [FORMULA]))",
    "engine.evaluate(FORMULA)",
    "pd.eval(FORMULA)",
    "pd.DataFrame({'a': x}).eval(AT_FORMULA).to_numpy()",
    "pd.DataFrame({'a': x}).query(CONDITION).a.to_numpy() * 2 + 1",
    "np.asarray(np.bmat(BLOCKS))[0] + 1",
]


@pytest.fixture
def x():
    return np.arange(1.0, SIZE + 1)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("call", CALLS)
def test_a_text_from_anywhere_finds_a_local(call, x, module_of):
    source = f"""
        def f(x, text, engine=__import__("numexpr")):
            y = x * 2
            x = y / 2
            return {call}
    """
    module = module_of(source)
    vars(module).update({name: each for name, each in globals().items() if name[0] != "_"})
    assert np.array_equal(check(module.f, x, FORMULA), 2 * x + 1)


def imports_it(x):
    from numexpr import evaluate

    y = x * 2  # noqa: F841
    return evaluate(FORMULA)


def renames_it(x):
    from numexpr import evaluate as run

    y = x * 2  # noqa: F841
    return run(FORMULA)


def closing_over(run):
    def body(x):
        y = x * 2  # noqa: F841
        return run(FORMULA)

    return body


def reads_a_parameter(y):
    return evaluate(FORMULA)


def hands_it_on(x):
    return reads_a_parameter(x * 2)


@pytest.mark.parametrize("body", [imports_it, renames_it, closing_over(evaluate), hands_it_on])
def test_however_the_function_and_the_local_arrive(body, x):
    assert np.array_equal(check(body, x), 2 * x + 1)


@pytest.mark.parametrize(
    "call", ["evaluate(x)", "self.evaluate(x)", "self.model.eval()", "self.model.query * 2"]
)
def test_a_namesake_costs_no_pass(call, x, module_of):
    source = f"""
        def evaluate(x):
            return 1

        class Model:
            query = 1

            def eval(self):
                return 1

        class Search:
            model = Model()

            def evaluate(self, x):
                return 1

            def step(self, x):
                offset = {call}
                y = x * 2
                z = y + offset
                return z * z
    """
    listing = to.fuse(module_of(source).Search().step).explain(x)
    assert "pass 1" in listing and "pass 2" not in listing
