function render(element, data, memory) {
  const epochs = data.schemes[0].rolls.length,
    count = data.tokens.length;
  const choose = (epoch) => show((memory.epoch = epoch));
  const control = slider(t("Epoch"), epochs, choose),
    label = el("b", "number");
  const panels = data.schemes.map(panel);
  element.append(
    el("p", "quiet", t("Tokens run across and epochs down. Shaded rows have the same mask.")),
    el("div", "around", panels[0].node, el("div", "row", label, control), panels[1].node),
    actionKey(),
  );
  show(recall(memory.epoch, epochs, epochs - 1));

  function show(epoch) {
    control.value = epoch;
    fill(label, t("Epoch {epoch} of {epochs}", { epoch: epoch + 1, epochs }));
    panels.forEach((panel) => panel.show(epoch));
  }

  function panel({ title, rolls }) {
    const WIDTH = 360,
      step = WIDTH / count,
      tall = Math.min(14, 200 / epochs),
      size = Math.min(step, tall) * 0.45;
    const keys = rolls.map((roll) => JSON.stringify(roll));
    const rows = rolls.map((roll, epoch) => {
      const band = svg("rect", { width: WIDTH, height: tall, rx: 2, "fill-opacity": 0 });
      const marks = roll.map(([position, action]) =>
        mark(action, (position + 0.5) * step, tall / 2, size),
      );
      return svg("g", { transform: `translate(0 ${epoch * tall})` }, marks, band);
    });
    const picture = svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${epochs * tall}`,
        style: "background:var(--wash);border-radius:4px",
        "aria-hidden": true,
      },
      rows,
    );
    const line = status(),
      text = el("div", { class: "window", style: "font-size:.87em;height:8em", tabindex: 0 });
    function show(epoch) {
      rows.forEach((row, n) => {
        row.style.opacity = n <= epoch ? 1 : 0.12;
        row.lastChild.setAttribute("fill-opacity", keys[n] === keys[epoch] ? 0.16 : 0);
      });
      const seen = new Set(
        rolls
          .slice(0, epoch + 1)
          .flat()
          .map(([position]) => position),
      );
      const first = keys.indexOf(keys[epoch]);
      fill(
        line,
        phrase("Different masks so far: {masks}. Tokens never yet a target: {unseen} of {count}.", {
          masks: el("b", {}, new Set(keys.slice(0, epoch + 1)).size),
          unseen: el("b", {}, data.candidates - seen.size),
          count: data.candidates,
        }),
        " ",
        first < epoch
          ? t("This mask repeats epoch {epoch}.", { epoch: first + 1 })
          : t("This mask is new."),
      );
      fill(text, corrupted(data.tokens, rolls[epoch]));
    }
    const parts = [el("p", "title", title), picture, line, text];
    return { node: el("div", { class: "stack", style: "gap:.35em" }, parts), show };
  }

  function mark(action, x, y, r) {
    const style = `fill:var(--${action})`;
    if (action === "keep") return svg("circle", { cx: x, cy: y, r, style });
    const square = `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`;
    const diamond = `M${x} ${y - 1.2 * r}L${x + 1.2 * r} ${y}L${x} ${y + 1.2 * r}L${x - 1.2 * r} ${y}z`;
    return svg("path", { d: action === "mask" ? square : diamond, style });
  }
}
