"""An import ends a pass only if it could run code."""

import builtins
import importlib
import sys
import types

import numpy as np
import pytest
from fusion_oracle import check, counting

import tensorops as to

pytestmark = pytest.mark.once


def by_statements(x):
    y = x * 2
    import os.path
    from math import pi, tau

    import scipy.special as special

    return special.erf(y) * pi + tau * len(os.path.sep)


def by_name(x):
    return x * 2 + importlib.import_module("math").pi


@pytest.mark.parametrize("body", [by_statements, by_name])
def test_what_is_loaded_leaves_one_pass(body):
    x = np.linspace(0, 1, 50_000)
    check(body, x, ulps=4)
    with counting() as counts:
        to.fuse(body)(x)
    assert counts.runs == 1


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Its module `late` zeroes `kit.x` as it loads."""
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/__init__.py").write_text("import numpy\nx = numpy.ones(50_000)\n")
    (tmp_path / "kit/late.py").write_text("import kit\nkit.x[:] = 0\nname = 1\n")
    monkeypatch.syspath_prepend(tmp_path)

    def body_with(statement):
        source = f"import importlib\ndef f(x):\n    y = x * 2\n    {statement}\n    return y + x\n"
        (tmp_path / "kit/body.py").write_text(source)
        return to.fuse(importlib.import_module("kit.body").f), sys.modules["kit"]

    yield body_with
    for name in ("kit", "kit.late", "kit.body"):
        sys.modules.pop(name, None)


def zero(array):
    array[:] = 0


@pytest.mark.parametrize(
    "statement",
    [
        "import kit.late",
        "import math, kit.late as late",
        "from kit import late",
        "from kit.late import name",
        "from . import late",
        "from .late import name",
        "importlib.import_module('kit.late')",
        "importlib.import_module('.late', 'kit')",
    ],
)
def test_a_first_import_runs_after_what_came_before(package, statement):
    f, kit = package(statement)
    with counting() as first:
        assert (f(kit.x) == 2).all()
    with counting() as second:
        assert (f(kit.x + 1) == 3).all()
    assert first.runs == 2
    assert second.runs == (2 if statement.endswith("'kit')") else 1)


@pytest.mark.parametrize("way", ["member", "path", "hook", "class"])
def test_a_loaded_module_that_still_runs_code(package, monkeypatch, way):
    f, kit = package("from odd import name")
    odd = types.ModuleType("odd")
    monkeypatch.setitem(sys.modules, "odd", odd)
    odd.name, real = 1, builtins.__import__
    if way == "hook":

        def hook(name, *args, **kwargs):
            if name == "odd":
                zero(kit.x)
            return real(name, *args, **kwargs)

        monkeypatch.setattr(builtins, "__import__", hook)
    elif way == "class":
        odd.__class__ = type("Lazy", (types.ModuleType,), {"name": property(lambda _: zero(kit.x))})
    else:
        odd.__getattr__ = lambda _: zero(kit.x) or []
        if way == "member":
            odd.__path__ = []
            del odd.name
    with counting() as counts:
        assert (f(kit.x) == 2).all()
    assert counts.runs == 2


def test_a_local_that_it_replaces_ends_after_what_came_before():
    class Eraser:
        def __init__(self, x):
            self.x = x

        def __del__(self):
            zero(self.x)

    def body(x):
        held = Eraser(x)
        y = x * 2
        import math as held  # noqa: F811

        return y + x * held.pi

    assert (check(body, np.ones(50_000)) == 2).all()
