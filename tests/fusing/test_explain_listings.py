"""What `explain` leaves out or folds, so that its listing can be read."""

import re

import numpy as np

import tensorops as to


def headings(body, *args):
    return re.findall(r"(?m)^(?:pass \d+|stop: \S+): (.*)", to.fuse(body).explain(*args))


def test_the_last_round_of_a_loop_is_counted_with_the_others():
    def body(x):
        for i in range(1, 5):
            x[i, :i] += x[i - 1, :i] * 2

    assert headings(body, np.ones((5, 5))) == [
        "(1,), (1,) -> (1,) (4 times, with other shapes too)"
    ]


def test_a_test_of_a_scalar_is_no_pass():
    def body(x):
        return 1 if x.max() < 2 else 0

    assert headings(body, np.ones(3)) == ["(3,) -> ()", "Python read a value"]


def test_a_refused_function_is_one_stop():
    [stop] = headings(lambda x: eval("x * 2"), np.ones(3))
    assert "cannot be fused: it uses eval" in stop


def test_a_builtin_that_only_holds_an_array_is_no_stop():
    def body(x, seen):
        seen.append(x)
        return iter(x) and x * 2

    assert headings(body, np.ones(3), []) == ["(3,) -> (3,)"]


def test_numpys_private_ufuncs_go_by_their_public_function():
    assert "np.fft.rfft ran in NumPy" in headings(lambda x: np.fft.rfft(x * 2), np.ones(100_000))


def test_a_long_pass_gives_its_lines(module_of):
    module = module_of("def f(x):\n" + "    x = x * x + 1\n" * 200 + "    return x\n")
    [summary] = headings(module.f, np.zeros(3))
    first, last = map(int, re.search(r":(\d+)-(\d+): 400 ops \(mul, add\) -> ", summary).groups())
    assert (first - module.f.__code__.co_firstlineno, last - first) == (1, 199)
