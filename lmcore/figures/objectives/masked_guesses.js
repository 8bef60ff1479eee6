function render(element, data, memory, ask) {
  const count = data.roll.length,
    scale = Math.max(data.uniform_loss, ...data.losses);
  const guess = (n) => [el("bdi", {}, data.guesses[n]), data.correct[n] ? " ✓" : ""];
  const rows = data.roll.map(([position, action], n) =>
    el(
      "tr",
      action,
      el("td", {}, symbol(action), ` ${actionName(action)}`),
      el("td", {}, el("bdi", {}, data.tokens[position])),
      el("td", {}, guess(n)),
      el("td", "number", data.losses[n].toFixed(2)),
      el(
        "td",
        { style: "width:40%;min-width:3em" },
        track(data.losses[n] / scale, data.uniform_loss / scale),
      ),
    ),
  );
  const heading = el(
    "tr",
    {},
    [t("action"), t("answer"), t("guess")].map((name) => el("th", {}, name)),
    el("th", "number", t("loss")),
    el("th"),
  );
  const summary = count
    ? t("The model gets {right} of {count} targets right, with a mean loss of {loss}.", {
        right: sum(data.correct),
        count,
        loss: (sum(data.losses) / count).toFixed(2),
      })
    : t("No token is hidden, so there is nothing to guess.");
  const again = ask
    ? el("button", { class: "primary", onclick: () => ask({}) }, t("Draw again"))
    : [];
  element.append(
    el("div", "row", again, el("p", { "aria-live": "polite", style: "flex:1 1 12em" }, summary)),
    text(),
    el(
      "p",
      "quiet",
      t("Under each target are its answer and, after the arrow, the model's guess."),
      ask ? [" ", t("Pick any token to hide it, or to bring it back.")] : [],
    ),
    count
      ? el(
          "div",
          { class: "scroll", style: "max-height:28em", tabindex: 0 },
          el("table", "list", heading, rows),
        )
      : "",
    el(
      "p",
      "quiet",
      t(
        "A target's loss is −ln of the probability given to its answer. The tick is a blind guess among all tokens: {loss}.",
        { loss: data.uniform_loss.toFixed(2) },
      ),
    ),
  );

  // Each guess stands in the text, so that it is in view when its token is picked.
  function text() {
    const node = corrupted(data.tokens, data.roll),
      chips = [...node.children];
    data.roll.forEach(([position], n) =>
      chips[position].append(el("small", {}, "→ ", ...guess(n))),
    );
    if (!ask) return node;
    const buttons = data.candidates.map((position) => {
      const button = el("button", chips[position].className, [...chips[position].childNodes]);
      chips[position].replaceWith(button);
      return button;
    });
    const stop = (index) =>
      buttons.forEach((button, n) => (button.tabIndex = n === index ? 0 : -1));
    const hide = (index) =>
      ask({ targets: data.targets, hide: data.candidates[(memory.stop = index)] });
    oneOf(buttons, hide, { move: stop });
    stop(recall(memory.stop, buttons.length, 0));
    return node;
  }
}
