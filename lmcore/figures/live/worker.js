// Holds the models and runs them, away from the page's own thread, so that typing never waits.

import { setLanguage } from "../language.js";
import { ANSWERS } from "./answers.js";
import { openModel } from "./model.js";
import { Refusal } from "./reading.js";
import { openTokenizer } from "./tokenizer.js";

/** @import { Checkpoint } from "./answers.js" */
/** @import { Config } from "./model.js" */
/** @import { TokenizerFile } from "./tokenizer.js" */
/** @typedef {{ colour: string, tokenizer: TokenizerFile, config: Config, sizes: [string, number][] }} Head */

/** @type {Record<string, Head>} */
const heads = {};
/** @type {Record<string, Checkpoint>} */
const checkpoints = {};

/** @type {Record<string, (given: any) => object | void>} */
const JOBS = {
  /** @param {{ name: string, files: [Head] }} given */
  tokenizer({ name, files: [head] }) {
    heads[name] = head;
    const model = { config: head.config, weights: {} };
    checkpoints[name] = {
      name,
      colour: head.colour,
      tokenizer: openTokenizer(head.tokenizer),
      model,
    };
  },
  /** @param {{ name: string, files: string[] }} given Pieces of one base64 text. */
  weights({ name, files }) {
    const text = atob(files.join(""));
    const bytes = new Uint8Array(text.length);
    for (let n = 0; n < bytes.length; n++) bytes[n] = text.charCodeAt(n);
    const { config, sizes } = heads[name];
    checkpoints[name].model = openModel(config, sizes, new Uint16Array(bytes.buffer));
  },
  /** @param {{ figure: string, models: string[], language: string, given: object }} request */
  answer({ figure, models, language, given }) {
    setLanguage(language);
    try {
      return {
        data: ANSWERS[figure](
          models.map((name) => checkpoints[name]),
          given,
        ),
      };
    } catch (error) {
      if (error instanceof Refusal) return { refusal: error.message };
      throw error;
    }
  },
};

addEventListener("message", ({ data, ports: [reply] }) => {
  try {
    reply.postMessage({ result: JOBS[data.job](data) });
  } catch (error) {
    reply.postMessage({ failure: String(error) });
  }
});
postMessage("ready");
