"""Says what a reader left out."""

from collections.abc import Sequence

from lmcore.errors import warn

SHOWN = 5


def warn_of_skipped(skipped: Sequence[tuple[int, str]], unit: str, source: str) -> None:
    """skipped: each one's line, with the reason."""
    if skipped:
        shown = "; ".join(f"line {line:,}: {reason}" for line, reason in skipped[:SHOWN])
        more = " `lmcore data` lists them all." * (len(skipped) > SHOWN)
        warn(f"Skipped {len(skipped):,} {unit}(s) of {source} ({shown}).{more}")
