"""Run a program's top level as a fused function's body would run."""

import ast
import builtins
import contextlib
from collections.abc import Iterator
from types import CodeType

from tensorops._core import MODE, close_helpers, is_from_a_signal, top_level_helpers
from tensorops._fusing import cold
from tensorops._fusing.overhead import compiling
from tensorops._rewriter.compiler import HELPERS, compiled_again
from tensorops._rewriter.scopes import private_globals
from tensorops._rewriter.statements import Rewriter

_sites: list[int] = []  # of the loops in the top levels that are running


def _rewritten(module: ast.Module, private: set[str]) -> ast.Module:
    rewriter = Rewriter(module.body, set(), None)
    body = rewriter.module(private)
    cold.remember(rewriter.loops, None)
    _sites.extend(rewriter.loops)
    return ast.Module(body, module.type_ignores)


@compiling()
def _attempt(
    module: ast.Module, path: str, flags: int, private: set[str]
) -> tuple[ast.Module, CodeType] | None:
    """The rewriter may not know a later Python's syntax, or may nest its blocks too deeply."""
    try:
        rewritten = _rewritten(module, private)
        return rewritten, compiled_again(rewritten, path, flags)
    except Exception as error:
        if is_from_a_signal(error):
            raise
        return None


def rewritten_module(module: ast.Module) -> ast.Module:
    """It is to run inside `fusing`. Functions and classes that it defines stay as written."""
    made = MODE != "off" and _attempt(module, "<cell>", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, set())
    return made[0] if made else module


def compiled_module(module: ast.Module, script: CodeType, flags: int) -> CodeType:
    """The same as code, for the end of that script, with those ``__future__`` features."""
    path = script.co_filename
    made = MODE != "off" and _attempt(module, path, flags, private_globals(script))
    return made[1] if made else compiled_again(module, path, flags)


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
