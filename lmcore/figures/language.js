// A figure chooses its language when it is shown. `bundle` supplies the CATALOGUES.

let language = "en";

/** @param {string} tag Such as "zh-Hant". One that has no catalogue gives English. */
export function setLanguage(tag) {
  const primary = (/** @type {string} */ each) => each.toLowerCase().split(/[-_]/)[0];
  language = Object.keys(CATALOGUES).find((each) => primary(each) === primary(tag)) ?? "en";
}

export const currentLanguage = () => language;

/**
 * A message whose placeholders may hold elements, as a list of children.
 * @template Value
 * @param {string} message
 * @param {Record<string, Value>} values
 * @returns {(string | Value)[]}
 */
export function phrase(message, values) {
  const pieces = (CATALOGUES[language]?.[message] ?? message).split(/\{(\w+)\}/);
  return pieces.map((piece, n) => (n % 2 ? values[piece] : piece));
}

/**
 * A message as a string.
 * @param {string} message
 * @param {Record<string, string | number>} [values]
 */
export const t = (message, values = {}) => phrase(message, values).join("");

/**
 * Python sends each of its own messages in every language. This keeps the page's.
 * @template Data
 * @param {Data} data
 * @returns {Data}
 */
export function inLanguage(data) {
  return JSON.parse(JSON.stringify(data), (_, value) => value?.$text?.[language] ?? value);
}
