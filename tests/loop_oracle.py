"""The oracle for the loop machine: the plain function, with no tolerance at all."""

import contextlib
import copy
import platform
import struct
import textwrap
import warnings

import numpy as np
from fusion_oracle import lines_of
from programs import function_of
from tensorops._core.fusing.tracer import force_loops

import tensorops as to
from tensorops._core import counts

# Elsewhere Python and NumPy may fuse a multiply with an add. The machine then leaves complex
# products, and draws that are scaled and shifted, to them.
NONE_IF_UNFUSED = 0 if platform.machine() in ("x86_64", "AMD64") else None


@contextlib.contextmanager
def forcing():
    """Every loop goes to the machine from its first round."""
    previous = force_loops(True)
    try:
        yield
    finally:
        force_loops(previous)


def described(value, seen=None):
    """All that a program could tell of it, including what it shares with the values seen so far."""
    seen = {} if seen is None else seen
    if isinstance(value, np.ndarray | list | dict):
        if id(value) in seen:
            return "again", seen[id(value)][0]
        seen[id(value)] = len(seen), value
    if isinstance(value, np.ndarray):
        flags = [value.flags[name] for name in "CFOWA"]
        strides = [step for step, n in zip(value.strides, value.shape, strict=True) if n > 1]
        data = described(value.tolist()) if value.dtype.kind == "O" else value.tobytes()
        base = described(value.base, seen) if isinstance(value.base, np.ndarray) else None
        return (
            type(value),
            value.dtype.str,
            value.shape,
            strides * (value.size > 0),
            flags,
            data,
            base,
        )
    if isinstance(value, np.generic):
        return type(value), repr(value) if value.dtype.char in "gG" else value.tobytes()
    if isinstance(value, float | complex):
        return type(value), struct.pack("dd", value.real, value.imag)
    if isinstance(value, tuple | list):
        return type(value), [described(item, seen) for item in value]
    if isinstance(value, dict):
        return type(value), described(list(value.items()), seen)
    if isinstance(value, BaseException):
        return type(value), str(value), lines_of(value), type(value.__context__)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return value.random(3).tobytes(), value.standard_normal()
    if hasattr(value, "__dict__") and not callable(value):
        return type(value), described(vars(value), seen)
    return type(value), getattr(value, "__qualname__", value)


def observed(function, args):
    """Its result or its error, its arguments afterwards, and its warnings with their lines."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args)
        except Exception as error:
            result = error
    said = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
    return result, described((result, args)), said


def same(function, *args, handovers=None, raises=False, make=copy.deepcopy):
    """The machine must run it as Python does, and leave Python no more than so many steps."""
    if isinstance(function, str):
        function = function_of(textwrap.dedent(function).lstrip())
    names = dict(function.__globals__)
    result, *wanted = observed(function, make(args))
    assert raises is None or isinstance(result, Exception) == raises, result
    function.__globals__.clear()
    function.__globals__.update(names)
    before = counts()
    with forcing():
        ours, *actual = observed(to.fuse(function, exact=True), make(args))
    assert actual == wanted, f"{ours!r} is not {result!r}, for {args!r}"
    taken = {path: count - before[path] for path, count in counts().items()}
    assert taken["machine_run"], "the machine did not run"
    assert handovers is None or taken["handover"] <= handovers, taken
    return result


def repeated(statement, parameters="x, y", **names):
    """A function that runs it three times, so in its general form and then in its typed one."""
    lines = [f"def f({parameters}):", " results = []", " for _ in range(3):", "  r = None"]
    lines += [f"  {line}" for line in statement.splitlines()]
    return function_of("\n".join([*lines, "  results.append(r)", " return results\n"]), **names)
