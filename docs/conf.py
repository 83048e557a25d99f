"""Sphinx's settings. The checkout is its source folder, so links work there and on the site."""

from typing import Any

import tensorops

project = "tensorops"
release = tensorops.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/*.rst"]
root_doc = "README"

myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_use_rtype = False

html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # 100 columns fit
html_title = f"tensorops {release}"
html_show_copyright = html_copy_source = False

SIDEBAR = {
    "Using it": "guide scripts fusion loops batches porting examples",
    "Looking up": "reference ops api numerics ../CHANGELOG",
    "The project": "benchmarks results architecture ../CONTRIBUTING",
}


def add_sidebar(app: Any, name: str, source: list[str]) -> None:
    """It is added here so that the README stays plain Markdown."""
    if name == root_doc:
        for caption, pages in SIDEBAR.items():
            entries = "\n".join(f"docs/{page}" for page in pages.split())
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}\n```\n"


def setup(app: Any) -> None:
    """Sphinx calls this."""
    app.connect("source-read", add_sidebar)
