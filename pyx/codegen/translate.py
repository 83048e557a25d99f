"""Run Cython on a folder's modules: ``translate.py FOLDER OUTDIR DEPFILE SOURCE... -- OPTION...``.

They share one process, since Cython takes longer to start than to translate a small module.
``translate.py OUTPUT`` writes the module that holds Cython's own helpers for all of them.
"""

import gc
import re
import sys
from pathlib import Path
from typing import NamedTuple

from Cython.Compiler import Options

# The default of 8 makes every view a large struct, which the C compiler must then take apart.
Options.buffer_max_dims = 2

from Cython.Build import SharedModule  # noqa: E402
from Cython.Compiler import CmdLine, Main  # noqa: E402

CORE = "tensorops._core."
SHARED = f"{CORE}cython_shared"  # the helpers that each module would otherwise compile

CATCH = r"\s*if \(__Pyx_GetException\(&\w+, &\w+, &(\w+)\) < 0\) __PYX_ERR\(.*\)"
AT_IMPORT = "Import(Type|FromPxd)|Export|ApiExport|GetVtable|PyCode_New|check_binary_version"


class Adjustment(NamedTuple):
    """A change to Cython's C. It must apply wherever the sign is, or the build fails."""

    sign: str
    pattern: str
    replacement: str


ADJUSTMENTS = [
    # A function adds itself to a traceback only if TRACEBACKS is set.
    Adjustment(
        '__Pyx_AddTraceback("',
        r'(?m)^( +)(__Pyx_AddTraceback\(".*\);$)(?!\s*if \(__Pyx_GetE)',
        r"\1if (TRACEBACKS) \2",
    ),
    # An `except` or a `with` counts on a traceback, so None stands for it until a bare `raise`.
    Adjustment(
        "if (__Pyx_GetException(&__pyx_t",
        rf'(__Pyx_AddTraceback\(".*\);{CATCH})',
        r"if (TRACEBACKS) \1\nif (!\2) \2 = Py_NewRef(Py_None);",
    ),
    Adjustment(
        "__Pyx_ErrRestoreWithState(__pyx_t",
        r"(__Pyx_ErrRestoreWithState\(\w+, \w+, (__pyx_t_\d+)\);)",
        r"if (\2 == Py_None) Py_CLEAR(\2);\n\1",
    ),
    # More of what runs only at import, and so is not worth optimising.
    Adjustment(
        "__Pyx_check_binary_version(",
        rf"\nstatic (?=\w+ \*?__Pyx_({AT_IMPORT})\w*\()",
        "\nstatic CYTHON_SMALL_CODE ",
    ),
    # See kernels/view.pxd.
    Adjustment("independent();", r"(?s)independent\(\);(.*?)\bfor \(", r"\1INDEPENDENT_LOOP for ("),
]


def find_declarations_in_pyx() -> None:
    """Cython would look for those of ``tensorops._core.x.y`` under tensorops/_core."""
    find = Main.Context.find_pxd_file
    Main.Context.find_pxd_file = lambda context, name, *args, **kwargs: find(
        context, type(name)(name.removeprefix(CORE)), *args, **kwargs
    )


def inputs_of(output: Path) -> list[str]:
    """What Cython read to write it, as a depfile spells them."""
    text = Path(f"{output}.dep").read_text()
    return [line.strip(" \\") for line in text.splitlines()[1:]]


def is_fresh(output: Path) -> bool:
    try:
        newest = max(Path(name).stat().st_mtime for name in [__file__, *inputs_of(output)])
        return newest <= output.stat().st_mtime
    except OSError:
        return False


def adjusted(code: str) -> str:
    """The C, with what Cython has no way to say."""
    for sign, pattern, replacement in ADJUSTMENTS:
        is_needed = sign in code
        code, count = re.subn(pattern, replacement, code)
        if is_needed and not count:
            raise SystemExit(f"translate.py: this Cython's C does not match {pattern!r}")
    return code


def write_shared(output: str) -> int:
    options, _ = CmdLine.parse_command_line(
        ["-3", "-X", "freethreading_compatible=True", f"--generate-shared={output}"]
    )
    options.module_name = SHARED
    error, _ = SharedModule.generate_shared_module(options)
    Path(output).write_text(adjusted(Path(output).read_text("utf-8")), "utf-8")
    return int(bool(error))


def main(package: str, folder: Path, depfile: Path, sources: list[Path], flags: list[str]) -> int:
    find_declarations_in_pyx()
    outputs = [folder / f"{source.stem}.c" for source in sources]
    has_failed = False
    for source, output in zip(sources, outputs, strict=True):
        if not is_fresh(output):
            arguments = [*flags, f"--shared={SHARED}", "-M", str(source), "-o", str(output)]
            options, _ = CmdLine.parse_command_line(arguments)
            name = f"{CORE}{package}.{source.stem}"
            if Main.compile_single(str(source), options, name).num_errors:
                output.unlink(missing_ok=True)
                has_failed = True
            else:
                output.write_text(adjusted(output.read_text("utf-8")), "utf-8")
    if has_failed:
        return 1
    read = sorted({name.replace(" ", r"\ ") for output in outputs for name in inputs_of(output)})
    depfile.write_text(f"{outputs[0]}: {' '.join(read)}\n")
    return 0


if __name__ == "__main__":
    gc.disable()  # Cython spends a quarter of its time in the collector, and frees next to nothing
    if len(sys.argv) == 2:
        sys.exit(write_shared(sys.argv[1]))
    end = sys.argv.index("--")
    folder, depfile, *sources = map(Path, sys.argv[2:end])
    sys.exit(main(sys.argv[1], folder, depfile, sources, sys.argv[end + 1 :]))
