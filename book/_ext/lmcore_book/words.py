"""The few words that the site and its notebooks add to a page, in the edition being built.

Pass `say` a whole message as one literal: `book/translate.py` finds it in the source.
"""

TRANSLATIONS: dict[str, str] = {}  # Each edition is built in its own process, which fills this.


def say(message: str, **values: object) -> str:
    return TRANSLATIONS.get(message, message).format(**values)
