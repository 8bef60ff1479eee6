function render(element, data, memory) {
  accent(element, data.colour);
  const last = data.steps.length - 1;
  let step = recall(memory.step, last + 1, 0);
  const go = (next) => show((memory.step = next));
  const back = el("button", { onclick: () => go(step - 1) }, "Back");
  const forward = el("button", { class: "primary", onclick: () => go(step + 1) }, "Merge");
  const control = slider("Merges made", last + 1, go),
    line = status();
  const words = el("div", { class: "row", style: "gap:.5em 1.2em;font-size:1.15em" });
  element.append(el("div", "row", back, forward, control), words, line);
  show(step);

  function show(index) {
    control.value = step = index;
    back.disabled = step === 0;
    forward.disabled = step === last;
    const { pair, rank } = data.steps[step],
      now = data.steps[step].words;
    fill(
      words,
      now.map((word) => el("div", "tokens", chips(word, pair))),
    );
    const count = now.flat().length;
    const unknown = data.unknown.length ? " Those struck out are not in the vocabulary." : "";
    fill(
      line,
      `After ${step} of ${last} merges: ${count} pieces. `,
      pair
        ? [
            "Next, ",
            quoted(pair[0]),
            " + ",
            quoted(pair[1]),
            `, which was learnt as merge ${commas(rank)} of ${commas(data.merges)}.`,
          ]
        : `No pair that is left was ever learnt, so these are the tokens.${unknown}`,
    );
  }

  function chips(word, pair) {
    const joining = new Set();
    word.forEach((piece, n) => {
      if (pair && !joining.has(n) && piece === pair[0] && word[n + 1] === pair[1])
        joining.add(n).add(n + 1);
    });
    return word.map((piece, n) =>
      el(
        "span",
        {
          class: data.unknown.includes(piece) ? "token blocked" : "token",
          style: joining.has(n) ? "--weight:.8;border-color:currentColor" : "--weight:.1",
        },
        piece,
      ),
    );
  }
}
