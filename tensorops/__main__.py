"""``python -m tensorops``: run a program with its array maths fused, or else the demo."""

import argparse
import ast
import builtins
import contextlib
import gc
import importlib.machinery
import os
import runpy
import sys
import types
from typing import Any, NoReturn

from tensorops._core import MODE, make_all_exact
from tensorops._fusing.profiler import profile
from tensorops._fusing.programs import fusing, rewritten_module
from tensorops._rewriter.compiler import compiled_again, unwarned


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tensorops",
        usage="%(prog)s [--exact] [--profile] (script.py | -m module) [ARGS ...]",
        description="Run a Python program as if its top level were a fused function, so that the "
        "functions it calls are fused too. With no arguments, run a demo.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--exact",
        action="store_true",
        help="give every bit of the plain run, at some cost in speed",
    )
    parser.add_argument(
        "--profile", action="store_true", help="print the costliest lines at the end"
    )
    parser.add_argument(
        "-m", action="store_true", dest="is_module", help="the program is a module's name"
    )
    parser.add_argument(
        "program", help="the script, or the module; what follows it is the program's own"
    )
    return parser


def _script(path: str, names: dict[str, Any]) -> tuple[str | bytes, str]:
    """Its source and file name. `names` and ``sys.path`` become what Python would make them."""
    if os.path.isdir(path) or path.endswith((".zip", ".pyz")):
        _set_first_path(os.path.abspath(path))
        del sys.modules["__main__"]
        return _module("__main__", names)
    if path == "-":
        _set_first_path("")
        names["__file__"] = "<stdin>"
        return sys.stdin.buffer.read(), "<stdin>"
    # Python tidies the path only on Windows.
    path = os.path.abspath(path) if os.name == "nt" else os.path.join(os.getcwd(), path)
    with open(path, "rb") as file:
        source = file.read()
    _set_first_path(os.path.dirname(os.path.realpath(path)))
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    names.update(__file__=path, __cached__=None, __loader__=loader)
    return source, path


def _set_first_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _module(name: str, names: dict[str, Any]) -> tuple[str | bytes, str]:
    # runpy has no public way to find a module without running it.
    _, spec, _ = runpy._get_module_details(name)  # type: ignore[attr-defined]
    names.update(__file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader)
    names.update(__package__=spec.parent, __spec__=spec)
    source = spec.loader.get_source(spec.name)
    if source is None:
        raise ImportError(f"{name} has no source")
    return source, spec.origin


def _compiled(source: str | bytes, path: str) -> types.CodeType:
    plain = compile(source, path, "exec", dont_inherit=True)  # with Python's errors and warnings
    try:
        return compiled_again(rewritten_module(unwarned(ast.parse, source)), path)
    except (SyntaxError, RecursionError):  # its blocks are nested too deeply to take ours
        return plain


def _fail(error: BaseException) -> NoReturn:
    """As Python does at an uncaught error, with none of the runner's frames."""
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_frame.f_globals is not vars(
        sys.modules["__main__"]
    ):
        traceback = traceback.tb_next
    hook = sys.excepthook

    def report(kind: Any, value: BaseException, _: Any) -> None:
        hook(kind, value.with_traceback(traceback), traceback)

    sys.excepthook = report
    raise error


def main(arguments: list[str]) -> None:
    """Run the program, which ends the process in its own way."""
    parser = _parser()
    own = next(
        (i for i, text in enumerate(arguments) if text[:1] != "-" or text == "-"), len(arguments)
    )
    options = parser.parse_args(arguments[: own + 1])
    if options.exact and MODE != "off":
        make_all_exact()
        os.environ["TENSOROPS_FUSE"] = "all,exact" if "all" in MODE else "exact"  # for its workers
    gc.freeze()  # or the program's collections would go through all that the runner has imported
    program, runner = types.ModuleType("__main__"), sys.modules["__main__"]
    names = vars(program)
    names["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        names["__annotations__"] = {}
    sys.argv = ["-m" if options.is_module else options.program, *arguments[own + 1 :]]
    try:
        source, path = (_module if options.is_module else _script)(options.program, names)
    except (OSError, ImportError) as error:
        parser.exit(2 if isinstance(error, OSError) else 1, f"{parser.prog}: {error}\n")
    sys.argv[0] = path if options.is_module else options.program
    sys.modules["__main__"], sys.modules["tensorops.__main__"] = program, runner
    with profile() if options.profile else contextlib.nullcontext() as report:
        try:
            code = _compiled(source, path)
            with fusing():
                exec(code, names)
        except SystemExit:
            raise
        except BaseException as error:
            _fail(error)
        finally:
            if report is not None:
                print(report, file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(sys.argv[1:])
    else:
        from tensorops import _demo

        sys.exit(_demo.main())
