"""The package as a whole: its names, docs, stubs and demo."""

import doctest
import importlib.metadata
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from oracle import run_python

import tensorops as to
from tensorops import _demo as demo
from tensorops._table import PUBLIC

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_public_name_is_listed_documented_and_has_a_signature():
    public = {name for name in dir(to) if not name.startswith("_")}
    hooks = {"load_ipython_extension", "unload_ipython_extension"}
    assert public - hooks == set(to.__all__) - {"__version__"}
    members = [
        getattr(module, name) for module in (to, to.batch, to.graph) for name in module.__all__
    ]
    for cls in (to.Tensor, to.TensorBuilder):
        members += [getattr(cls, name) for name in dir(cls) if not name.startswith("_")]
    for member in members:
        assert member.__doc__
        if inspect.isroutine(member):
            inspect.signature(member)
    assert str(inspect.signature(to.clamp)) == "(x, min=None, max=None, *, out=None, dtype=None)"


def test_the_version():
    assert to.__version__ == to.info()["version"] == importlib.metadata.version("tensorops")


def test_importing_loads_no_optional_package_and_changes_no_setting():
    code = """
        import os, sys, numpy
        before, environment = set(sys.modules), dict(os.environ)
        import tensorops
        assert environment == os.environ and numpy.float32(1e-40) * 2 > 0
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert {name for name in run_python(code).split() if "cython" not in name} <= {
        "tensorops",
        "numpy",
    }


def test_unbuilt_sources_say_what_to_do(tmp_path):
    # Wine lacks the system call behind the default copy_function.
    shutil.copytree(ROOT / "tensorops", tmp_path / "tensorops", copy_function=shutil.copyfile)
    command = [sys.executable, "-S", "-E", "-c", "import tensorops"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "holds only its sources" in done.stderr


def test_the_demo_passes_and_can_fail(capsys, monkeypatch):
    assert (
        run_python("import runpy; runpy.run_module('tensorops', run_name='__main__')").count(
            "same\n"
        )
        == 6
    )
    monkeypatch.setattr(demo, "demos", lambda: [("wrong", lambda: to.ones(1), to.zeros(1).numpy)])
    assert demo.main() == 1
    assert "MISMATCH" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    monkeypatch.chdir(tmp_path)
    for kind, code in re.findall(r"^```(python|pycon)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if kind == "python":
            path = tmp_path / f"example{len(list(tmp_path.iterdir()))}.py"  # where fuse can find it
            path.write_text(code, "utf-8")
            exec(compile(code, str(path), "exec"), names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names.update(test.globs)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_list_of_ops_is_up_to_date():
    page = (ROOT / "docs" / "ops.md").read_text("utf-8")
    for row in PUBLIC:
        assert f"`{row.name}(" in page and row.doc.replace("``", "`").replace("|", r"\|") in page
