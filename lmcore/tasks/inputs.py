"""From examples to what a model reads: the input transformations of the three papers."""

from collections.abc import Iterable
from dataclasses import replace

from lmcore.data.items import Item
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.kinds.base import Input
from lmcore.tasks.layouts import Frame


class Transformation(Frame):
    """Turns the items of one task into the inputs of one model."""

    def __call__(self, items: Iterable[Item]) -> list[Input]:
        kind = kind_named(self.task.kind)
        return [
            replace(made, item=number)
            for number, item in enumerate(items)
            for made in kind.inputs(self, item)
        ]
