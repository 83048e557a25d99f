"""Render a Tempita template with the op table in scope: ``render.py TEMPLATE OUTPUT``."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from Cython import Tempita

PYX = Path(__file__).resolve().parent


def render(template: Path) -> str:
    """The template's text, filled in."""
    table = SimpleNamespace(**runpy.run_path(str(PYX.parent / "tensorops" / "_table.py")))
    api = SimpleNamespace(**runpy.run_path(str(PYX / "api.py"), {"table": table}))
    names = {"table": table, "api": api, "HERE": template.parent}
    engine = Tempita.Template(template.read_text(), name=template.name)
    # One namespace for globals and locals, so that a template's helpers see each other.
    engine.default_namespace = names
    return str(engine.substitute(names))


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(render(Path(sys.argv[1])))
