"""The names that `models/parameters.py` gives, as text that can be translated."""

import re

from lmcore.messages import Text

_NAMES: dict[str, str] = {
    name: name
    for name in (
        Text("embeddings"),
        Text("attention"),
        Text("feed-forward"),
        Text("norms"),
        Text("token table"),
        Text("position table"),
        Text("LSTM projection"),
        Text("segment table"),
        Text("embedding LayerNorm"),
        Text("query, key and value"),
        Text("attention output"),
        Text("feed-forward in"),
        Text("feed-forward out"),
        Text("block LayerNorms"),
        Text("final LayerNorm"),
        Text("masked-LM transform"),
        Text("masked-LM bias"),
        Text("pooler"),
        Text("next-sentence head"),
        Text("untied output matrix"),
        Text("an LSTM replaces the blocks"),
        Text("the output reuses the token table"),
        Text("the masked-LM bias follows the vocabulary"),
        Text("reserved position rows"),
        Text("next-sentence bias"),
    )
}
_NAMES["heads"] = Text("output heads")  # Not to be taken for attention heads.


def title(name: str) -> str:
    if sizes := re.fullmatch(r"the vocabulary is (?P<real>\S+), not (?P<round>\S+)", name):
        return Text("the vocabulary is {real}, not {round}", **sizes.groupdict())
    return _NAMES.get(name, name)
