function render(element, data, memory) {
  accent(element, data.colour);
  const tabs = choices(
    data.tasks.map((task) => task.title),
    (index) => show((memory.task = index)),
  );
  const rows = el("div", "stack"),
    line = status();
  element.append(tabs.node, line, rows);
  show(recall(memory.task, data.tasks.length, 0));

  function chip([token, role]) {
    const weight = { text: 0, second: 0, marker: 0.35, read: 1 }[role];
    const outline = role === "read" ? ";outline:2px solid" : "";
    const kind = role === "text" ? "token none" : "token";
    return el("span", { class: kind, style: `--weight:${weight}${outline}` }, token);
  }

  function show(index) {
    tabs.mark(index);
    const { sequences, reading } = data.tasks[index];
    fill(
      rows,
      sequences.map((tokens) => el("div", "tokens", tokens.map(chip))),
    );
    fill(line, reading);
  }
}
