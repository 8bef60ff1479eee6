"""Puts the spaces back round straight quotes, which look the same at both ends of a speech."""

import re

_SAID = "(?:said|asked|cried|replied|answered|exclaimed|whispered)"
_QUOTE = re.compile(r'( ?)"( ?)')
_CONTEXT = 30  # The characters on each side that the rules below can need.


def tighten_quotes(text: str) -> str:
    """Quotes open and close in turn, unless the words round one show which it does.

    A model leaves some out, and counting alone would then turn every later one round.
    """
    is_open = False

    def tighten(quote: re.Match[str]) -> str:
        nonlocal is_open
        before = text[max(quote.start() - _CONTEXT, 0) : quote.start()]
        is_open = not (is_open or _must_close(before, text[quote.end() : quote.end() + _CONTEXT]))
        is_open = is_open or bool(re.search(rf'(?:{_SAID}[,:]|[.!?] ?")$', before))
        return f'{quote[1]}"' if is_open else f'"{quote[2]}'

    return _QUOTE.sub(tighten, text)


def _must_close(before: str, after: str) -> bool:
    if before.endswith((".", "!", "?")) and after.startswith('"'):
        return True  # One speech ends, and the next begins.
    return before.endswith((",", "!", "?")) and bool(re.match(rf"(?:\w+ )?{_SAID}\b", after))
