function render(element, data, memory) {
  accent(element, data.colour);
  const layers = data.scores.length,
    heads = data.scores[0].length,
    count = data.tokens.length;
  const scores = data.scores.flat();
  const weights = scores.map((head) => head.map(softmax));
  let head = recall(memory.head, layers * heads, data.layer * heads + data.head);
  let query = recall(memory.token, count, data.query);

  const overview = headGrid(layers, heads, (index) => open((memory.head = index)));
  overview.paint((index) => weights[index], data.colour);
  data.silenced.forEach(([layer, n]) => overview.buttons[layer * heads + n].classList.add("off"));
  const choose = (picked, key) => show((memory.token = picked), key);
  const strip = tokenStrip(data.tokens, choose),
    grid = matrix(data.tokens, choose, { legend: "The shade is the square root of the weight." });
  const title = el("p", "title"),
    line = status(),
    working = el("div", "callout");
  grid.node.prepend(title);
  const glance = el(
    "div",
    { class: "stack", style: `flex-basis:${Math.max(17, 2.2 * heads)}em` },
    el("p", "title", "Every head"),
    overview.node,
  );
  // The tokens go under whichever column is shorter.
  (layers > 6 ? grid.node : glance).append(strip.node, line);
  element.append(el("div", "columns", glance, grid.node), working);
  open(head);

  function softmax(row, query) {
    const allowed = data.causal ? row.slice(0, query + 1) : row,
      top = Math.max(...allowed);
    const total = sum(allowed.map((score) => Math.exp(score - top)));
    return row.map((score, key) => (key < allowed.length ? Math.exp(score - top) / total : null));
  }

  function open(index) {
    head = index;
    overview.mark(head);
    fill(title, `Layer ${Math.floor(head / heads)}, head ${head % heads}`);
    grid.paint(weights[head].map((row) => row.map(shade)));
    show(query);
  }

  function show(picked, key) {
    query = picked;
    const row = weights[head][query];
    const best = range(count)
      .filter((n) => row[n] !== null)
      .sort((a, b) => row[b] - row[a]);
    key ??= best[0];
    strip.show(query, row.map(shade));
    grid.mark(query, key);
    fill(
      line,
      quoted(data.tokens[query]),
      " looks most at ",
      best
        .slice(0, 3)
        .map((n, rank) => [rank ? ", " : "", quoted(data.tokens[n]), ` ${percent(row[n])}`]),
      ".",
    );
    explain(key, best);
  }

  function explain(key, visible) {
    const row = scores[head][query],
      weight = weights[head][query][key];
    const power = (value) =>
      value > 1e5 || value < 0.01 ? value.toExponential(2) : value.toFixed(2);
    const total = sum(visible.map((n) => Math.exp(row[n])));
    const step = (name, ...text) => el("div", "narrow", el("p", "quiet", name), el("p", {}, text));
    const blocked = weight === null;
    fill(
      working,
      el(
        "p",
        {},
        "Behind the cell where ",
        quoted(data.tokens[query]),
        " looks at ",
        quoted(data.tokens[key]),
      ),
      el(
        "div",
        { class: "columns", style: "row-gap:.3em;margin-top:.3em" },
        step("1. Score", `query · key / √${data.head_width} = `, el("b", {}, row[key].toFixed(2))),
        step(
          "2. Mask",
          blocked
            ? ["It comes later, so the score becomes ", el("b", {}, "−∞")]
            : "Allowed, so the score stays",
        ),
        step(
          `3. Softmax over ${visible.length} allowed`,
          `exp(score) / sum = ${blocked ? 0 : power(Math.exp(row[key]))} / ${power(total)} = `,
          el("b", {}, percent(weight ?? 0)),
        ),
      ),
    );
  }
}
