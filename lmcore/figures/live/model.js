// The forward pass of lmcore/models, on one sequence. The weights have the same names as there.

/**
 * @typedef {object} Config The fields of `ModelConfig` that the pass needs.
 * @property {string} family
 * @property {number} layers
 * @property {number} width
 * @property {number} heads
 * @property {number} max_length
 * @property {number} first_position
 * @property {number} segments
 * @property {number} norm_eps
 * @property {boolean} embedding_norm
 * @property {boolean} causal
 * @property {"exact" | "tanh"} gelu
 *
 * @typedef {Float32Array} Vector
 * @typedef {{ config: Config, weights: Record<string, Vector> }} Model
 *
 * @typedef {object} Pass
 * @property {number[]} [segments]
 * @property {boolean} [causal] In place of the model's own mask.
 * @property {Vector[][]} [cache] Each layer's queries, keys and values of the tokens read so far.
 * @property {number[][][][]} [scores] To be filled: [layer][head][query][key], before the mask.
 */

/**
 * @param {Config} config
 * @param {[name: string, size: number][]} sizes
 * @param {Uint16Array} halves Every weight in turn, in 16 bits.
 * @returns {Model}
 */
export function openModel(config, sizes, halves) {
  const values = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
    const [sign, exponent, fraction] = [
      bits >> 15 ? -1 : 1,
      (bits >> 10) & 31,
      (bits & 1023) / 1024,
    ];
    return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
  });
  const all = new Float32Array(halves.length);
  for (let n = 0; n < all.length; n++) all[n] = values[halves[n]];
  let end = 0;
  const named = sizes.map(([name, size]) => [name, all.subarray(end, (end += size))]);
  return { config, weights: Object.fromEntries(named) };
}

/**
 * The last block's output for each token.
 * @param {Model} model
 * @param {number[]} ids
 * @param {Pass} [pass]
 */
export function transformer(model, ids, pass = {}) {
  const alreadyRead = pass.cache?.[0]?.length ?? 0;
  let hidden = ids.map((id, n) => embed(model, id, alreadyRead + n, pass.segments?.[n] ?? 0));
  for (let layer = 0; layer < model.config.layers; layer++) {
    const block = `transformer.blocks.${layer}`;
    const attended = selfAttention(model, layer, hidden, pass);
    hidden = hidden.map((x, n) => layerNorm(model, `${block}.attention_norm`, add(x, attended[n])));
    const wide = linear(model, `${block}.feed_forward.widen`, hidden).map((x) => gelu(model, x));
    const fed = linear(model, `${block}.feed_forward.narrow`, wide);
    hidden = hidden.map((x, n) => layerNorm(model, `${block}.feed_forward_norm`, add(x, fed[n])));
  }
  return hidden;
}

/** Each word's score is a dot product with its own embedding. @param {Model} model @param {Vector[]} hidden */
export function tokenLogits(model, hidden) {
  const { weights } = model;
  if (weights["transform.dense.weight"])
    hidden = linear(model, "transform.dense", hidden).map((x) =>
      layerNorm(model, "transform.norm", gelu(model, x)),
    );
  return multiply(weights["transformer.embeddings.token.weight"], weights.output_bias, hidden);
}

