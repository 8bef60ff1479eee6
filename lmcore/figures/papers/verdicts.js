function render(element, data, memory) {
  const filters = ["all", ...Object.keys(data.counts)];
  const tabs = choices(
    filters.map(
      (name) => `${data.labels[name] ?? t("all")} (${data.counts[name] ?? data.claims.length})`,
    ),
    (index) => show((memory.verdict = index)),
  );
  const list = el("div", "stack");
  element.append(tabs.node, list);
  show(recall(memory.verdict, filters.length, 0));

  function row({ claim, verdict, label, evidence, gap, experiment }) {
    const reach = Math.max(...(gap ?? [1]).map(Math.abs)) || 1;
    const lane = el(
      "div",
      { class: "lane", "aria-hidden": true },
      gap ? band(...gap.map((end) => 50 + (48 * end) / reach)) : [],
      el("div", { class: "aim", style: "left:50%" }),
    );
    return el(
      "details",
      "claim",
      el("summary", {}, el("span", {}, claim), lane, verdictBadge(verdict, label)),
      el("p", "quiet", t("{evidence} The experiment is “{experiment}”.", { evidence, experiment })),
    );
  }

  function show(index) {
    tabs.mark(index);
    const shown = data.claims.filter((claim) => !index || claim.verdict === filters[index]);
    fill(
      list,
      shown.length ? [] : el("p", "quiet", t("No claim has this verdict.")),
      [...new Set(shown.map((claim) => claim.paper))].map((paper) => {
        const own = shown.filter((claim) => claim.paper === paper);
        const node = el("div", {}, el("p", "title", paper), own.map(row));
        accent(node, own[0].colour);
        return node;
      }),
    );
  }
}
