function render(element, data, memory) {
  const tabs = choices(
    data.views.map((view) => view.title),
    open,
  );
  const body = el("div", "columns");
  element.append(...(data.views.length > 1 ? [tabs.node] : []), body);
  open(
    Math.max(
      data.views.findIndex((view) => view.kind === memory.mask),
      0,
    ),
    false,
  );

  function open(index, remember = true) {
    const view = data.views[index],
      count = view.tokens.length;
    if (remember) memory.mask = view.kind;
    tabs.mark(index);
    accent(element, view.colour);
    const choose = (query) => ((memory.token = query + view.left_out), show(query));
    const strip = tokenStrip(view.tokens, choose),
      line = status();
    const grid = matrix(view.tokens, choose, {
      boundary: view.boundary,
      legend: "A dot is blocked.",
    });
    const weights = view.allowed.map((row, query) =>
      row.map((allowed) => (allowed ? (query < view.real ? 0.75 : 0.2) : null)),
    );
    grid.paint(weights);
    const side = el(
      "div",
      "stack",
      strip.node,
      line,
      el("p", "callout", view.lesson),
      notes(view.notes),
    );
    fill(body, side, grid.node);
    show(recall((memory.token ?? NaN) - view.left_out, count, Math.floor((view.real - 1) / 2)));

    function show(query) {
      strip.show(query, weights[query]);
      grid.mark(query);
      const seen = sum(view.allowed[query]),
        ahead = sum(view.allowed[query].slice(query + 1));
      const detail =
        query < view.real
          ? `: itself, ${seen - ahead - 1} before it and ${ahead} after it.`
          : ", but it is padding, so its output is thrown away.";
      fill(line, quoted(view.tokens[query]), ` may look at ${seen} of ${count} tokens${detail}`);
    }
  }
}
