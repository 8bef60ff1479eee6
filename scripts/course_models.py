"""How each bundled model is trained."""

from dataclasses import dataclass, replace

from lmcore import Recipe
from lmcore.training.pretrain.recipes import adam_recipe, course_recipe

SIZE = "mini"
PROBES = {
    "en": [
        "She opened the [door] and went into the room.",
        "He shook his [head] and said nothing.",
        "Will you have a cup of [tea] before you go?",
        "They could see neither the sun [nor] the moon.",
        "The old man took off [his] hat and sat down.",
        "It was a very [long] time before she spoke again.",
    ],
    "zh": [
        "他搖了搖[頭]，沒有說話。",
        "她坐下來，喝了一杯[茶]。",
        "這是一個很重要的問[題]。",
        "台北是台灣最大的城[市]之一。",
        "雖然下著大雨，但[是]他還是來了。",
        "第二次世界大[戰]在歐洲爆發。",
    ],
}


@dataclass(frozen=True)
class CourseModel:
    family: str
    language: str
    recipe: Recipe
    modern_copies: int = 0  # Of the modern Chinese text, beside one of the novels.


def _english(family: str, tokens: int) -> CourseModel:
    return CourseModel(family, "en", replace(adam_recipe(family, SIZE), tokens=tokens))


def _chinese(family: str, tokens: int, modern_copies: int, dropout: float) -> CourseModel:
    # Each Chinese character is a token, so the vocabulary is the commonest 4,600 of them.
    recipe = replace(course_recipe(family, SIZE), tokens=tokens, vocab_size=5120, dropout=dropout)
    return CourseModel(family, "zh", recipe, modern_copies)


COURSE_MODELS = {
    "course-gpt": _english("gpt", 20_000_000),
    "course-bert": _english("bert", 28_000_000),
    "course-roberta": _english("roberta", 45_000_000),
    # A GPT is scored on every token, so it would soon know many copies of a text by heart.
    "course-gpt-zh": _chinese("gpt", 18_000_000, modern_copies=3, dropout=0.1),
    "course-bert-zh": _chinese("bert", 22_000_000, modern_copies=6, dropout=0.0),
}
