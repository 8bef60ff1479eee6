"""The thirteen experiments, by name."""

from lmcore.errors import require_choice
from lmcore.experiments.design.declarations import Experiment
from lmcore.experiments.papers import bert, gpt, roberta

EXPERIMENTS = {
    experiment.name: experiment
    for experiment in (*gpt.EXPERIMENTS, *bert.EXPERIMENTS, *roberta.EXPERIMENTS)
}


def find(experiment: str | Experiment) -> Experiment:
    if isinstance(experiment, Experiment):
        return experiment
    require_choice("experiment", experiment, list(EXPERIMENTS))
    return EXPERIMENTS[experiment]
