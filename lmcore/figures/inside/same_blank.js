import { t } from "../language.js";

/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {string} colour
 * @property {boolean} causal
 * @property {Guess[]} guesses
 * @property {string[]} written
 * @property {string[]} notes
 */

/**
 * @param {HTMLElement} element
 * @param {{ text: string, panels: Panel[], sampled: boolean }} data
 * @param {Memory} _memory
 * @param {Ask} [ask]
 */
export function render(element, data, _memory, ask) {
  const scale = Math.max(...data.panels.flatMap((panel) => panel.guesses.map((guess) => guess[1])));
  if (!ask) element.append(el("p", "callout", data.text));
  element.append(el("div", "models", data.panels.map(guesses)));
  element.append(...data.panels.filter((panel) => panel.written.length).map(writing));

  /** @param {Panel} panel */
  function guesses({ title, colour, causal, guesses, notes: remarks }) {
    const sees = causal ? t("reads up to the blank") : t("reads both sides");
    const node = el(
      "div",
      "model stack",
      el("p", {}, el("b", {}, title), " ", el("span", "quiet", sees)),
      guessBars(guesses, scale),
      notes(remarks),
    );
    accent(node, colour);
    return node;
  }

  /** @param {Panel} panel */
  function writing({ title, colour, written }) {
    const how = data.sampled
      ? t("{model} goes on from the blank, drawing each token at random:", { model: title })
      : t("{model} goes on from the blank, taking the likeliest token each time:", {
          model: title,
        });
    const chips = written.map((token) =>
      el("span", { class: "token", style: "--weight:.3" }, token),
    );
    const again = ask
      ? el("button", { onclick: () => ask({ sampled: true }) }, t("Write it at random"))
      : [];
    const node = el(
      "div",
      { class: "stack", style: "gap:.4em" },
      el("p", "quiet", how),
      el("div", "row", el("div", { class: "tokens", "aria-live": "polite" }, chips), again),
    );
    accent(node, colour);
    return node;
  }
}
