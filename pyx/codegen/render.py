"""Render a Tempita template with the op table in scope: ``render.py TEMPLATE OUTPUT``."""

import importlib
import runpy
import sys
from pathlib import Path
from types import ModuleType

from Cython import Tempita

TABLE = Path(__file__).resolve().parents[2] / "tensorops" / "_table.py"


def load_table() -> ModuleType:
    """Make the table importable without the package around it, which may not be built yet."""
    package, table = ModuleType("tensorops"), ModuleType("tensorops._table")
    vars(table).update(runpy.run_path(str(TABLE)))
    sys.modules.update({"tensorops": package, "tensorops._table": table})
    return table


def render(template: Path) -> str:
    """The template's text, filled in."""
    # The manual is written from the built package.
    table = (
        importlib.import_module("tensorops._table") if template.match("*.md.in") else load_table()
    )
    names = {"table": table, "HERE": template.parent}
    engine = Tempita.Template(template.read_text(), name=template.name)
    # One namespace for globals and locals, so that a template's helpers see each other.
    engine.default_namespace = names
    return str(engine.substitute(names))


if __name__ == "__main__":
    text, output = render(Path(sys.argv[1])), Path(sys.argv[2])
    # Leaving an unchanged file alone spares its dependents a rebuild.
    if not output.exists() or output.read_text() != text:
        output.write_text(text)
