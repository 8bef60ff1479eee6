function render(element, data, memory) {
  accent(element, data.colour);
  const strip = tokenStrip(data.tokens, (index) => show((memory.token = index)));
  const rows = el("div", {
    style: "display:grid;grid-template-columns:7.5em 1fr;gap:.3em .6em;align-items:center",
  });
  const largest = (vectors) => Math.max(...vectors.flat().map(Math.abs)) || 1;
  const shown = data.total[0].length;
  element.append(
    strip.node,
    rows,
    el(
      "p",
      "quiet",
      t(
        "One bar for each of the first {shown} of {width} dimensions. The terms and their sum share a scale.",
        { shown, width: data.width },
      ),
      data.normalised ? [" ", t("The LayerNorm's output has a scale of its own.")] : [],
    ),
  );
  show(recall(memory.token, data.tokens.length, Math.min(1, data.tokens.length - 1)));

  function show(token) {
    strip.show(
      token,
      range(data.tokens.length).map((n) => (n === token ? 0.7 : 0)),
    );
    const scale = largest([...data.terms.map((term) => term.vectors[token]), data.total[token]]);
    fill(
      rows,
      data.terms.map((term, n) =>
        row(
          `${n ? "+ " : ""}${term.name}`,
          t("row {row}", { row: term.rows[token] }),
          term.vectors[token],
          scale,
        ),
      ),
      row(t("= sum"), "", data.total[token], scale),
      data.normalised
        ? row(
            "LayerNorm",
            t("into the first block"),
            data.normalised[token],
            largest([data.normalised[token]]),
          )
        : [],
    );
  }

  function row(name, detail, vector, scale) {
    const bars = vector.map((value, n) =>
      svg("rect", {
        x: n + 0.12,
        width: 0.76,
        y: Math.min(-value / scale, 0),
        height: Math.abs(value / scale),
      }),
    );
    const style =
      "width:100%;height:52px;background:var(--wash);border-radius:4px;fill:var(--accent)";
    return [
      el("div", {}, el("p", "title", name), el("p", "quiet", detail || [])),
      svg(
        "svg",
        {
          viewBox: `0 -1.05 ${shown} 2.1`,
          preserveAspectRatio: "none",
          style,
          "aria-hidden": true,
        },
        bars,
      ),
    ];
  }
}
