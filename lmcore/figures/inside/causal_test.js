function render(element, data, memory) {
  const count = data.tokens.length;
  const strip = tokenStrip(data.tokens, (index) => show((memory.edited = index)));
  const panels = data.views.map((view) => {
    const node = el("div", "stack");
    accent(node, view.colour);
    return node;
  });
  element.append(
    el("p", {}, "Token to replace with ", quoted(data.replacement)),
    strip.node,
    el("div", "columns", panels),
    el(
      "p",
      "quiet",
      "A bar is the distance that the last layer's vector moves, as a share of its length. Bars are on a square-root scale.",
    ),
  );
  show(recall(memory.edited, count, Math.floor(count * 0.8)));

  function show(edited) {
    strip.show(edited, []);
    const scale = Math.max(...data.views.flatMap((view) => view.moved[edited])) || 1;
    data.views.forEach(({ title, moved }, number) => {
      const rows = moved[edited].map((distance, n) => [
        n === edited
          ? el("b", {}, el("bdi", {}, data.tokens[n]), " → ", el("bdi", {}, data.replacement))
          : el("span", {}, data.tokens[n]),
        track(Math.sqrt(distance / scale)),
        el(
          "span",
          { class: "number", style: "min-width:3.5em" },
          distance ? percent(distance) : "0",
        ),
      ]);
      const earlier = moved[edited].slice(0, edited).filter(Boolean).length;
      fill(
        panels[number],
        el(
          "p",
          { "aria-live": "polite" },
          el("b", {}, title),
          `: ${earlier} of ${edited} earlier outputs move`,
        ),
        el("div", "bars", rows),
      );
    });
  }
}
