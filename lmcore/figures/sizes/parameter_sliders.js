import { phrase, t } from "../language.js";

/**
 * @typedef {Record<string, number>} Shape `ModelConfig`'s numbers, and its switches as 0 or 1.
 * @typedef {{ key: string, name: string, values: number[], most: number }} Axis
 */

/**
 * Each group's parameters, as in models/parameters.py.
 * @param {Shape} shape
 */
function countByGroup(shape) {
  const { width: d, vocab_size: vocabulary, lstm_units: units } = shape;
  const [layers, wide] = [units ? 0 : shape.layers, Math.round(shape.feed_forward_ratio * d)];
  const [norm, square] = [2 * d, d * d + d];
  const positions = units ? 0 : shape.first_position + shape.max_length;
  const lstm = units ? 4 * units * (d + units + 2) + units * d + d : 0;
  return [
    (vocabulary + positions + shape.segments) * d,
    layers * 4 * square,
    layers * (2 * d * wide + wide + d) + lstm,
    (2 * layers + shape.embedding_norm + (units ? 1 : shape.pre_norm)) * norm,
    shape.masked_lm * (square + norm + vocabulary) +
      shape.next_sentence_head * (square + 2 * d + 2) +
      (1 - shape.tied) * vocabulary * d,
  ];
}

/**
 * @param {HTMLElement} element
 * @param {{ shape: Shape, axes: Axis[], groups: [name: string, colour: string][] }} data
 * @param {Memory} memory
 */
export function render(element, data, memory) {
  const shape = { ...data.shape };
  const total = el("p", { "aria-live": "polite" });
  const bars = el("div", "bars");
  const tied = el("input", { type: "checkbox" });
  tied.checked = Boolean(shape.tied);
  tied.addEventListener("change", () => {
    shape.tied = Number(tied.checked);
    show();
  });
  const rows = data.axes.map(axisRow);
  element.append(
    el(
      "div",
      "bars",
      rows.map((row) => row.cells),
    ),
    el("label", "check", tied, t("The output reuses the token table")),
    total,
    bars,
  );
  show();

  /** A slider through the usual values, and a box for any other. @param {Axis} axis */
  function axisRow({ key, name, values, most }) {
    const box = el("input", {
      type: "number",
      min: Math.min(1, shape[key]),
      max: most,
      step: Number.isInteger(shape[key]) ? 1 : "any",
      required: "",
      "aria-label": name,
      style: "width:6.2em",
    });
    const control = slider(name, values.length, (index) => {
      memory[key] = index;
      box.valueAsNumber = shape[key] = values[index];
      show();
    });
    control.valueAsNumber = recall(memory[key], values.length, values.indexOf(shape[key]));
    box.valueAsNumber = shape[key] = values[control.valueAsNumber];
    box.addEventListener("keydown", (event) => event.stopPropagation());
    box.addEventListener("input", () => {
      if (box.validity.valid) {
        shape[key] = box.valueAsNumber;
        control.valueAsNumber = values.findLastIndex((value) => value <= shape[key]);
      }
      show();
    });
    return { name, most, box, cells: [el("span", {}, name), control, box] };
  }

  function show() {
    const wrong = rows.find((row) => !row.box.validity.valid);
    bars.style.visibility = wrong ? "hidden" : "";
    if (wrong)
      return fill(
        total,
        t("{name} needs a whole number from 1 to {most}.", {
          name: wrong.name,
          most: commas(wrong.most),
        }),
      );
    const counts = countByGroup(shape);
    const whole = counts.reduce((sum, count) => sum + count);
    fill(
      total,
      phrase("{count} parameters", { count: el("b", { style: "font-size:1.3em" }, commas(whole)) }),
    );
    fill(
      bars,
      data.groups.map(([name, colour], group) => {
        const bar = track(counts[group] / whole);
        accent(bar, colour);
        const share = percent(counts[group] / whole);
        return [
          el("span", {}, name),
          bar,
          el("span", { class: "number", style: "min-width:4em" }, share),
        ];
      }),
    );
  }
}
