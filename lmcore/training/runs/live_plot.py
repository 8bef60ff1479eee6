"""The loss curve that a notebook redraws while it trains.

It is plain SVG, because redrawing a scripted chart flickers and works differently in every
notebook front end. `lmcore.figures` has the interactive chart of a finished run.
"""

import math
from html import escape

from lmcore.training.loop import Row

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 440, 210, 34, 28, 24
_LINES = {  # Label, colour and dashes.
    "token_loss": ("training", "#3a8fd0", "none"),
    "task_loss": ("task", "#009e73", "none"),
    "heldout_loss": ("held-out", "#d55e00", "none"),
    "unigram_loss": ("unigram", "#888888", "5 4"),
}


def loss_plot(history: list[Row], caption: str) -> str:
    curves = {key: [r for r in history if math.isfinite(r.get(key, math.nan))] for key in _LINES}
    curves = {key: rows for key, rows in curves.items() if rows}
    values = [row[key] for key, rows in curves.items() for row in rows] or [0]
    low, high = math.floor(min(values)), math.floor(max(values)) + 1
    steps = history[-1]["steps"] if history else 1

    def x(step: float) -> str:
        return f"{LEFT + (WIDTH - LEFT - 4) * step / steps:.1f}"

    def y(loss: float) -> str:
        return f"{TOP + (HEIGHT - TOP - BOTTOM) * (high - loss) / (high - low):.1f}"

    shapes = [f'<text x="{WIDTH}" y="{HEIGHT - 6}" text-anchor="end">step {steps:,}</text>']
    shapes.append(f'<text x="{LEFT}" y="{HEIGHT - 6}">0</text><text y="13">loss</text>')
    for tick in range(low, high + 1, math.ceil((high - low) / 6)):
        shapes.append(f'<path d="M{LEFT} {y(tick)}H{WIDTH}" stroke="currentColor" opacity=".15"/>')
        shapes.append(f'<text x="{LEFT - 8}" y="{y(tick)}" dy="4" text-anchor="end">{tick}</text>')
    for number, (key, rows) in enumerate(curves.items()):
        label, colour, dashes = _LINES[key]
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        points = " ".join(f"{x(row['step'])},{y(row[key])}" for row in rows)
        left = LEFT + 30 + 95 * number
        shapes.append(f'<polyline points="{points}" {pen}/><path d="M{left} 9h18" {pen}/>')
        shapes.append(f'<text x="{left + 23}" y="13">{label}</text>')
    return (
        f'<div class="lmcore-live-plot"><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="Loss by step: {escape(caption)}" fill="currentColor" '
        f'style="width:100%;max-width:560px;font:12px sans-serif">{"".join(shapes)}</svg>'
        f"<div>{escape(caption)}</div></div>"
    )
