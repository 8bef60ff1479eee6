// The site's `models.js`. It fetches nothing until a figure asks, and then each file once.
// The files are scripts, because a page that was opened from disk may load those but not fetch.

/** @type {{ version: string, parts: number }} */
const { version, parts } = MODEL_FILES;
const folder = new URL("models/", /** @type {HTMLScriptElement} */ (document.currentScript).src);
/** @type {Map<string, Promise<any>>} */
const begun = new Map();
/** @type {Set<string>} */
const arrived = new Set();
const arrivals = new EventTarget();

/**
 * Does the work once, unless it fails.
 * @template Result
 * @param {string} key
 * @param {() => Promise<Result>} work
 * @returns {Promise<Result>}
 */
function once(key, work) {
  const promise = begun.get(key) ?? work();
  begun.set(key, promise);
  promise.catch(() => begun.delete(key));
  return promise;
}

/** @param {string} name @returns {Promise<any>} */
function download(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    const receive = (/** @type {unknown} */ content) => {
      arrived.add(name);
      arrivals.dispatchEvent(new Event("file"));
      resolve(content);
    };
    // A file calls `receive` as it runs, so one that ends without doing so is damaged.
    const end = () => {
      script.remove();
      reject(new Error(`${name} did not load.`));
    };
    Object.assign(script, { receive, onload: end, onerror: end });
    script.src = new URL(`${name}.js?v=${version}`, folder).href;
    document.head.append(script);
  });
}

/** @param {object} job @returns {Promise<any>} */
async function inWorker(job) {
  const worker = await once("worker", async () => {
    const code = new Blob([await download("worker")], { type: "text/javascript" });
    const started = new Worker(URL.createObjectURL(code));
    await new Promise((resolve, reject) =>
      Object.assign(started, { onmessage: resolve, onerror: reject }),
    );
    return started;
  });
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.failure) reject(new Error(data.failure));
      else resolve(data.result);
    };
    worker.postMessage(job, [port2]);
  });
}

/** @param {string} name */
const weightFiles = (name) => Array.from({ length: parts }, (_, n) => `${name}.${n}`);

/** @param {string} name @param {boolean} weights */
async function load(name, weights) {
  const open = (/** @type {string} */ job, /** @type {string[]} */ names) =>
    once(`${job} ${name}`, async () =>
      inWorker({ job, name, files: await Promise.all(names.map(download)) }),
    );
  await open("tokenizer", [name]);
  if (weights) await open("weights", weightFiles(name));
}

window.lmcoreModels = {
  async answer(request, progress) {
    const { models, weights } = request;
    const needed = models.flatMap((name) => [name, ...(weights ? weightFiles(name) : [])]);
    const report = () =>
      progress(needed.filter((name) => arrived.has(name)).length / needed.length);
    if (!needed.every((name) => arrived.has(name))) report();
    arrivals.addEventListener("file", report);
    try {
      await Promise.all(models.map((name) => load(name, weights)));
    } finally {
      arrivals.removeEventListener("file", report);
    }
    return inWorker({ job: "answer", ...request });
  },
};
