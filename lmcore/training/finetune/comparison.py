"""Asks whether fine-tuning was worth it: the linear baseline's metrics, and advice if it wins."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from lmcore.data.items import Dataset
from lmcore.tasks.kinds import kind_named
from lmcore.text.tokenizers.coverage import unreadable
from lmcore.training.finetune.job import FineTuningRun

# So that it takes seconds on any data. The time grows with the text, and with text times labels.
MAX_CHARACTERS, MAX_WORK = 5_000_000, 50_000_000
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_RELEASED = {  # By the letters that most of the text is written in.
    "[\u3400-\u9fff]": ("google-bert/bert-base-chinese", _MULTILINGUAL),
    "[A-Za-z]": ("FacebookAI/roberta-base", "FacebookAI/roberta-large"),
}


@dataclass
class LinearComparison:
    """Fitted at most once, however many seeds are compared with it."""

    training: Dataset
    dev: Dataset
    model_name: str = ""  # So that the advice never names the model that has just lost.

    @cached_property
    def sample(self) -> Dataset:
        """All the training examples, unless they are too many."""
        training = self.training
        characters = sum(len(item.text) + len(item.pair) for item in training.items)
        allowed = min(MAX_CHARACTERS, MAX_WORK // training.task.outputs)
        if kind_named(training.task.kind).per_token:  # Each word is an example.
            allowed //= 5
        if characters <= allowed:
            return training
        return training.sample(max(len(training) * allowed // characters, 1))

    @cached_property
    def metrics(self) -> dict[str, float] | None:
        task, kind = self.dev.task, kind_named(self.dev.task.kind)
        said = kind.linear_baseline(self.sample, self.dev.items)
        return None if said is None else kind.metrics(task, self.dev.items, said)

    def added_to(self, run: FineTuningRun) -> FineTuningRun:
        if run.linear_baseline is not None or self.metrics is None:
            return run
        main = next(iter(run.metrics))
        ours, theirs = run.metrics[main], self.metrics[main]
        is_lost = unreadable(run.model.tokenizer, self.dev.texts())  # More training can't help.
        verdict = (
            f"A linear model beats this one: its {main} is {100 * theirs:.1f}, against "
            f"{100 * ours:.1f}. Try {'' if is_lost else 'more epochs or examples, or '}a released "
            f"model such as {self._released_model()}."
        )
        return replace(
            run,
            linear_baseline=self.metrics,
            linear_examples=len(self.sample),
            linear_verdict=verdict if round(theirs, 3) > round(ours, 3) else "",
        )

    def _released_model(self) -> str:
        text = "".join(item.text[:200] for item in self.training.sample(200).items)
        letters = sum(map(str.isalpha, text))
        for script, names in _RELEASED.items():
            if len(re.findall(script, text)) > letters / 2:
                return names[self.model_name.endswith(names[0].partition("/")[2])]
        return _MULTILINGUAL
