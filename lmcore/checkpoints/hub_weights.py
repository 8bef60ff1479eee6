"""Translates between our parameter names and those in a Hugging Face `model.safetensors`."""

import re
from collections.abc import Iterable

import torch
from torch import Tensor

from lmcore.checkpoints.hub_config import model_type
from lmcore.errors import InputError
from lmcore.models.config import ModelConfig

# Our module to theirs. "@" is the backbone's prefix, and "#" is the layer number. Names that
# stand together are stacked into one of our matrices.
_ENCODER = {
    "embeddings.token": "@embeddings.word_embeddings",
    "embeddings.position": "@embeddings.position_embeddings",
    "embeddings.segment": "@embeddings.token_type_embeddings",
    "embeddings.norm": "@embeddings.LayerNorm",
    "attention.query_key_value": " ".join(
        f"@encoder.layer.#.attention.self.{part}" for part in ("query", "key", "value")
    ),
    "attention.output": "@encoder.layer.#.attention.output.dense",
    "attention_norm": "@encoder.layer.#.attention.output.LayerNorm",
    "feed_forward.widen": "@encoder.layer.#.intermediate.dense",
    "feed_forward.narrow": "@encoder.layer.#.output.dense",
    "feed_forward_norm": "@encoder.layer.#.output.LayerNorm",
    "pooler.dense": "@pooler.dense",
    "next_sentence": "cls.seq_relationship",
}
_DECODER = {
    "attention.query_key_value": "@h.#.attn.c_attn",
    "attention.output": "@h.#.attn.c_proj",
    "attention_norm": "@h.#.ln_1",
    "feed_forward.widen": "@h.#.mlp.c_fc",
    "feed_forward.narrow": "@h.#.mlp.c_proj",
    "feed_forward_norm": "@h.#.ln_2",
    "final_norm": "@ln_f",
}
_MODULES = {
    "openai-gpt": _DECODER
    | {"embeddings.token": "@tokens_embed", "embeddings.position": "@positions_embed"},
    "gpt2": _DECODER | {"embeddings.token": "@wte", "embeddings.position": "@wpe"},
    "bert": _ENCODER
    | {
        "transform.dense": "cls.predictions.transform.dense",
        "transform.norm": "cls.predictions.transform.LayerNorm",
        "output": "cls.predictions",
    },
    "roberta": _ENCODER
    | {
        "transform.dense": "lm_head.dense",
        "transform.norm": "lm_head.layer_norm",
        "output": "lm_head",
    },
}
# A tied weight has two names, and a file may hold it under either.
_TIED_NAMES = {
    "embeddings.token.weight": [
        "cls.predictions.decoder.weight",
        "lm_head.decoder.weight",
        "lm_head.weight",
    ],
    "output_bias": ["cls.predictions.decoder.bias", "lm_head.decoder.bias"],
}
_OUR_NAME = re.compile(r"(?:transformer\.)?(?:blocks\.(\d+)\.)?(.+)[._](weight|bias)")


def hub_names(config: ModelConfig, ours: str) -> list[str]:
    """A module that the table lacks keeps its name."""
    parts = _OUR_NAME.fullmatch(ours)
    theirs = _MODULES[model_type(config)].get(parts[2]) if parts else None
    if parts is None or theirs is None:
        return [ours]
    theirs = theirs.replace("@", _prefix(config)).replace("#", parts[1] or "")
    return [f"{module}.{parts[3]}" for module in theirs.split()]


def to_hub_weights(config: ModelConfig, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Views of the weights, which take no memory of their own."""
    converted: dict[str, Tensor] = {}
    for ours, weight in weights.items():
        names = hub_names(config, ours)
        weight = _reorient(config, ours, weight.detach())
        converted.update(zip(names, weight.chunk(len(names)), strict=True))
    return converted


def from_hub_weights(
    config: ModelConfig, stored: dict[str, Tensor], wanted: Iterable[str]
) -> dict[str, Tensor]:
    """Those of the `wanted` parameters that `stored` holds, in float32."""
    prefix = _prefix(config)
    stored = {_modern_name(name).removeprefix(prefix): value for name, value in stored.items()}
    found = {}
    for ours in wanted:
        names = [name.removeprefix(prefix) for name in hub_names(config, ours)]
        if names[0] not in stored:
            others = _TIED_NAMES.get(ours.removeprefix("transformer."), [])
            names = [name for name in others if name in stored][:1] or names
        if all(name in stored for name in names):
            if len({stored[name].shape for name in names}) > 1 or not stored[names[0]].ndim:
                raise InputError(f"{names[0]} has the wrong shape. Copy the model again.")
            # The copy frees us from the file, which may be replaced while the model is in use.
            weight = _reorient(config, ours, torch.cat([stored[name] for name in names]))
            found[ours] = weight.float().contiguous()
    return found


def _prefix(config: ModelConfig) -> str:
    return f"{config.family}." if config.traits.masked_lm else "transformer."


def _modern_name(name: str) -> str:
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _reorient(config: ModelConfig, ours: str, weight: Tensor) -> Tensor:
    """OpenAI stores a block's matrices as input x output, the transpose of `nn.Linear`'s."""
    is_transposed = not config.traits.masked_lm and ".blocks." in ours and weight.ndim == 2
    return weight.T if is_transposed else weight
