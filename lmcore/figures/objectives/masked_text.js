function render(element, data, memory) {
  const last = data.rolls.length - 1,
    leap = Math.min(50, last);
  let roll = recall(memory.roll, data.rolls.length, 0);
  const go = (next) => () => show((memory.roll = roll = Math.min(next(), last)));
  const again = el("button", { class: "primary", onclick: go(() => roll + 1) }, "Re-roll");
  const many = el("button", { onclick: go(() => roll + leap) }, `Roll ${leap} more`);
  const reset = el("button", { onclick: go(() => 0) }, "Start again");
  const line = el("span", { class: "quiet", "aria-live": "polite" });
  const text = el("div"),
    counts = el("div", "bars"),
    caption = el("p", "quiet");
  const buttons = last ? [again, leap > 1 ? many : [], reset] : [];
  element.append(el("div", "row", buttons, line), text, counts, caption);
  show();

  function show() {
    const targets = data.rolls.slice(0, roll + 1).flat();
    again.disabled = many.disabled = roll === last;
    reset.disabled = roll === 0;
    fill(
      line,
      `Roll ${roll + 1} of ${last + 1}: ${data.rolls[roll].length} of ${data.tokens.length} tokens are targets.`,
    );
    fill(text, corrupted(data.tokens, data.rolls[roll]));
    fill(
      counts,
      Object.keys(SYMBOLS).map((action) => {
        const count = targets.filter((target) => target[1] === action).length;
        const share = count / (targets.length || 1),
          bar = track(share, data.mix[action]);
        bar.classList.add(action);
        const figures = el(
          "span",
          { class: "number", style: "min-width:7em" },
          `${commas(count)} · ${percent(share)}`,
        );
        return [el("span", {}, symbol(action), ` ${action}`), bar, figures];
      }),
    );
    fill(
      caption,
      `Under each target is the answer that the model must give. The bars count all ${commas(targets.length)} targets so far, and the ticks mark the mix that was asked for.`,
    );
  }
}
