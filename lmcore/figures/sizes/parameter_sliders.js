function render(element, data, memory) {
  const picked = data.axes.map(({ key, values, start }) =>
    recall(memory[key], values.length, start),
  );
  const readings = data.axes.map(() => el("span", { class: "number", style: "min-width:4em" }));
  const controls = data.axes.map(({ key, name, values }, axis) => {
    const control = slider(name, values.length, (index) => show((memory[key] = picked[axis] = index)));
    control.value = picked[axis];
    return [el("span", {}, name), control, readings[axis]];
  });
  const total = el("p", { "aria-live": "polite" }),
    bars = el("div", "bars");
  element.append(el("div", "bars", controls), total, bars);
  show();

  function show() {
    data.axes.forEach(({ values }, axis) => fill(readings[axis], commas(values[picked[axis]])));
    const counts = picked.reduce((table, index) => table[index], data.counts);
    const whole = sum(counts);
    fill(total, el("b", { style: "font-size:1.3em" }, commas(whole)), " parameters");
    fill(
      bars,
      data.groups.map(([name, colour], group) => {
        const bar = track(counts[group] / whole);
        accent(bar, colour);
        const share = percent(counts[group] / whole);
        return [el("span", {}, name), bar, el("span", { class: "number", style: "min-width:4em" }, share)];
      }),
    );
  }
}
