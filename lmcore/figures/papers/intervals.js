// What the figures of experiments share.

const band = (from, to) => el("div", { class: "band", style: `left:${from}%;width:${to - from}%` });

function verdictBadge(verdict) {
  const [name, text] = {
    agrees: ["agrees", "✓ agrees"],
    disagrees: ["disagrees", "✗ disagrees"],
  }[verdict] ?? ["open", "? not resolved"];
  return el("span", `badge ${name}`, text);
}
