// What the figures of experiments share.

const band = (from, to) => el("div", { class: "band", style: `left:${from}%;width:${to - from}%` });

function verdictBadge(verdict, label) {
  const [name, mark] = {
    agrees: ["agrees", "✓"],
    disagrees: ["disagrees", "✗"],
    "no difference": ["same", "≈"],
    "can't be tested at this scale": ["open", "∅"],
  }[verdict] ?? ["open", "?"];
  return el("span", `badge ${name}`, `${mark} ${label}`);
}
