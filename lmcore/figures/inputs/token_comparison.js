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
  const mark = oneOf(buttons, (index) => show((memory.token = index)));
  const unplaced = [...buttons],
    lines = data.panels.map(() => el("p", { "aria-live": "polite", style: "font-size:.93em" }));
  data.panels.forEach((panel, n) => {
    const facts = [
      t("{kind}, vocabulary {size}", { kind: panel.kind, size: commas(panel.vocabulary) }),
      t("{count} tokens", { count: panel.tokens.length }),
      t("{count} unknown", { count: panel.unknown }),
      panel.lossless && t("decodes to the exact text"),
      panel.lossless === false && t("decoding changes the text"),
    ].filter(Boolean);
    const node = el(
      "div",
      { class: "stack", style: "border-left:3px solid var(--accent);padding-left:.8em;gap:.35em" },
      el("p", {}, el("b", {}, panel.title), " ", el("span", "quiet", facts.join(" · "))),
      el(
        "div",
        { class: "tokens window", style: "padding:2px" },
        unplaced.splice(0, panel.tokens.length),
      ),
      lines[n],
    );
    accent(node, panel.colour);
    element.append(node);
  });
  const firstUnknown = tokens.findIndex((token) => token.unknown);
  if (tokens.length) show(recall(memory.token, tokens.length, Math.max(firstUnknown, 0)));

  function show(index) {
    const picked = tokens[index],
      [start, stop] = picked.span;
    const matches = tokens.filter(
      ({ span }, n) => n === index || (span[0] < stop && span[1] > start),
    );
    mark(index);
    tokens.forEach((token, n) =>
      buttons[n].style.setProperty("--weight", matches.includes(token) ? 0.8 : 0.1),
    );
    data.panels.forEach((panel, n) => {
      const token = panel === picked.panel ? picked : matches.find((each) => each.panel === panel);
      fill(lines[n], token ? explain(token) : t("No token here comes from that part of the text."));
    });
  }

  function explain({ spelling, id, source, bytes, unknown }) {
    const values = { token: quoted(spelling), id, source: quoted(source || " "), bytes };
    return unknown
      ? phrase(
          "{source} (UTF-8 bytes {bytes}) is not in the vocabulary, so the model reads {token}, id {id}.",
          values,
        )
      : phrase("{token} is id {id}. It comes from {source}, UTF-8 bytes {bytes}.", values);
  }
}
