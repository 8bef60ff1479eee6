function render(element, data, memory) {
  const count = data.tokens.length;
  const strip = tokenStrip(data.tokens, (index) => show((memory.start = index)));
  const line = status(),
    bars = el("div", "columns");
  element.append(strip.node, line, bars);
  show(recall(memory.start, count, data.best));

  function panel(title, scores, chosen) {
    const top = Math.max(...scores),
      weights = scores.map((score) => Math.exp(score - top));
    const guesses = range(count)
      .sort((a, b) => scores[b] - scores[a])
      .slice(0, 4)
      .map((n) => [data.tokens[n], weights[n] / sum(weights)]);
    return el("div", "stack", el("p", "title", title), guessBars(guesses, 1, data.tokens[chosen]));
  }

  function show(start) {
    const end = data.ends[start];
    strip.show(
      start,
      range(count).map((n) => (n < start ? null : Number(n <= end))),
    );
    const [first, last] = [data.start[start], data.end[end]];
    fill(
      line,
      phrase("From here, the best span is {span}, which scores {start} + {end} = {total}.", {
        span: quoted(data.tokens.slice(start, end + 1).join(" ")),
        start: first.toFixed(1),
        end: last.toFixed(1),
        total: (first + last).toFixed(1),
      }),
      start === data.best ? [" ", el("b", {}, t("No span scores more."))] : "",
    );
    fill(
      bars,
      panel(t("Likeliest starts"), data.start, start),
      panel(t("Likeliest ends"), data.end, end),
    );
  }
}
