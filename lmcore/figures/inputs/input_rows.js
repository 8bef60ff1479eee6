function render(element, data) {
  accent(element, data.colour);
  const tables = el("div", "stack scroll"),
    columns = range(data.actions.length);
  element.append(
    tables,
    ...(data.actions.some((action) => action !== "none") ? [actionKey()] : []),
  );
  fill(tables, table(columns));

  // A long input wraps like text, and each line gets its own row headings.
  let width = 0;
  new ResizeObserver(() => {
    if (tables.clientWidth === width) return;
    width = tables.clientWidth;
    requestAnimationFrame(wrap);
  }).observe(tables);

  function wrap() {
    fill(tables, table(columns));
    const [heading, ...widths] = [...tables.querySelector("tr").children].map(
      (cell) => cell.offsetWidth + 4,
    );
    const lines = [[]];
    let used = heading;
    columns.forEach((column) => {
      if (used + widths[column] > width - 4 && lines.at(-1).length)
        (lines.push([]), (used = heading));
      lines.at(-1).push(column);
      used += widths[column];
    });
    fill(tables, lines.map(table));
  }

  function table(shown) {
    const rows = data.rows.map(([name, values]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, data.headings[name]),
        shown.map((column) => cell(name, values[column], column)),
      ),
    );
    return el("table", { style: "align-self:flex-start" }, rows);
  }

  function cell(name, value, column) {
    const action = data.actions[column],
      style = column < data.real ? "" : "opacity:.55";
    if (name === "token") return el("td", { class: `token ${action}`, style }, value);
    if (name === "target" && action !== "none")
      return el("td", {}, symbol(action), " ", el("bdi", {}, value));
    return el("td", { class: name === "segment" && value ? "tinted" : "", style }, value);
  }
}
