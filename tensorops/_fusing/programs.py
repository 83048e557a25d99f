"""Run a program's top level as a fused function's body would run."""

import ast
import builtins
import contextlib
from collections.abc import Iterator

from tensorops._core import MODE, close_helpers, top_level_helpers
from tensorops._fusing import cold
from tensorops._rewriter.compiler import HELPERS
from tensorops._rewriter.statements import Rewriter

_sites: list[int] = []  # of the loops in the top levels that are running


def rewritten_module(module: ast.Module) -> ast.Module:
    """It is to run inside `fusing`. Functions and classes that it defines stay as written."""
    if MODE == "off":
        return module
    rewriter = Rewriter(module.body, set(), None)
    body = rewriter.module()
    cold.remember(rewriter.loops, None)
    _sites.extend(rewriter.loops)
    return ast.Module(body, module.type_ignores)


@contextlib.contextmanager
def fusing() -> Iterator[None]:
    """Top-level code has no closure, so it finds its helpers among the builtins."""
    names, helpers = vars(builtins), top_level_helpers()
    outer, names[HELPERS] = names.get(HELPERS), helpers
    try:
        yield
    finally:
        if outer is None:
            del names[HELPERS]
            cold.forget(_sites)
            _sites.clear()
        else:
            names[HELPERS] = outer
        close_helpers(helpers)
