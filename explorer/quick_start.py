"""Imports Streamlit without the parts of its start that do nothing for the explorer."""

import gc
from contextlib import suppress
from types import ModuleType


def import_bootstrap() -> ModuleType:
    """Streamlit's own launcher."""
    gc.disable()  # The import leaves no garbage to speak of, but sets off many searches for it.
    try:
        from streamlit.web import bootstrap
    finally:
        gc.freeze()
        gc.enable()
    _skip_component_search()
    return bootstrap


def _skip_component_search() -> None:
    """Streamlit reads every installed package's metadata to find add-ons. The pages use none."""
    with suppress(ImportError):  # It has no setting for this. If the search moves, it just runs.
        from streamlit.components.v2 import manifest_scanner

        manifest_scanner.scan_component_manifests = lambda max_workers=None: []
