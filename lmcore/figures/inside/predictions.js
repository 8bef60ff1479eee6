function render(element, data) {
  const scale = Math.max(...data.panels.flatMap((panel) => panel.guesses.map((guess) => guess[1])));
  const panels = data.panels.map(({ title, colour, guesses }) => {
    const node = el(
      "div",
      "stack narrow",
      el("p", "title", title || []),
      guessBars(guesses, scale, data.answer),
    );
    accent(node, colour);
    node.style.maxWidth = "34em";
    return node;
  });
  element.append(el("div", "columns", panels));
}
