function render(element, data, memory) {
  const COLOURS = ["#3a8fd0", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
  const tint = (piece) => `--accent:${COLOURS[piece.document % COLOURS.length]}`;
  const rows = data.panels.flatMap((panel) =>
    panel.rows.map((row) => ({ ...row, format: panel.format })),
  );
  const buttons = rows.map(bar),
    unplaced = [...buttons];
  const mark = oneOf(buttons, (index) => show((memory.sequence = index)));
  const panels = data.panels.map((panel) =>
    el(
      "div",
      { class: "stack", style: "gap:3px;flex-basis:max(17em,40%)" },
      el("p", {}, el("b", {}, panel.format.toUpperCase()), ` · ${percent(panel.padding)} padding`),
      el("p", "quiet", panel.lesson),
      unplaced.splice(0, panel.rows.length),
    ),
  );
  const reader = el("div", { class: "callout", "aria-live": "polite" });
  const key = `Each bar is one sequence of ${data.length} tokens: numbers are documents, solid marks are special tokens and hatching is padding. Pick one to read it. The shares are measured on many more sequences than are drawn.`;
  element.append(el("div", "columns", panels), el("p", "quiet", key), reader);
  show(recall(memory.sequence, rows.length, 0));

  function bar(row, index) {
    const width = (tokens) => `width:${(100 * tokens) / data.length}%;`;
    const pieces = row.pieces.map((piece) =>
      piece.document === null
        ? el("span", { class: "marker", style: width(piece.tokens) })
        : el(
            "span",
            { class: "tinted", style: width(piece.tokens) + tint(piece) },
            piece.document + 1,
          ),
    );
    const label = `Sequence ${index + 1}, ${row.format}, ${row.tokens} tokens`;
    return el(
      "button",
      { class: "sequence", "aria-label": label },
      pieces,
      el("span", { class: "padding", style: width(data.length - row.tokens) }),
    );
  }

  function show(index) {
    const row = rows[index];
    mark(index);
    const label =
      row.is_random === null ? "" : row.is_random ? " Label: B is random." : " Label: B follows A.";
    const pieces = row.pieces.map((piece) => [
      piece.document === null
        ? el("b", {}, piece.text)
        : el("bdi", { class: "tinted faint", style: tint(piece) }, piece.text),
      " ",
    ]);
    fill(
      reader,
      el(
        "p",
        "quiet",
        `${row.format.toUpperCase()}: ${row.tokens} tokens and ${data.length - row.tokens} of padding.${label}`,
      ),
      el("p", { style: "font-size:.9em" }, pieces),
    );
  }
}
