"""Where a model's parameters are. These figures need a config alone, and no PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from textwrap import wrap

import plotly.graph_objects as go

from lmcore.checkpoints.hub_config import find_config
from lmcore.errors import require_at_least
from lmcore.figures import colours
from lmcore.figures.chart import chart, plain, short_count
from lmcore.figures.widget import Widget
from lmcore.models.config import ModelConfig
from lmcore.models.parameters import GROUPS, count_parameters, rough_count, rough_to_exact

_INK = "#1b1f24"  # For text on the groups' colours, which are light in either theme.
_PATTERNS = dict(zip(GROUPS, ["", "/", "", "x", "."], strict=True))


def as_config(config: ModelConfig | str) -> ModelConfig:
    return find_config(config) if isinstance(config, str) else config


def _title(group: str) -> str:
    return "output heads" if group == "heads" else group  # Not to be taken for attention heads.


def parameter_treemap(config: ModelConfig | str = "bert-base", *, tied: bool = True) -> go.Figure:
    """Area is parameters: by group, then by part, then (after a click) by layer."""
    count = count_parameters(as_config(config), tied=tied)
    groups = {group: size for group, size in count.by_group().items() if size}
    group_of = {part.name: part.group for part in count.parts}
    # Each box is (id, parent, label, size, colour).
    boxes = [("model", "", "whole model", count.total, "#d5d8dc")]
    boxes += [
        (group, "model", _title(group), size, colours.PARAMETER_GROUPS[group])
        for group, size in groups.items()
    ]
    boxes += [
        (name, group_of[name], name, size, colours.PARAMETER_GROUPS[group_of[name]])
        for name, size in count.by_name().items()
    ]
    for part in count.parts:
        if part.layer is not None:
            layer, colour = f"layer {part.layer}", colours.PARAMETER_GROUPS[part.group]
            boxes.append((f"{part.name} {layer}", part.name, layer, part.count, colour))
    ids, parents, labels, sizes, fills = map(list, zip(*boxes, strict=True))
    treemap = go.Treemap(
        ids=ids,
        parents=parents,
        labels=labels,
        values=sizes,
        text=[f"{short_count(size)} · {size / count.total:.0%}" for size in sizes],
        branchvalues="total",
        maxdepth=3,
        marker={"colors": fills, "line": {"color": "rgba(0,0,0,0.35)", "width": 1}},
        textfont={"color": _INK, "size": 14},
        texttemplate="%{label}<br>%{text}",
        hovertemplate="%{label}<br>%{value:,} (%{percentRoot:.2%})<extra></extra>",
        pathbar={"visible": False},
    )
    shares = ", ".join(f"{group} {size / count.total:.1%}" for group, size in groups.items())
    margin = {"l": 0, "r": 0, "t": 4, "b": 4}
    return chart([treemap], f"{count.total:,} parameters: {shares}.", height=420, margin=margin)


def parameter_comparison(
    configs: Sequence[str] | Mapping[str, ModelConfig | str] = (
        "gpt1",
        "bert-base",
        "roberta-base",
        "bert-large",
        "roberta-large",
    ),
) -> go.Figure:
    """One bar for each model, split by group. A mapping gives the models names of your own."""
    named = configs if isinstance(configs, Mapping) else {name: name for name in configs}
    require_at_least("The number of models", len(named), 1)
    counts = {name: count_parameters(as_config(config)) for name, config in named.items()}
    rows = [f"{plain(name)}<br><b>{short_count(c.total)}</b>" for name, c in counts.items()]
    bars = [
        go.Bar(
            name=_title(group),
            y=rows,
            x=[count.by_group()[group] for count in counts.values()],
            text=[short_count(count.by_group()[group]) for count in counts.values()],
            orientation="h",
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            textfont={"color": _INK},
            marker={
                "color": colours.PARAMETER_GROUPS[group],
                "pattern": {"shape": _PATTERNS[group], "fillmode": "overlay", "fgopacity": 0.12},
            },
            hovertemplate=_title(group) + ": %{x:,}<extra></extra>",
        )
        for group in GROUPS
    ]
    totals = "; ".join(f"{name} {count.total:,}" for name, count in counts.items())
    return chart(
        bars,
        f"Parameters of each model, by group. Totals: {totals}.",
        height=130 + 52 * len(rows),
        barmode="stack",
        uniformtext={"minsize": 11, "mode": "hide"},
        xaxis={"title": "parameters"},
        yaxis={"autorange": "reversed", "type": "category", "ticksuffix": " "},
    )


def parameter_waterfall(config: ModelConfig | str = "bert-base", *, tied: bool = True) -> go.Figure:
    """From the back-of-envelope formula to the exact count, one named difference at a time.

    tied=False starts from the common slip of counting a separate output matrix.
    """
    config = as_config(config)
    rough, steps = rough_count(config, tied=tied), rough_to_exact(config, tied=tied)
    levels = list(accumulate([change for _, change in steps], initial=rough))
    # The differences are about 1% of the total, so the axis spans them and the totals are points.
    spread = max(max(levels) - min(levels), 1)
    rows = [f"<b>rough formula<br>{rough:,}</b>"]
    rows += [f"{'<br>'.join(wrap(name, 26))}<br><b>{change:+,}</b>" for name, change in steps]
    rows += [f"<b>exact count<br>{levels[-1]:,}</b>"]
    bars = go.Bar(
        y=rows[1:-1],
        x=[change for _, change in steps],
        base=levels[:-1],
        customdata=levels[1:],
        orientation="h",
        marker={"color": [colours.SERIES[change < 0] for _, change in steps]},
        width=0.55,
        hovertemplate="brings it to %{customdata:,}<extra></extra>",
    )
    # A staircase through the running total, which also shows the steps too small for a bar.
    path = go.Scatter(
        x=[*levels, levels[-1]],
        y=rows,
        mode="lines+markers",
        line={"color": colours.NEUTRAL, "width": 1, "shape": "vh"},
        marker={"size": [14, *[5] * len(steps), 14], "symbol": "diamond", "opacity": 1},
        hovertemplate="%{x:,}<extra></extra>",
    )
    changes = "; ".join(f"{name} {change:+,}" for name, change in steps)
    return chart(
        [bars, path],
        f"The rough formula gives {rough:,} and the exact count is {levels[-1]:,}: {changes}.",
        height=90 + 56 * len(rows),
        showlegend=False,
        xaxis={
            "range": [min(levels) - 0.1 * spread, max(levels) + 0.1 * spread],
            "title": "running total",
            "nticks": 5,
        },
        yaxis={
            "categoryorder": "array",
            "categoryarray": rows,
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
            "tickfont": {"size": 12},
        },
    )


def parameter_sliders(config: ModelConfig | str = "bert-base") -> Widget:
    """Drag the depth, the width and the vocabulary, and see the count and each group's share."""
    config = as_config(config)
    labels = {"layers": "Layers", "width": "Width", "vocab_size": "Vocabulary"}
    own = {field: getattr(config, field) for field in labels}
    offered = {
        "layers": (1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48),
        "width": (64, 128, 256, 384, 512, 768, 1024, 1280, 1600),
        "vocab_size": (256, 4096, 16_384, 30_522, 40_478, 50_265, 250_000),
    }
    values = {name: sorted({*offered[name], own[name]}) for name in own}

    def groups(layers: int, width: int, vocab_size: int) -> list[int]:
        shape = replace(config, layers=layers, width=width, heads=1, vocab_size=vocab_size)
        return list(count_parameters(shape).by_group().values())

    depths, widths, vocabularies = values.values()
    data = {
        "axes": [
            {"key": n, "name": labels[n], "values": v, "start": v.index(own[n])}
            for n, v in values.items()
        ],
        "counts": [[[groups(n, d, v) for v in vocabularies] for d in widths] for n in depths],
        "groups": [(_title(group), colours.PARAMETER_GROUPS[group]) for group in GROUPS],
    }
    total = count_parameters(config).total
    description = (
        f"Sliders for a model's depth, width and vocabulary. It begins with {total:,} parameters."
    )
    return Widget("parameter_sliders", description, data)
