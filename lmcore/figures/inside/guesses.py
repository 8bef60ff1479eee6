"""A model's likeliest tokens, as bars."""

from collections.abc import Mapping, Sequence
from typing import cast

from lmcore.errors import InputError
from lmcore.figures import colours
from lmcore.figures.reading import legible
from lmcore.figures.widget import Widget
from lmcore.inference import Prediction

Guesses = Sequence[Prediction] | Sequence[Sequence[Prediction]]


def predictions(results: Guesses | Mapping[str, Guesses], *, answer: str | None = None) -> Widget:
    """Bars for what `fill_mask` or `next_tokens` returned, all on one scale.

    results: one result, or several by title. A title that names a model gets its colour.
    answer: a token to tick wherever it appears.
    """
    panels: list[tuple[str, Sequence[Prediction]]] = []
    for title, result in (results if isinstance(results, Mapping) else {"": results}).items():
        is_flat = not result or isinstance(result[0], Prediction)
        blanks = cast(Sequence[Sequence[Prediction]], [result] if is_flat else result)
        for number, guesses in enumerate(blanks, start=1):
            parts = [title, f"blank {number}" * (len(blanks) > 1)]
            panels.append((", ".join(filter(None, parts)), guesses))
    if not panels or not all(guesses for _, guesses in panels):
        raise InputError("There are no predictions to show. Pass fill_mask's or next_tokens'.")
    data = {
        "panels": [
            {
                "title": title,
                "colour": colours.model_colour(title) or colours.NEUTRAL,
                "guesses": [(legible(guess.token), guess.probability) for guess in guesses],
            }
            for title, guesses in panels
        ],
        "answer": answer,
    }
    spoken = [
        f"{title or 'The likeliest tokens'}: "
        + ", ".join(f"{legible(guess.token)} {guess.probability:.1%}" for guess in guesses)
        for title, guesses in panels
    ]
    return Widget("predictions", ". ".join(spoken) + ".", data)
