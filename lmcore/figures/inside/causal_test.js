function render(element, data, memory, ask) {
  const count = data.tokens.length;
  const buttons = data.tokens.map((token) =>
    el("button", { class: "token", style: "min-height:28px" }, token),
  );
  const mark = oneOf(buttons, (index) => show((memory.edited = index)));
  const headings = data.views.map(() => el("p", { "aria-live": "polite" }));
  const cells = data.tokens.map(() =>
    data.views.map((view) => {
      const node = el("div", {
        style: "display:grid;grid-template-columns:1fr 3.3em;gap:.3em;align-items:center",
      });
      accent(node, view.colour);
      return node;
    }),
  );
  const line = el("p");
  element.append(
    line,
    el(
      "div",
      {
        style: "display:grid;grid-template-columns:auto 1fr 1fr;gap:2px .8em;align-items:center",
      },
      el("span"),
      headings,
      buttons.map((button, n) => [button, cells[n]]),
    ),
    el(
      "p",
      "quiet",
      t(
        "A bar is the distance that the last layer's vector moves, as a share of its length. Bars are on a square-root scale.",
      ),
    ),
  );
  const remembered = recall(memory.edited, count, data.edited);
  show(data.views[0].moved[remembered] ? remembered : data.edited);

  function show(edited) {
    mark(edited);
    if (!data.views[0].moved[edited]) return ask({ edited });
    const values = { token: quoted(data.tokens[edited]), replacement: quoted(data.replacement) };
    fill(
      line,
      data.same[edited]
        ? phrase(
            "To this model, {token} and {replacement} are the same token, so nothing moves. Pick another.",
            values,
          )
        : phrase("{token} is replaced with {replacement}. Pick any token to replace.", values),
    );
    const scale = Math.max(...data.views.flatMap((view) => view.moved[edited])) || 1;
    data.views.forEach(({ title, moved }, view) => {
      const earlier = moved[edited].slice(0, edited).filter(Boolean).length;
      fill(
        headings[view],
        el("b", {}, title),
        el("br"),
        el("span", "quiet", t("{earlier} of {edited} earlier outputs move", { earlier, edited })),
      );
      moved[edited].forEach((distance, n) =>
        fill(
          cells[n][view],
          track(Math.sqrt(distance / scale)),
          el("span", "number quiet", distance ? percent(distance) : "0"),
        ),
      );
    });
  }
}
