"""``python -m tensorops``: run a program with its array maths fused, or else the demo."""

import builtins
import os
import sys
import types

from tensorops import _launcher

_USAGE = """\
usage: python -m tensorops [--exact] [--profile] [--compare] (script.py | -m module) [ARGS ...]"""
_HELP = f"""\
{_USAGE}

Run a Python program as if its top level were a fused function, so that the functions it calls are
fused too. What follows the program is its own. With no arguments, run a demo.

  --exact    give every bit of the plain run, at some cost in speed
  --profile  print the costliest lines at the end
  --compare  run the program twice, plain and fused, with the same arguments and standard input;
             then print both times, and whether the output and the exit code were the same"""
_OPTIONS = "--exact", "--profile", "--compare"


def _complaint(text: object, code: int) -> SystemExit:
    print(f"python -m tensorops: {text}", file=sys.stderr)
    return SystemExit(code)


def _parsed(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and what Python itself would be given. argparse would import too much."""
    count = next((n for n, text in enumerate(arguments) if text not in _OPTIONS), len(arguments))
    options, (first, *rest) = arguments[:count], arguments[count:] or [""]
    if first in ("-h", "--help"):
        print(_HELP)
        raise SystemExit(0)
    if first.startswith("-m") and first != "-m":
        first, rest = "-m", [first[2:], *rest]
    if not first or (first == "-m" and not rest):
        raise _complaint(f"a program is required\n{_USAGE}", 2)
    if first.startswith("-") and first not in ("-", "-m"):
        raise _complaint(f"unrecognized arguments: {first}\n{_USAGE}", 2)
    return options, [first, *rest]


def _hide_our_frames(error: BaseException) -> None:
    """From the report of an uncaught error, for which Python is about to call its hook."""
    traceback, hook = error.__traceback__, sys.excepthook
    ours = globals(), vars(_launcher), vars(sys.modules["runpy"])
    while traceback is not None and any(traceback.tb_frame.f_globals is each for each in ours):
        traceback = traceback.tb_next

    def report(kind: type[BaseException], value: BaseException, _: object) -> None:
        sys.excepthook, sys.last_traceback = hook, traceback
        hook(kind, value.with_traceback(traceback), traceback)

    sys.excepthook = report


def main(arguments: list[str]) -> None:
    """Run the program, which ends the process in its own way."""
    options, (first, *rest) = _parsed(arguments)
    if "--compare" in options:
        with _launcher.standard_modules():
            from tensorops._compare import compare
        sys.exit(compare([each for each in options if each != "--compare"], [first, *rest]))
    mode = os.environ.get("TENSOROPS_FUSE") or "auto"
    if "--exact" in options and mode != "off" and "exact" not in mode:  # its workers see this too
        os.environ["TENSOROPS_FUSE"] = "exact" if mode == "auto" else f"{mode},exact"
    program, runner = types.ModuleType("__main__"), sys.modules["__main__"]
    names = vars(program)
    names["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        names["__annotations__"] = {}
    sys.modules["__main__"], sys.modules["tensorops.__main__"] = program, runner
    is_module = first == "-m"
    sys.argv = [first, *rest[is_module:]]
    try:
        if is_module:
            source, path = _launcher.find_module(rest[0], names)
            sys.argv[0] = path
        else:
            source, path = _launcher.find_script(first, names)
        _launcher.run(source, path, names, "--profile" in options)
    except _launcher.NotFound as error:
        raise _complaint(*error.args) from None
    except BaseException as error:
        if sys.flags.inspect or not isinstance(error, SystemExit):
            _hide_our_frames(error)
        raise


if __name__ == "__main__":
    if not hasattr(sys.modules["tensorops"], "fuse"):  # it has left out its imports, for our sake
        del sys.modules["tensorops"]
        sys.modules["tensorops.__main__"] = sys.modules["__main__"]
    if len(sys.argv) > 1:
        main(sys.argv[1:])
    else:
        from tensorops import _demo

        sys.exit(_demo.main())
