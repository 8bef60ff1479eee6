function render(element, data) {
  const scale = Math.max(data.uniform_loss, ...data.losses);
  const rows = data.roll.map(([position, action], n) =>
    el(
      "tr",
      action,
      el("td", {}, symbol(action), ` ${action}`),
      el("td", {}, el("bdi", {}, data.tokens[position])),
      el("td", {}, el("bdi", {}, data.guesses[n]), data.correct[n] ? " ✓" : ""),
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
    ["action", "answer", "guess"].map((name) => el("th", {}, name)),
    el("th", "number", "loss"),
    el("th"),
  );
  element.append(
    corrupted(data.tokens, data.roll),
    el(
      "div",
      { class: "scroll", style: "max-height:28em", tabindex: 0 },
      el("table", "list", heading, rows),
    ),
    el("p", "callout", data.description),
    el(
      "p",
      "quiet",
      `A target's loss is −ln of the probability given to its answer. The tick is a blind guess among all tokens: ${data.uniform_loss.toFixed(2)}.`,
    ),
  );
}
