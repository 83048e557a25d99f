"""What type checkers and other libraries see: annotations, the version and the array interface."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import assert_same

import tensorops as to
from tensorops._core import functions

PRELUDE = """\
import numpy as np
from numpy.typing import NDArray

import tensorops as to

Array = NDArray[np.float64]

@to.fuse
def bare(x: Array, *, gain: float = 1.0) -> Array:
    return x * gain

@to.fuse(strict=True, labels="keep")
def with_options(x: Array, *, gain: float = 1.0) -> Array:
    return x * gain

class Model:
    @to.fuse
    def method(self, x: Array, *, gain: float = 1.0) -> Array:
        return x * gain

array: Array = np.ones(3)
tensor = to.Tensor(array)
"""
FUSED = ["bare", "with_options", "Model().method"]
NDARRAY, TENSOR, STR = r"numpy\.ndarray\[.*", r"tensorops\.[\w.]*Tensor", r"(builtins\.)?str"
TYPES = {
    "to.exp(array)": NDARRAY,
    "to.add(array, 1)": NDARRAY,
    "to.exp(tensor)": TENSOR,
    "to.add(array, tensor)": TENSOR,
    "tensor.exp() * 2": TENSOR,
    "to.__version__": STR,
    "bare.explain(array)": STR,
    "with_options.explain(array)": STR,
}
RIGHT_CALLS = [f"{name}(array, gain=2.0)" for name in FUSED]
WRONG_CALLS = {
    f"{name}({arguments})": code
    for name in FUSED
    for arguments, code in [
        ("", "call-arg"),
        ("array, loss=2.0", "call-arg"),
        ("array, gain='high'", "arg-type"),
    ]
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """What mypy says of a user's file, by the text of the line that it says it of."""
    pytest.importorskip("mypy")
    folder = tmp_path_factory.mktemp("typing")
    lines = [*PRELUDE.splitlines(), *RIGHT_CALLS, *WRONG_CALLS]
    lines += [f"reveal_type({expression})" for expression in TYPES]
    (folder / "user.py").write_text("\n".join(lines) + "\n")
    # mypy cannot follow an editable install, whose generated stubs are in the build folder.
    built, source = Path(functions.__file__).parents[2], Path(to.__file__).parents[1]
    path = {} if built == source else {"MYPYPATH": f"{built}{os.pathsep}{source}"}
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stdout + done.stderr
    messages = {}
    for number, message in re.findall(r"^user\.py:(\d+): (.*)", done.stdout, re.MULTILINE):
        messages.setdefault(lines[int(number) - 1], []).append(message)
    return messages


def test_correct_code_has_no_errors(report):
    errors = {
        line: messages
        for line, messages in report.items()
        if line not in WRONG_CALLS and any(text.startswith("error") for text in messages)
    }
    assert errors == {}


@pytest.mark.parametrize("call", WRONG_CALLS)
def test_a_fused_function_keeps_its_parameters(call, report):
    codes = re.findall(r"\[([a-z-]+)\]$", "\n".join(report.get(call, [])), re.MULTILINE)
    assert {WRONG_CALLS[call], "call-overload"} & set(codes)


@pytest.mark.parametrize("expression", TYPES)
def test_results_have_their_types(expression, report):
    message = report[f"reveal_type({expression})"][-1]
    assert re.fullmatch(f'note: Revealed type is "{TYPES[expression]}"', message)


def test_the_version():
    assert type(to.__version__) is str
    assert to.__version__ == to.info()["version"]


VIEWS = {
    "contiguous": lambda x: x,
    "strided": lambda x: x[::2, 1::3],
    "reversed": lambda x: x[::-1],
    "transposed": lambda x: x.swapaxes(0, 1),
}


@pytest.mark.parametrize("view", VIEWS)
def test_the_array_interface_describes_the_tensors_own_memory(view):
    array = VIEWS[view](np.arange(48, dtype="float32").reshape(6, 8))
    for writeable in (True, False):
        array.flags.writeable = writeable
        tensor = to.Tensor(array)
        seen = np.asarray(SimpleNamespace(__array_interface__=tensor.__array_interface__))
        assert_same(seen, array)
        assert np.shares_memory(seen, array) and seen.flags.writeable == writeable


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((6, 8), "uint8"), ((6, 8, 3), "uint8"), ((6, 8), "float32")], ids=str
)
def test_pillow_takes_a_tensor(shape, dtype, view, rng):
    image = pytest.importorskip("PIL.Image")
    pixels = VIEWS[view](rng.integers(0, 100, shape).astype(dtype))
    for actual, wanted in [
        (image.fromarray(to.Tensor(pixels)), image.fromarray(pixels)),
        (to.fuse(lambda x: image.fromarray(x * 2))(pixels), image.fromarray(pixels * 2)),
    ]:
        assert (actual.mode, actual.size) == (wanted.mode, wanted.size)
        assert actual.tobytes() == wanted.tobytes()
