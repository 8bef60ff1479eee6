"""A guard is a hidden cell of assertions, which fails the build if an output contradicts the text.

It has the tag `remove-cell`. Notebooks leave it out, so a reader who changes a cell never meets it.
"""

import os

from sphinx.application import Sphinx

from .downloads import TAGGED_CELL


def without_guards(text: str) -> str:
    return TAGGED_CELL.sub(lambda found: "" if "remove-cell" in found[1] else found[0], text)


def hide_gpus(app: Sphinx) -> None:
    """Chapters pick a larger scale on a GPU, and the text describes the CPU's outputs."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
