"""Builds, copies and compares models that have parts of a reader's own."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

from lmcore.arguments import refusal
from lmcore.errors import InputError
from lmcore.fingerprints import fingerprint
from lmcore.models.architectures import (
    LanguageModel,
    MissingHead,
    build_model,
    evaluating,
    initialise,
)
from lmcore.models.changes import Part, changed_code, describe, hooks, is_changed
from lmcore.models.config import ModelConfig
from lmcore.models.meta_device import without_weights
from lmcore.models.task_model import TaskModel
from lmcore.models.transformer import Block
from lmcore.models.wrapped import WrappedBlock, WrappedModel

# A block's class, a model's class, a function from a config to a model, or a model to copy.
Architecture = Callable[..., Any]
Module = TypeVar("Module", bound=nn.Module)


def build(architecture: Architecture | None, config: ModelConfig) -> LanguageModel:
    """A new model with this config. With no architecture, it is the config's own family."""
    if architecture is None:
        return build_model(config)
    if isinstance(architecture, nn.Module):
        return copy_with(as_language_model(architecture), config)
    if not callable(architecture):
        raise refusal("architecture", "a class, or a function that makes a model", architecture)
    inputs = inspect.signature(architecture).parameters.values()
    needed = [p.name for p in inputs if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    if len(needed) == 2 or Block in getattr(architecture, "__mro__", ()):
        return build_model(config, architecture)
    if len(needed) == 4:  # The assignment's block.
        return build_model(config, partial(WrappedBlock, architecture))
    if len(needed) == 5:  # As in the assignments, where the caller draws the weights.
        sizes = config.vocab_size, config.max_length, config.width, config.heads, config.layers
        initialise(model := architecture(*sizes), config)
        return as_language_model(model, config)
    if len(needed) > 1 or not isinstance(model := architecture(config), nn.Module):
        raise InputError(
            "`architecture` must make a block from (config, layer), or a whole model, either from "
            "a config or from (vocab_size, max_length, width, heads, layers). For any other part, "
            "give a function that calls lmcore.build_model(config), changes it and returns it."
        )
    return as_language_model(model, config)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """What is drawn inside depends on this seed alone, and the caller's own draws are unmoved."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        yield


def as_language_model(model: nn.Module, config: ModelConfig | None = None) -> LanguageModel:
    is_ours = isinstance(model, LanguageModel | TaskModel)
    return cast(LanguageModel, model) if is_ours else WrappedModel(model, config)


def copy_with(source: Module, config: ModelConfig) -> Module:
    """A copy to train, with this config's dropout. The caller's model stays as it is."""
    held: Any = source
    old: ModelConfig = held.transformer.config
    try:
        model = copy.deepcopy(source)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"Training needs a copy of the model, which failed: {error}") from error
    for name, part in model.named_modules():
        if isinstance(vars(part).get("config"), ModelConfig):
            vars(part)["config"] = config
        rate = "attention_dropout" if name.endswith("attention.dropout") else "dropout"
        if isinstance(part, nn.Dropout) and part.p == getattr(old, rate):  # Not the reader's own.
            part.p = getattr(config, rate)
    if not frozen_weights(model):
        model.requires_grad_(True)
    if is_changed(model):
        _require_independent(model, source)
    return model


def _require_independent(model: nn.Module, source: nn.Module) -> None:
    """A function that holds on to a module is not copied, and would train the wrong weights."""
    theirs = [weight for weight in source.parameters() if weight.requires_grad]
    with evaluating(model), torch.enable_grad():
        total = torch.cat([*sample_outputs(model, length=2).values()]).sum()
    is_linked = bool(theirs) and total.requires_grad
    if is_linked and any(
        g is not None for g in torch.autograd.grad(total, theirs, allow_unused=True)
    ):
        raise InputError(
            "A function that you put into this model refers to the model's own modules, so a copy "
            "can't be trained. Write the change as a subclass, or use the module that a hook is "
            "given."
        )


def draw_afresh(model: TaskModel) -> None:
    """New random weights throughout, for the parts of a body that are not to be transferred."""
    for part in model.modules():
        own = [w for w in part.parameters(recurse=False) if w.shape != (model.config.vocab_size,)]
        if callable(reset := getattr(part, "reset_parameters", None)):
            reset()
        elif own:  # The output's bias is left, since a task does not use it.
            raise InputError(
                f"{type(part).__name__} has weights but no reset_parameters method, so they can't "
                "be drawn afresh. Give it one, or transfer the whole model."
            )
    initialise(model, model.config)


def sample_outputs(model: Any, length: int | None = None) -> dict[str, Tensor]:
    """A few of its last hidden states for one fixed input, and of its logits if it has a head."""
    config = model.transformer.config
    ids = (7 * torch.arange(length or config.max_length)[None] + 5) % config.vocab_size
    with seeded(0):
        if isinstance(model, LanguageModel) and not isinstance(model.transform, MissingHead):
            output = model(ids, torch.ones_like(ids))
            found = {"hidden": output.hidden, "logits": output.logits}
        else:
            found = {"hidden": model.transformer(ids, torch.ones_like(ids))}
    places = [ids.shape[1] // 2, -1]
    return {name: values[0, places, :16].flatten().float().cpu() for name, values in found.items()}


def changes(model: Any) -> dict[str, Part]:
    """Where a model differs from the one that its config describes."""
    with without_weights():
        usual: nn.Module = build_model(model.transformer.config)
        if isinstance(model, TaskModel):
            usual = TaskModel(model.config, model.outputs, model.per_token, model.pool)
    ours, theirs = describe(model), describe(usual)
    found = {path or "the model": part for path, part in ours.items() if theirs.get(path) != part}
    found |= {path: Part("removed", "") for path in theirs if path not in ours}
    found.pop("dropout", None)  # Each kind of task decides whether its head has any.
    has_heads = isinstance(model, LanguageModel | TaskModel)
    if not has_heads or isinstance(getattr(model, "transform", None), MissingHead):
        found = {path: part for path, part in found.items() if path.startswith("transformer")}
    return found | changed_code()


def hook_changes(model: nn.Module) -> dict[str, Part]:
    """Its hooks, unless all that they do is watch."""
    found = {
        f"{path or 'the model'} (hook)": Part("hook", fingerprint(tuple(table.values())))
        for path, part in model.named_modules()
        for table in hooks(part)
    }
    if found:
        with evaluating(model):
            hooked = sample_outputs(model)
            with _without_hooks(model):
                plain = sample_outputs(model)
        if all(torch.allclose(hooked[k], plain[k], atol=1e-4, equal_nan=True) for k in plain):
            return {}
    return found


@contextmanager
def _without_hooks(model: nn.Module) -> Iterator[None]:
    tables = [(table, dict(table)) for part in model.modules() for table in hooks(part)]
    for table, _ in tables:
        table.clear()
    try:
        yield
    finally:
        for table, held in tables:
            table.update(held)


def frozen_weights(model: nn.Module) -> tuple[str, ...]:
    """Those that the reader froze. A model that is frozen whole was frozen only for prediction."""
    names = [(name, weight.requires_grad) for name, weight in model.named_parameters()]
    frozen = tuple(name for name, learns in names if not learns)
    return frozen if len(frozen) < len(names) else ()


def code_settings(model: nn.Module, **functions: object) -> dict[str, str]:
    """What a run records of the reader's code, so that other code can't take the run over."""
    found = {name: fingerprint(each) for name, each in functions.items() if each is not None}
    frozen = frozen_weights(model)
    if own := changes(model) | hook_changes(model):
        found["code"] = fingerprint(tuple(own.items()))
    return found | ({"frozen_weights": fingerprint(frozen)} if frozen else {})
