"""One module for each kind of task. To add one, write its module and its row in `data.kinds`."""

from importlib import import_module

from lmcore.tasks.kinds.base import TaskKind


def kind_named(name: str) -> TaskKind:
    """The `KIND` of the module that has this name."""
    kind: TaskKind = import_module(f"{__name__}.{name.replace('-', '_')}").KIND
    return kind
