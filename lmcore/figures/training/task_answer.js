function render(element, data) {
  accent(element, data.colour);
  const chips = data.words.map(([word, tag]) =>
    el("span", { class: tag ? "token" : "token none", style: "--weight:0.6" }, word, el("small", {}, tag)),
  );
  element.append(
    el("p", "title", data.title),
    chips.length ? el("div", "tokens", chips) : "",
    data.guesses.length ? el("div", { style: "max-width:34em" }, guessBars(data.guesses, 1)) : "",
  );
}
