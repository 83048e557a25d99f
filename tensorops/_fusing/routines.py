"""Whose a function is, and its rewritten code."""

import contextlib
import functools
import inspect
import opcode
import os
import sys
import weakref
from types import CodeType, FunctionType
from typing import Any

from tensorops._core import Routine, is_from_a_signal
from tensorops._fusing import cold
from tensorops._fusing.overhead import compiling
from tensorops._rewriter.compiler import HELPERS, class_of, compiled, with_originals
from tensorops._rewriter.decompiler import decompiled
from tensorops._rewriter.scopes import evaluates_unseen_text, frame_reader, own_locals
from tensorops._rewriter.sources import Source, source_of
from tensorops._rewriter.statements import Rewriter

_STANDARD_LIBRARY = os.path.join(os.path.dirname(inspect.__file__), "")
_PAUSES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_LOOPING = {number for name, number in opcode.opmap.items() if "BACKWARD" in name}
# These are often handed arrays, but have no array maths to fuse.
_PASSED_OVER = {"tensorops", "inspect", "logging", "warnings"}
# A library's function of so few lines is quicker to rewrite than a pass is to cut in two.
_MOST_SHORT_LINES = 8
# In nanoseconds: to rewrite any function and each byte of its code, and what fusing saves on an
# element in any function and for each of its operators.
_REWRITING, _REWRITING_A_BYTE, _SAVING, _SAVING_AN_OPERATOR = 400_000, 6000, 4, 1
_MAPS = "tensorops._fusing.maps"  # whose loops are the only code but the user's for the machine
# The way from a command-line framework's entry point to the user's function.
_COMMAND_LINES = {"click", "typer", "fire", "absl", "cyclopts"}
_WAY_TO_MAIN = {
    "__call__", "main", "_main", "invoke", "run", "_run_main", "wrapper", "new_func", "Fire",
    "_Fire", "_CallAndUpdateTrace",
}  # fmt: skip


@functools.lru_cache(maxsize=1024)  # a profile asks at every op
def is_users(path: str) -> bool:
    """Whether the source file belongs to no installed library, nor to Python itself."""
    is_installed = any(f"{os.sep}{kind}-packages{os.sep}" in path for kind in ("site", "dist"))
    return not (is_installed or path.startswith(("<frozen ", _STANDARD_LIBRARY)))


def package_of(names: dict[str, object]) -> str:
    """For a module's globals."""
    return str(names.get("__name__")).partition(".")[0]


def _known_names(function: FunctionType) -> dict[str, object]:
    """What the names that it uses stand for now. A method's class stands in for ``self``."""
    code, names = function.__code__, function.__globals__
    known = {name: names[name] for name in {*code.co_names} - {*code.co_varnames} if name in names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it is empty
            known[name] = cell.cell_contents
    if code.co_varnames[:1] == ("self",):
        known["self"] = names.get(class_of(code) or "")
    return known


class _Routine(Routine):
    _read: tuple[Source, cold.Surroundings] | str | None = None

    @compiling()
    def compile(self, function: FunctionType) -> Any:
        is_wanted = self.is_users or function.__module__ == _MAPS
        read = self._source_of(function) if is_wanted and not self.pauses else None
        return cold.function_program(read[1]) if isinstance(read, tuple) else None

    def _source_of(self, function: FunctionType) -> tuple[Source, cold.Surroundings] | str:
        """Or why it must run as it is."""
        self._read = self._read or _read(function)
        return self._read

    @compiling()
    def rewrite(self, function: FunctionType) -> None:
        try:
            self._rewrite(function)
        except RecursionError:
            if len(inspect.stack(0)) < sys.getrecursionlimit() // 2:  # or it may yet succeed
                self.refuse("its expressions are nested too deeply")
        except SyntaxError:
            self.refuse("Python would not compile it again, perhaps for blocks nested too deeply")
        except Exception as error:
            if is_from_a_signal(error):
                raise
            self.refuse(f"the rewriter failed on it, with {error!r}")

    def _rewrite(self, function: FunctionType) -> None:
        code, read = function.__code__, self._source_of(function)
        if isinstance(read, str):
            return self.refuse(read)
        source, surroundings = read
        rewriter = Rewriter(source.body, surroundings.own, class_of(code))
        body = rewriter.function(source.parameters, code.co_cellvars, code.co_freevars, self.pauses)
        made = with_originals(
            compiled(code, source.parameters, body, source.imported), source.originals
        )
        cells = [
            -1 if name == HELPERS else code.co_freevars.index(name) for name in made.co_freevars
        ]
        if rewriter.loops:
            cold.remember(rewriter.loops, surroundings)
            weakref.finalize(made, cold.forget, list(rewriter.loops)).atexit = False
        return self.accept(made, tuple(cells))


def _read(function: FunctionType) -> tuple[Source, cold.Surroundings] | str:
    code = function.__code__
    source = source_of(code, function.__globals__) or decompiled(code)
    if source is None:
        return "its source is missing, or has changed since it was imported"
    if reader := frame_reader(source.body, code):
        return f"it uses {reader}, which may look at any local"
    own = own_locals(source.body, code, is_users(code.co_filename))
    if evaluates_unseen_text(source.body, code, _known_names(function)):
        own = {name for name in own if not name.isidentifier()}
    # With a copy of the code, or this record would keep alive the code that it lasts as long as.
    return source, cold.Surroundings(code.replace(), source.body, own)


def _price(code: CodeType) -> float:
    operators = code.co_code[::2].count(opcode.opmap["BINARY_OP"])
    cost = _REWRITING + _REWRITING_A_BYTE * len(code.co_code)
    return cost / (_SAVING + _SAVING_AN_OPERATOR * operators)


def routine_of(function: FunctionType) -> Routine:
    """Nothing is rewritten until the function is entered."""
    code, package = function.__code__, package_of(function.__globals__)
    is_passed_over = package in _PASSED_OVER and function.__module__ != "tensorops._demo"
    leads_to_main = package in _COMMAND_LINES and code.co_name in _WAY_TO_MAIN
    always_entered = not is_passed_over and (is_users(code.co_filename) or leads_to_main)
    is_short = len({line for *_, line in code.co_lines()}) <= _MOST_SHORT_LINES
    pauses, has_loop = bool(code.co_flags & _PAUSES), not _LOOPING.isdisjoint(code.co_code[::2])
    routine = _Routine(always_entered, pauses, is_short, has_loop, _price(code))
    if is_passed_over:
        routine.refuse("")
    return routine
