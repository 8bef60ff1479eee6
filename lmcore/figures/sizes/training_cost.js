function render(element, data) {
  accent(element, data.colour);
  const panels = data.panels.map(({ title, total, rows }) => {
    const whole = sum(rows.map((row) => row[1]));
    const bars = rows.map(([name, amount, text]) => [
      el("span", {}, name),
      track(amount / whole),
      el("span", "number", text),
    ]);
    return el(
      "div",
      "stack",
      el(
        "p",
        {},
        phrase("{name}: {value}", {
          name: title,
          value: el("b", { style: "font-size:1.3em" }, total),
        }),
      ),
      el("div", "bars", bars),
    );
  });
  element.append(el("div", "columns", panels));
}