/** @param {Vector} scores */
export function softmax(scores) {
  const top = scores.reduce((most, score) => Math.max(most, score));
  const powers = scores.map((score) => Math.exp(score - top));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/** @param {Model} model @param {number} id @param {number} position @param {number} segment */
function embed(model, id, position, segment) {
  const { width, first_position: first, segments, embedding_norm: hasNorm } = model.config;
  const row = (/** @type {string} */ table, /** @type {number} */ n) =>
    model.weights[`transformer.embeddings.${table}.weight`].subarray(n * width, (n + 1) * width);
  let hidden = add(row("token", id), row("position", first + position));
  if (segments) hidden = add(hidden, row("segment", segments > 1 ? segment : 0));
  return hasNorm ? layerNorm(model, "transformer.embeddings.norm", hidden) : hidden;
}

/**
 * Each head averages the values, weighted by how well their keys match its query.
 * @param {Model} model
 * @param {number} layer
 * @param {Vector[]} hidden
 * @param {Pass} pass
 */
function selfAttention(model, layer, hidden, { causal = model.config.causal, cache = [], scores }) {
  const { width, heads } = model.config;
  const name = `transformer.blocks.${layer}.attention`;
  const headWidth = width / heads;
  const alreadyRead = cache[layer]?.length ?? 0;
  // A token's query, key and value lie end to end in one vector.
  const tokens = [...(cache[layer] ?? []), ...linear(model, `${name}.query_key_value`, hidden)];
  cache[layer] = tokens;
  scores?.push(Array.from({ length: heads }, () => []));

  const mixed = tokens.slice(alreadyRead).map((looker, n) => {
    const visible = causal ? alreadyRead + n + 1 : tokens.length;
    const result = new Float32Array(width);
    for (let head = 0; head < heads; head++) {
      const query = head * headWidth;
      const [key, value] = [query + width, query + 2 * width];
      const row = new Float32Array(tokens.length);
      tokens.forEach((other, m) => {
        let product = 0;
        for (let i = 0; i < headWidth; i++) product += looker[query + i] * other[key + i];
        row[m] = product / Math.sqrt(headWidth);
      });
      scores?.[layer][head].push([...row]);
      softmax(row.subarray(0, visible)).forEach((weight, m) => {
        const other = tokens[m];
        for (let i = 0; i < headWidth; i++) result[query + i] += weight * other[value + i];
      });
    }
    return result;
  });
  return linear(model, `${name}.output`, mixed);
}

/** @param {Model} model @param {string} name @param {Vector[]} inputs */
const linear = ({ weights }, name, inputs) =>
  multiply(weights[`${name}.weight`], weights[`${name}.bias`], inputs);

/**
 * matrix · input + bias, for each input. Nearly all the time is spent here, so it works on four
 * rows and two inputs at once: eight sums that don't wait for each other, from six numbers read.
 * @param {Vector} matrix Row by row. Their number is a multiple of 4.
 * @param {Vector | undefined} bias
 * @param {Vector[]} inputs
 * @returns {Vector[]}
 */
// prettier-ignore
function multiply(matrix, bias, inputs) {
  const size = inputs[0]?.length;
  const rows = matrix.length / size;
  const outputs = inputs.map(() => new Float32Array(rows));
  for (let n = 0; n < inputs.length; n += 2) {
    const m = Math.min(n + 1, inputs.length - 1);
    const x = inputs[n], y = inputs[m], xOut = outputs[n], yOut = outputs[m];
    for (let row = 0; row < rows; row += 4) {
      let x0 = 0, x1 = 0, x2 = 0, x3 = 0, y0 = 0, y1 = 0, y2 = 0, y3 = 0;
      for (let i = 0, at = row * size; i < size; i++, at++) {
        const xi = x[i], yi = y[i];
        const w0 = matrix[at], w1 = matrix[at + size], w2 = matrix[at + 2 * size], w3 = matrix[at + 3 * size];
        x0 += w0 * xi; x1 += w1 * xi; x2 += w2 * xi; x3 += w3 * xi;
        y0 += w0 * yi; y1 += w1 * yi; y2 += w2 * yi; y3 += w3 * yi;
      }
      xOut[row] = x0; xOut[row + 1] = x1; xOut[row + 2] = x2; xOut[row + 3] = x3;
      yOut[row] = y0; yOut[row + 1] = y1; yOut[row + 2] = y2; yOut[row + 3] = y3;
    }
  }
  return bias ? outputs.map((output) => add(output, bias)) : outputs;
}

/** @param {Model} model @param {string} name @param {Vector} x @returns {Vector} */
function layerNorm({ config, weights }, name, x) {
  const [gain, bias] = [weights[`${name}.weight`], weights[`${name}.bias`]];
  let [mean, variance] = [0, 0];
  for (let i = 0; i < x.length; i++) mean += x[i] / x.length;
  for (let i = 0; i < x.length; i++) variance += (x[i] - mean) ** 2 / x.length;
  const spread = Math.sqrt(variance + config.norm_eps);
  const result = new Float32Array(x.length);
  for (let i = 0; i < x.length; i++) result[i] = ((x[i] - mean) / spread) * gain[i] + bias[i];
  return result;
}

/** x times the chance that a standard normal is below x. @param {Model} model @param {Vector} x @returns {Vector} */
function gelu({ config }, x) {
  const result = new Float32Array(x.length);
  for (let i = 0; i < x.length; i++) {
    const v = x[i];
    const bend =
      config.gelu === "tanh"
        ? Math.tanh(Math.sqrt(2 / Math.PI) * (v + 0.044715 * v * v * v))
        : erf(v / Math.SQRT2);
    result[i] = (v * (1 + bend)) / 2;
  }
  return result;
}

/** Abramowitz and Stegun's formula 7.1.26. @param {number} x */
function erf(x) {
  const u = 1 / (1 + 0.3275911 * Math.abs(x));
  const series =
    u *
    (0.254829592 + u * (-0.284496736 + u * (1.421413741 + u * (-1.453152027 + u * 1.061405429))));
  return Math.sign(x) * (1 - series * Math.exp(-x * x));
}

/** @param {Vector} left @param {Vector} right @returns {Vector} */
function add(left, right) {
  const result = new Float32Array(left.length);
  for (let i = 0; i < left.length; i++) result[i] = left[i] + right[i];
  return result;
}
