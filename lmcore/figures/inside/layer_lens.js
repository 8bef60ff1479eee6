function render(element, data, memory) {
  accent(element, data.colour);
  const last = data.stages.length - 1;
  const scale = Math.max(...data.stages.flatMap((stage) => stage.guesses.map((guess) => guess[1])));
  const control = slider(t("Blocks passed"), last + 1, (index) => show((memory.blocks = index)));
  const title = el("p", { class: "title", "aria-live": "polite" }),
    bars = el("div", { style: "max-width:34em" });
  element.append(el("div", "row", t("Blocks passed"), control), title, bars);
  show(recall(memory.blocks, last + 1, last));

  function show(index) {
    control.value = index;
    fill(title, data.stages[index].title);
    fill(bars, guessBars(data.stages[index].guesses, scale));
  }
}
