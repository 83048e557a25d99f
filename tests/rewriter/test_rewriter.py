"""The rewriter alone, on Python that was not written for it: the standard library's."""

import importlib
import inspect
import types

import pytest
from oracle import run_python

from tensorops._fusing.routines import routine_of

MODULES = """
    argparse ast asyncio.base_events asyncio.tasks configparser dataclasses difflib email.message
    enum fractions inspect json.encoder pathlib pickle pprint re._parser statistics tarfile textwrap
    traceback typing
"""


def functions_in(module):
    for value in list(vars(module).values()):
        for member in [value, *(vars(value).values() if isinstance(value, type) else ())]:
            function = getattr(member, "__func__", member) if callable(member) else None
            if isinstance(function, types.FunctionType) and (
                function.__code__.co_filename == module.__file__
                and function.__code__.co_name != "__annotate__"  # which the compiler writes
            ):
                yield function


@pytest.mark.parametrize("name", MODULES.split())
@pytest.mark.slow
def test_every_function_is_rewritten_unless_it_reads_its_frame(name):
    functions = set(functions_in(importlib.import_module(name)))
    assert functions or name == "pathlib"
    for function in functions:
        routine = routine_of(function)
        routine.rewrite(function)
        assert routine.code or "may look at any local" in routine.refusal, function
        assert not routine.code or inspect.CO_GENERATOR & (
            routine.code.co_flags ^ function.__code__.co_flags
        ) == 0  # fmt: skip


# Each test's method is fused, and the library's code counts as the user's, so all of it is entered.
UNDER_THEIR_OWN_TESTS = """
    import importlib, io, sys, unittest
    import tensorops as to
    from tensorops._fusing import routines

    rewritten = []
    rewrite = routines._Routine.rewrite
    routines._Routine.rewrite = lambda *args: rewritten.append(rewrite(*args))
    routines.is_users = lambda path: "unittest" not in path

    def failures():
        suite = unittest.defaultTestLoader.loadTestsFromName("test.test_{name}")
        result = unittest.TextTestRunner(io.StringIO()).run(suite)
        return {{test.id(): text for test, text in result.failures + result.errors}}

    before = failures()
    unittest.TestCase._callTestMethod = lambda self, method: to.fuse(method)()
    for test, text in failures().items():
        assert test in before or "TestTracing" in test, test + text  # a tracer sees the helpers
    print(len(rewritten))
"""
SUITES = """
    augassign compare configparser dictcomps difflib fractions fstring genexps listcomps
    named_expressions patma pprint scope textwrap unpack with yield_from
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", SUITES.split())
def test_the_standard_librarys_own_tests(name):
    pytest.importorskip(f"test.test_{name}")
    assert int(run_python(UNDER_THEIR_OWN_TESTS.format(name=name)).split()[-1]) > 0
