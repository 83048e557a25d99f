"""``%load_ext tensorops``: IPython's later cells run fused."""

import ast
import contextlib
from typing import Any

from tensorops._fusing.profiler import profile
from tensorops._fusing.programs import fusing, rewritten_module

_MAGIC = "tensorops_profile"


class _Cells(ast.NodeTransformer):
    """Rewrites what runs during a cell: its own statements, and those of ``%time`` and the like."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.running: list[tuple[Any, contextlib.ExitStack]] = []  # each cell's record too

    def pre_run_cell(self, info: Any) -> None:
        self.running.append((info, stack := contextlib.ExitStack()))
        stack.enter_context(fusing())

    def post_run_cell(self, result: Any) -> None:
        # An empty cell has this event without the other.
        if self.running and (result is None or result.info is self.running[-1][0]):
            self.running.pop()[1].close()
        if not self.running and self not in self.shell.ast_transformers:
            self.shell.events.unregister("post_run_cell", self.post_run_cell)

    def visit(self, node: Any) -> Any:
        return rewritten_module(node) if self.running and isinstance(node, ast.Module) else node

    def profile_cell(self, line: str, cell: str) -> Any:
        """Run the cell fused, and show its costliest lines."""
        with profile() as report:
            self.shell.run_cell(cell)
        return report


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for ``%load_ext tensorops``."""
    cells = _Cells(shell)
    shell.ast_transformers.append(cells)
    shell.events.register("pre_run_cell", cells.pre_run_cell)
    shell.events.register("post_run_cell", cells.post_run_cell)
    shell.register_magic_function(cells.profile_cell, "cell", _MAGIC)


def unload_ipython_extension(shell: Any) -> None:
    """IPython calls this for ``%unload_ext tensorops``. The cell in hand still ends fused."""
    for cells in [each for each in shell.ast_transformers if isinstance(each, _Cells)]:
        shell.ast_transformers.remove(cells)
        shell.events.unregister("pre_run_cell", cells.pre_run_cell)
        shell.magics_manager.magics["cell"].pop(_MAGIC, None)
