function render(element, data, memory) {
  let index = recall(memory.pair, data.pairs.length, 0);
  const score = { judged: 0, reader: 0, model: 0 };
  const spans = el("div", "columns"),
    line = status();
  const guesses = ["B follows A", "B is random"].map((label, n) =>
    el("button", { class: "primary", onclick: () => reveal(n === 1) }, label),
  );
  const next = el(
    "button",
    { onclick: () => show((memory.pair = index = (index + 1) % data.pairs.length)) },
    "Next pair",
  );
  element.append(spans, el("div", "row", guesses, next), line);
  show();

  function show() {
    fill(
      spans,
      data.pairs[index].spans.map((text, n) =>
        el(
          "div",
          "callout",
          el("p", "title", n ? "B, segment 1" : "A, segment 0"),
          el("p", {}, text),
        ),
      ),
    );
    guesses.forEach((button) => (button.disabled = false));
    fill(
      line,
      `Pair ${index + 1} of ${data.pairs.length}. Spans are cut to fit, so they may begin or end mid-sentence.`,
    );
  }

  function reveal(saidRandom) {
    const { is_random: isRandom, follows } = data.pairs[index];
    score.judged += 1;
    score.reader += saidRandom === isRandom;
    score.model += follows < 0.5 === isRandom;
    guesses.forEach((button) => (button.disabled = true));
    next.focus();
    fill(
      line,
      el(
        "b",
        {},
        saidRandom === isRandom ? "Right: " : "No: ",
        isRandom ? "B is from another document. " : "B follows A. ",
      ),
      `The model gave that ${percent(isRandom ? 1 - follows : follows)}. Of ${score.judged} so far, you have ${score.reader} and the model ${score.model}.`,
    );
  }
}
