function render(element, data, memory) {
  const count = data.words.length;
  // The first word is left out: a GPT has nothing to guess it from.
  const picker = choices(data.words.slice(1), (index) => show((memory.word = index + 1)));
  picker.node.prepend(el("span", "quiet", t("Word to guess")));
  const pictures = data.papers.map(() => el("div", "picture"));
  element.append(picker.node, ...data.papers.map(card), el("div", "scroll", settings()));
  show(recall(memory.word, count, Math.floor(count / 2)) || 1);

  function card(paper, number) {
    const node = el(
      "div",
      "paper",
      el("p", {}, el("b", {}, paper.title), " ", el("span", {}, paper.idea)),
      pictures[number],
    );
    accent(node, paper.colour);
    return node;
  }

  function settings() {
    const cell = (name) => (paper, number) => {
      const isNew = number && paper.facts[name] !== data.papers[number - 1].facts[name];
      const node = el("td", {}, isNew ? el("span", "symbol", "▸ ") : [], paper.facts[name]);
      accent(node, paper.colour);
      return node;
    };
    const titles = data.papers.map(({ title, authors }) =>
      el("td", {}, el("b", {}, title), el("p", { style: "opacity:.75" }, authors)),
    );
    const rows = Object.entries(data.headings).map(([name, heading]) =>
      el("tr", {}, el("th", { scope: "row" }, heading), data.papers.map(cell(name))),
    );
    return el("table", "list settings", el("tr", {}, el("th"), titles), rows);
  }

  function show(hidden) {
    picker.mark(hidden - 1);
    data.papers.forEach((paper, number) => picture(pictures[number], paper, hidden));
  }

  // Only the lines stretch with the page. The words keep their size.
  function picture(node, { mask, title }, hidden) {
    const guesser = mask ? hidden : hidden - 1,
      seen = (position) => mask || position < hidden;
    const word = (text, position, row, weight) =>
      el("span", { style: `grid-area:${row}/${position + 1};--weight:${weight}` }, text);
    const [top, lines] = [guesser + 0.5, range(count).filter(seen)];
    const paths = lines.map((n) => `M${n + 0.5} 10C${n + 0.5} 4 ${top} 7 ${top} 0`).join("");
    const words = data.words.map((text, position) => {
      if (mask && position === hidden)
        return build(word(mask, position, 3, 0.8), { class: "blank" }, []);
      const chip = word(text, position, 3, seen(position) ? 0.25 : 0);
      chip.classList.toggle("unseen", !seen(position));
      return chip;
    });
    const values = { model: title, word: data.words[hidden], count: mask ? count - 1 : hidden };
    const label = t("{model} guesses “{word}” from {count} other words.", values);
    build(node, { role: "img", "aria-label": label, style: `--words:${count}` }, []);
    fill(
      node,
      word(data.words[hidden], guesser, 1, 0.8),
      svg(
        "svg",
        { viewBox: `0 0 ${count} 10`, preserveAspectRatio: "none" },
        svg("path", { d: paths }),
      ),
      words,
    );
  }
}
