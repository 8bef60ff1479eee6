"""Makes maths and charts work with no network, from scripts that installed packages carry."""

import os
import shutil
from importlib.resources import as_file, files
from pathlib import Path

from sphinx.application import Sphinx

from lmcore.figures.notebook import STATIC

SCRIPTS = {
    "mathjax.js": ("sphinx-mathjax-offline", "static/mathjax/tex-svg-full.js"),
    "plotly.min.js": ("plotly", "package_data/plotly.min.js"),
}


def prepare_kernels(app: Sphinx) -> None:
    os.environ["PYTHONSTARTUP"] = str(Path(__file__).with_name("kernel_startup.py"))
    os.environ[STATIC] = "1"


def copy_scripts(app: Sphinx, error: Exception | None) -> None:
    """They are not in book/_static, because every page loads every script there."""
    if error is None and app.builder.format == "html":
        for name, (package, path) in SCRIPTS.items():
            with as_file(files(package).joinpath(path)) as source:
                shutil.copyfile(source, Path(app.outdir, "_static", name))
