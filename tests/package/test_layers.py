"""A module imports only from its own layer and those below it, and never in a circle."""

import ast
import fnmatch
import graphlib
import itertools
import re
from os.path import basename
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TABLE, CODEGEN, CORE = "tensorops/_table", "pyx/codegen", "tensorops._core"
ENGINE = ["base", "scalar", "kernels", "threads", "run", "plan", "graph"]
FOLDERS = [*ENGINE, "lazy", "quick", "api", "fusing", "batch", "machine"]
# From the bottom. The build runs pyx/codegen before anything is compiled.
LAYERS = [TABLE, CODEGEN, *(f"pyx/{folder}" for folder in FOLDERS), "tensorops"]
SOURCE = re.compile(r"\w+\.(py|pyx|pxd)(\.in)?")
STATEMENT = re.compile(
    r"(?:^|[:;])[ \t]*(?:from[ \t]+([\w.*]+)[ \t]+)?c?import[ \t]+(\([^)]*\)|[^\n;}]+)",
    re.MULTILINE,
)


def python_imports(node):
    """Each import that can run, as (what follows `from`, a name that follows `import`)."""
    if isinstance(node, ast.Import):
        yield from (("", alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (("." * node.level + (node.module or ""), alias.name) for alias in node.names)
    for_types = isinstance(node, ast.If) and re.fullmatch(
        r"(\w+\.)?TYPE_CHECKING", ast.unparse(node.test)
    )
    for child in node.orelse if for_types else ast.iter_child_nodes(node):
        yield from python_imports(child)


def cython_imports(text):
    """The same for Cython and templates. A name that a template fills in becomes a wildcard."""
    text = re.sub(r'""".*?"""|#[^\n]*|\\\n', "", text, flags=re.DOTALL)
    text = re.sub(r"(?m)^( *)if (\w+\.)?TYPE_CHECKING:.*\n(\1 .*\n| *\n)*", "", text)
    text = re.sub(r"\{\{(?!py:).*?\}\}", "*", text)
    for origin, names in STATEMENT.findall(text):
        yield from ((origin, name.split()[0]) for name in re.findall(r"[\w*][^,()]*", names))


class Tree:
    """The sources under a folder. A module is a path without suffixes, so it includes its .pxd."""

    def __init__(self, root):
        self.files = {}
        for path in sorted([*root.glob("pyx/**/*"), *root.glob("tensorops/**/*")]):
            if SOURCE.fullmatch(path.name):
                self.files[path] = path.relative_to(root).as_posix().split(".")[0]
        self.named = {}
        for module in sorted(set(self.files.values())):
            for name in self.names_of(module):
                self.named.setdefault(name, []).append(module)

    @staticmethod
    def names_of(module):
        top, *parts = module.split("/")
        if top == "tensorops":
            return [".".join([top, *parts]).removesuffix(".__init__")]
        if module.startswith(CODEGEN + "/"):
            return [".".join(parts), parts[-1]]
        return [".".join([CORE, *parts]).removesuffix(".__init__")]

    def find(self, pattern):
        names = [name for name in self.named if fnmatch.fnmatchcase(name, pattern)]
        return [found for name in names for found in self.named[name]]

    def imports(self, path):
        """The project's modules that a file imports. One that is missing goes by its name."""
        module, text = self.files[path], path.read_text(encoding="utf-8")
        is_python = path.suffix == ".py"
        for origin, name in python_imports(ast.parse(text)) if is_python else cython_imports(text):
            if dots := len(origin) - len(origin.lstrip(".")):
                here = module.replace("pyx/", "tensorops/_core/")
                origin = ".".join([*here.split("/")[:-dots], origin[dots:]]).rstrip(".")
            wanted = f"{origin}.{name}" if origin else name
            found = [] if name == "*" else self.find(wanted)
            if not found or (origin == CORE and module.startswith("tensorops/")):
                found += self.find(origin)
            if not found and wanted.split(".")[0] == "tensorops":
                found = [origin or name]
            yield from (other for other in found if other != module)


def height(module):
    return next((n for n, layer in enumerate(LAYERS) if f"{module}/".startswith(f"{layer}/")), None)


def faults(root):
    tree, found, graph = Tree(root), set(), {}
    # The build keeps the C of all the compiled modules in one folder.
    compiled = sorted({module for path, module in tree.files.items() if ".pyx" in path.suffixes})
    for name, modules in itertools.groupby(sorted(compiled, key=basename), basename):
        if len(modules := list(modules)) > 1:
            found.add(f"{name} is the name of {' and '.join(modules)}")
    for path, module in tree.files.items():
        if height(module) is None:
            found.add(f"{module} is in no layer")
            continue
        for other in tree.imports(path):
            graph.setdefault(module, set()).add(other)
            if height(other) is None or other not in tree.files.values():
                found.add(f"{module} imports {other}, which is in no layer")
            elif height(other) > height(module):
                found.add(f"{module} imports upward from {other}")
            elif other.startswith(CODEGEN) and not (
                module.startswith(CODEGEN) or path.suffix == ".in"
            ):
                found.add(f"{module} imports {other}, which is for templates")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.add("a circle: " + " -> ".join(reversed(error.args[1])))
    return sorted(found)


def test_no_module_imports_upward_or_in_a_circle():
    assert faults(ROOT) == []


def test_the_check_sees_every_layer_and_its_imports():
    tree = Tree(ROOT)
    imported = {height(module) for path in tree.files for module in tree.imports(path)}
    assert imported == set(range(len(LAYERS)))


def test_the_check_sees_every_folder_of_the_python_layer():
    tree = Tree(ROOT)
    imported = {Path(module).parent for path in tree.files for module in tree.imports(path)}
    assert imported >= {path.parent.relative_to(ROOT) for path in ROOT.glob("tensorops/**/*.py")}


SOUND = {
    "tensorops/_table.py": "import typing",
    "pyx/codegen/signatures.py": "from tensorops._table import ROWS",
    "pyx/base/dtypes.pxd": "cimport numpy as cnp",
    "pyx/base/dtypes.pyx": '"""Use it so:\n\nimport tensorops\n"""\n# from tensorops import batch',
    "pyx/scalar/numbers.pxd": "from libc cimport math",
    "pyx/scalar/power.pxd": "from tensorops._core.scalar.numbers cimport (\n    real,\n    fma,\n)",
    "pyx/kernels/loops.pyx.in": "{{py: import signatures}}\n"
    "cimport tensorops._core.scalar.{{name}} as {{name}}",
    "pyx/plan/job.pyx": "from tensorops._core.plan.tiling cimport Axis",
    "pyx/plan/tiling.pxd": "from tensorops._core.base cimport dtypes",
    "pyx/api/functions.pyx": "from tensorops._table import ROWS",
    "tensorops/_core/__init__.py": "from tensorops._core.plan.job import Job",
    "tensorops/_tensor.py": "from tensorops._core import Job\nif TYPE_CHECKING:\n import tensorops",
    "tensorops/batch.py": "from tensorops import _tensor",
    "pyx/fusing/calls.pyx": "from tensorops._core.api cimport functions",
    "pyx/batch/items.pyx": "from tensorops._core.fusing.calls cimport call",
    "tensorops/_fusing/labelled/pandas.py": "from tensorops import _tensor",
    "tensorops/__init__.py": "from tensorops import batch",
}


def made_up(root, additions):
    for name in SOUND | additions:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{SOUND.get(name, '')}\n{additions.get(name, '')}\n")
    return root


def test_a_sound_tree_passes(tmp_path):
    assert faults(made_up(tmp_path, {})) == []


@pytest.mark.parametrize(
    ("name", "addition", "fault"),
    [
        ("pyx/base/dtypes.pxd", "from tensorops._core.scalar.numbers cimport real", "upward"),
        ("pyx/base/dtypes.pyx", "cimport cython, tensorops._core.scalar.power as power", "upward"),
        ("pyx/base/cpu.pxd.in", "cimport tensorops._core.scalar.{{name}} as {{name}}", "upward"),
        ("pyx/base/cpu.py", "from tensorops._core.api import functions", "upward"),
        ("pyx/plan/job.pyx", "def f():\n    import tensorops._core.api.functions", "upward"),
        (
            "pyx/plan/job.pxd",
            "from tensorops._core.api cimport (\n dispatch,\n functions)",
            "upward",
        ),
        ("pyx/api/functions.pyx", "from tensorops._core import Job", "upward"),
        ("pyx/api/functions.pyx", "from tensorops._tensor import Tensor", "upward"),
        ("tensorops/_table.py", "from tensorops._core.base.dtypes import CODES", "upward"),
        ("pyx/plan/tiling.pyx", "from tensorops._core.plan.job cimport Job", "circle"),
        ("pyx/scalar/numbers.pxd", "from tensorops._core.scalar.power cimport pow", "circle"),
        ("tensorops/_tensor.py", "def f():\n    from tensorops import batch", "circle"),
        ("tensorops/_tensor.py", "else:\n from . import batch", "circle"),
        ("tensorops/batch.py", "from tensorops import Tensor", "circle"),
        ("tensorops/_core/__init__.py", "from tensorops._tensor import Tensor", "circle"),
        ("pyx/api/functions.pyx", "from tensorops._core.fusing.calls cimport call", "upward"),
        ("pyx/fusing/calls.pyx", "from tensorops._fusing.labelled import pandas", "upward"),
        ("tensorops/_tensor.py", "from tensorops._fusing.labelled import pandas", "circle"),
        ("pyx/api/functions.pyx", "import signatures", "for templates"),
        ("pyx/api/functions.pyx", "from tensorops._core.gone cimport f", "no layer"),
        ("pyx/extras/tool.pyx", "", "no layer"),
        ("pyx/run/job.pyx", "", "is the name of"),
        ("pyx/quick/grids.pyx", "from tensorops._core.api cimport functions", "upward"),
        ("pyx/fusing/calls.pyx", "from ..batch.items cimport Batch", "upward"),
    ],
)
def test_a_faulty_tree_fails(name, addition, fault, tmp_path):
    found = faults(made_up(tmp_path, {name: addition}))
    assert any(fault in text and name.split(".")[0] in text for text in found), found
