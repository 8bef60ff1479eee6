function render(element, data, memory) {
  const count = data.words.length,
    STEP = 48,
    WIDTH = count * STEP;
  const x = (position) => (position + 0.5) * STEP;
  // The first word is left out: a GPT has nothing to guess it from.
  const picker = choices(data.words.slice(1), (index) => show((memory.word = index + 1)));
  picker.node.prepend(el("span", "quiet", "Word to guess"));
  const pictures = data.papers.map(() => el("div"));
  element.append(picker.node, el("div", "columns", data.papers.map(card)));
  show(recall(memory.word, count, Math.floor(count / 2)) || 1);

  function card(paper, number) {
    const before = data.papers[number - 1]?.facts ?? paper.facts;
    const facts = Object.entries(paper.facts).map(([name, value]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row", style: "width:6em" }, name),
        el(
          "td",
          { style: "white-space:normal" },
          value === before[name] ? value : [el("span", "symbol", "▸ "), value],
        ),
      ),
    );
    const node = el(
      "div",
      {
        class: "stack",
        style: "border-top:4px solid var(--accent);padding-top:.5em;flex-basis:15em",
      },
      el(
        "div",
        {},
        el(
          "p",
          {},
          el("b", { style: "font-size:1.35em" }, paper.title),
          " ",
          el("span", "quiet", paper.authors),
        ),
        el("p", {}, paper.idea),
      ),
      pictures[number],
      el("table", "list", facts),
    );
    accent(node, paper.colour);
    return node;
  }

  function show(hidden) {
    picker.mark(hidden - 1);
    data.papers.forEach((paper, number) => fill(pictures[number], picture(paper, hidden)));
  }

  function picture({ mask, title }, hidden) {
    const guesser = mask ? hidden : hidden - 1,
      seen = (position) => mask || position < hidden;
    const pen = { fill: "none", stroke: "var(--accent)", "stroke-width": 2 };
    const box = (position, y, word, strength) => {
      const fit = word.length > 6 ? { textLength: STEP - 6, lengthAdjust: "spacingAndGlyphs" } : {};
      return [
        svg("rect", {
          x: x(position) - STEP / 2 + 1,
          y,
          width: STEP - 2,
          height: 24,
          rx: 5,
          fill: "var(--accent)",
          "fill-opacity": strength,
        }),
        svg(
          "text",
          {
            x: x(position),
            y: y + 16,
            "text-anchor": "middle",
            "font-size": word === mask ? 11 : 12,
            ...fit,
          },
          word,
        ),
      ];
    };
    const columns = data.words.map((word, position) =>
      svg(
        "g",
        { opacity: seen(position) ? 1 : 0.35 },
        seen(position)
          ? svg("path", {
              ...pen,
              d: `M${x(position)} 140C${x(position)} 100 ${x(guesser)} 112 ${x(guesser)} 66`,
            })
          : [],
        svg("circle", {
          cx: x(position),
          cy: 62,
          r: position === guesser ? 8 : 4,
          fill: position === guesser ? "var(--accent)" : "var(--line)",
        }),
        mask && position === hidden
          ? box(position, 140, mask, 0.5)
          : box(position, 140, word, seen(position) ? 0.16 : 0),
      ),
    );
    const label = `${title} guesses “${data.words[hidden]}” from ${mask ? count - 1 : hidden} other words.`;
    return svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} 166`, role: "img", "aria-label": label, style: "max-width:420px" },
      svg("rect", { y: 44, width: WIDTH, height: 86, rx: 8, fill: "var(--wash)" }),
      columns,
      svg("path", { ...pen, d: `M${x(guesser)} 54V28m-5 6l5-6l5 6` }),
      box(guesser, 1, data.words[hidden], 0.5),
    );
  }
}
