function render(element, data, memory) {
  const tokens = data.panels.flatMap((panel) => panel.tokens.map((token) => ({ ...token, panel })));
  const buttons = tokens.map(({ spelling, id, unknown, source }) => {
    // An unknown token, or a byte, says nothing of the character that it came from.
    const isOpaque = unknown || (/[^ -~]/.test(source) && !spelling.includes(source));
    return el(
      "button",
      { class: "token", style: unknown ? "border:1px dashed" : "" },
      spelling,
      el("small", {}, id, isOpaque ? [" ", el("bdi", {}, source.trim())] : []),
    );
  });
  const mark = oneOf(buttons, (index) => show((memory.token = index)), { hover: true });
  const unplaced = [...buttons],
    line = status();
  line.classList.add("callout");
  for (const panel of data.panels) {
    const facts = [
      `${panel.kind}, vocabulary ${commas(panel.vocabulary)}`,
      `${panel.tokens.length} tokens`,
      `${panel.unknown} unknown`,
      panel.lossless ? "decodes to the exact text" : "decoding changes the text",
    ];
    const node = el(
      "div",
      { class: "stack", style: "border-left:3px solid var(--accent);padding-left:.8em;gap:.35em" },
      el("p", {}, el("b", {}, panel.title), " ", el("span", "quiet", facts.join(" · "))),
      el("div", "tokens", unplaced.splice(0, panel.tokens.length)),
    );
    accent(node, panel.colour);
    element.append(node);
  }
  element.append(line);
  if (tokens.length)
    show(
      recall(
        memory.token,
        tokens.length,
        Math.max(
          tokens.findIndex((token) => token.unknown),
          0,
        ),
      ),
    );

  function show(index) {
    const {
      span: [start, stop],
      spelling,
      id,
      source,
      bytes,
      unknown,
      panel,
    } = tokens[index];
    mark(index);
    tokens.forEach(({ span }, n) =>
      buttons[n].style.setProperty(
        "--weight",
        n === index || (span[0] < stop && span[1] > start) ? 0.8 : 0.1,
      ),
    );
    fill(
      line,
      `In ${panel.title}, `,
      quoted(spelling),
      ` is id ${id}. It comes from `,
      quoted(source || " "),
      ", UTF-8 bytes ",
      el("b", {}, bytes),
      ".",
      unknown
        ? " The vocabulary has no token for that, so the model never learns what stood here."
        : "",
    );
  }
}
