"""Counts parameters for a config, a preset's name, a model's name or a loaded model."""

from typing import Any

from lmcore.arguments import model_of
from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_config import read_config
from lmcore.models import parameters
from lmcore.models.config import PRESETS, ModelConfig
from lmcore.models.parameters import ParameterCount


def count_parameters(config: ModelConfig | Any, *, tied: bool = True) -> ParameterCount:
    """Every weight of the model with its pre-training heads. No weights are allocated.

    config: a `ModelConfig`, a preset's name or a model.
    tied: False adds a separate output matrix.
    """
    return parameters.count_parameters(_config_of(config), tied=tied)


def rough_count(config: ModelConfig | Any, *, tied: bool = True) -> int:
    """The back-of-envelope formula: blocks of 12d² + 9d, and tables of a round size.

    config, tied: as for `count_parameters`.
    """
    return parameters.rough_count(_config_of(config), tied=tied)


def rough_to_exact(config: ModelConfig | Any, *, tied: bool = True) -> list[tuple[str, int]]:
    """Each thing the formula gets wrong. Added to `rough_count`, they give the real, tied model.

    config, tied: as for `count_parameters`.
    """
    return parameters.rough_to_exact(_config_of(config), tied=tied)


def _config_of(given: Any) -> ModelConfig:
    """No weights are read."""
    if isinstance(given, str) and given in PRESETS:
        return PRESETS[given]
    given = model_of(given)
    model = getattr(given, "model", given)
    config = getattr(model, "config", model)
    if isinstance(config, ModelConfig):
        return config
    return read_config(model_folder(given, weights=False))
