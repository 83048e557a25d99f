"""Words for the places where work leaves the engine."""

import functools
import linecache
import os
import sys
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from tensorops._core import Cause, Handle, is_labelled, leaves
from tensorops._fusing.routines import is_users, package_of

_OPERATORS = {"getitem": "indexing", "setitem": "assignment by index", "matmul": "@"}
_NUMPYS_NAMES = ("np.", "ndarray.", "Generator.", "RandomState.", "indexing", "assignment", "@")
_HINTS = {
    Cause.COMPUTED_ELSEWHERE: "its operands are stored first, and fusing goes on after it",
    Cause.READ_A_VALUE: "all that it depends on ran first; np.where can decide for each element",
    Cause.RAN_UNSEEN_CODE: "it could change any array, so all that was pending ran first; "
    "move it before or after the array maths",
    Cause.STORED: "other code could look, so all that was pending ran first; "
    "keep steps in local variables, and store the results at the end",
    Cause.NOT_REWRITTEN: "it runs as it would without fuse, and so do the functions that it calls",
    Cause.WENT_COLD: "neither fusing nor the loop machine gained on it",
    Cause.ON_THE_MACHINE: "it works on numbers or on small arrays, with no passes",
}


class Line(NamedTuple):
    """A line of source."""

    path: str
    number: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.path)}:{self.number}"

    @property
    def text(self) -> str:
        return linecache.getline(self.path, self.number).strip()


@functools.lru_cache(maxsize=1024)  # a profile asks at every op
def _is_shown(module: str) -> bool:
    return module.partition(".")[0] not in ("tensorops", "numpy") or module == "tensorops._demo"


def running_line(of_user: bool = False) -> Line:
    """The innermost that is neither ours nor NumPy's; if asked, the user's own if there is one."""
    frame: FrameType | None = sys._getframe(1)
    found = None
    while frame is not None:
        if _is_shown(str(frame.f_globals.get("__name__"))):
            line = Line(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno)
            if not of_user or is_users(line.path):
                return line
            found = found or line
        frame = frame.f_back
    return found or Line("<unknown>", 0)


def name_of(culprit: Any) -> str:
    """A function, as its users would write it."""
    if culprit is None or isinstance(culprit, str):
        return culprit or "code"
    owner = getattr(culprit, "__self__", getattr(culprit, "__objclass__", None))
    name = getattr(culprit, "__name__", type(culprit).__name__)
    if isinstance(owner, np.ufunc):
        return f"{name_of(owner)}.{name}"
    if owner is not None and not isinstance(owner, type(sys)):
        return f"{(owner if isinstance(owner, type) else type(owner)).__name__}.{name}"
    module = getattr(culprit, "__module__", None)
    if getattr(np, name, None) is culprit:
        return f"np.{name}"
    if module == "_operator":
        return _OPERATORS.get(name, f"the operator {name}")
    if module in (None, "builtins", "__main__"):
        return str(name)
    return _public_name(str(module), name)


def _public_name(module: str, name: str) -> str:
    public = [part for part in module.replace("numpy", "np", 1).split(".") if part[:1] != "_"]
    return ".".join([*public, name])


def _numpy_function_running() -> str | None:
    """The Python function of NumPy's that the running line has called, if it has."""
    frame: FrameType | None = sys._getframe(1)
    found = None
    while frame is not None and (package := package_of(frame.f_globals)) in ("tensorops", "numpy"):
        if package == "numpy":
            found = _public_name(frame.f_globals["__name__"], frame.f_code.co_name)
        frame = frame.f_back
    return found


def arrays_in(values: Any) -> list[Any]:
    """Those that are not 0-d, at any depth."""
    return [
        value
        for value in leaves(values)
        if (isinstance(value, np.ndarray | Handle) and value.ndim) or is_labelled(value)
    ]


def describe(cause: Cause, culprit: Any, values: tuple[Any, ...]) -> str:
    """What happened, in a few words."""
    name = name_of(culprit)
    match cause:
        case Cause.COMPUTED_ELSEWHERE:
            if isinstance(culprit, np.ufunc) and "." not in name:  # private, as the FFT's are
                name = _numpy_function_running() or name
            is_numpys = name.startswith(_NUMPYS_NAMES)
            return f"{name} ran in NumPy" if is_numpys else f"{name} ran outside tensorops"
        case Cause.READ_A_VALUE:
            return f"{name if culprit else 'Python'} read a value"
        case Cause.STORED:
            return f"{name} was set" if culprit else "a value left the function's own locals"
        case Cause.NOT_REWRITTEN:
            return f"{name} cannot be fused: {values[0]}"
        case Cause.WENT_COLD:
            return "a loop went on as plain Python" + (f": {culprit}" if culprit else "")
        case Cause.ON_THE_MACHINE:
            return f"{name if culprit else 'a loop'} ran on the loop machine"
    if isinstance(culprit, str):  # a piece of syntax, such as "leaving a with block"
        return f"{name} may run other code"
    return f"{name} ran unfused" if culprit else "code that fuse does not follow ran"


def source_of_step(program: Any, step: Any) -> tuple[Line, str]:
    """For a step of the loop machine: its line, and the start of its text."""
    node = step.node
    line = Line(program.scope.code.co_filename, node.lineno)
    end = node.end_col_offset if node.end_lineno == node.lineno else None
    text = linecache.getline(*line).encode()[node.col_offset : end].decode(errors="replace").strip()
    return line, text[:57] + "..." if len(text) > 60 else text or "a step"


def hindrance(program: Any, step: Any) -> str:
    """Words for a step that the loop machine left to Python."""
    line, text = source_of_step(program, step)
    return f"Python had to run {text} at {line}"


def hint_for(cause: Cause) -> str:
    """What it means, and what to do about it."""
    return _HINTS[cause]
