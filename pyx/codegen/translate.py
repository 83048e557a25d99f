"""Run Cython on a folder's modules: ``translate.py OUTPUT_FOLDER DEPFILE SOURCE... -- OPTION...``.

They share one process, since Cython takes longer to start than to translate a small module.
"""

import gc
import sys
from pathlib import Path

from Cython.Compiler import CmdLine, Main


def inputs_of(output: Path) -> list[str]:
    """What Cython read to write it, as a depfile spells them."""
    text = Path(f"{output}.dep").read_text()
    return [line.strip(" \\") for line in text.splitlines()[1:]]


def is_fresh(output: Path) -> bool:
    try:
        newest = max(Path(name).stat().st_mtime for name in inputs_of(output))
        return newest <= output.stat().st_mtime
    except OSError:
        return False


def main(folder: Path, depfile: Path, sources: list[Path], flags: list[str]) -> int:
    outputs = [folder / f"{source.stem}.c" for source in sources]
    for source, output in zip(sources, outputs, strict=True):
        if not is_fresh(output):
            options, _ = CmdLine.parse_command_line([*flags, "-M", str(source), "-o", str(output)])
            name = f"tensorops._core.{source.stem}"
            if Main.compile_single(str(source), options, name).num_errors:
                output.unlink(missing_ok=True)
                return 1
    read = sorted({name.replace(" ", r"\ ") for output in outputs for name in inputs_of(output)})
    depfile.write_text(f"{outputs[0]}: {' '.join(read)}\n")
    return 0


if __name__ == "__main__":
    gc.disable()  # Cython spends a quarter of its time in the collector, and frees next to nothing
    end = sys.argv.index("--")
    folder, depfile, *sources = map(Path, sys.argv[1:end])
    sys.exit(main(folder, depfile, sources, sys.argv[end + 1 :]))
