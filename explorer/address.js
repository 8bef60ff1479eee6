// Writes the controls' values into the present history entry, so that only links add entries.

/**
 * @typedef {Record<string, string[]>} Edits An empty list takes the key out of the address.
 * @typedef {{ session: string, edits: Map<string, Edits>, unheard: Map<string, Edits> }} Known
 * @typedef {object} Data
 * @property {string} session
 * @property {string[]} pages The first is the home page.
 * @property {string} page
 * @property {string} language
 * @property {string} visit
 * @property {Record<string, Edits>} edits Those of this visit, and of the one before.
 */

// On the window, since Streamlit may load this script more than once.
const shared = /** @type {Window & { lmcoreAddress?: Known }} */ (window);

/**
 * What the reader picked inside a figure is in the address too, and stays.
 * @param {Known} known
 * @param {string | undefined} visit
 */
function write(known, visit) {
  const edits = known.edits.get(visit ?? "");
  if (!edits) return;
  const url = new URL(location.href);
  for (const [key, values] of Object.entries({ ...edits, ...known.unheard.get(visit ?? "") })) {
    if (JSON.stringify(url.searchParams.getAll(key)) === JSON.stringify(values)) continue;
    url.searchParams.delete(key);
    for (const value of values) url.searchParams.append(key, value);
  }
  if (url.href === location.href && history.state?.visit === visit) return;
  history.replaceState({ visit }, "", url);
  // Streamlit's own message to a host that shows the app in a frame, as Community Cloud does.
  const message = { stCommVersion: 1, type: "SET_QUERY_PARAM", queryParams: url.search };
  if (parent !== window) parent.postMessage(message, location.origin);
}

/**
 * A busy server may never hear of text that was typed just before a click on a link.
 * @param {Known} known
 */
function keepLastTyping(known) {
  /** @type {HTMLInputElement | undefined} */
  let box;
  addEventListener(
    "input",
    ({ target }) => {
      box = /** @type {HTMLInputElement} */ (target);
      known.unheard.delete(history.state?.visit);
    },
    true,
  );
  addEventListener(
    "click",
    ({ target }) => {
      const visit = history.state?.visit;
      if (!(target instanceof Element) || !target.closest("a:not([target=_blank])") || !box?.isConnected) return;
      const holder = box
        .closest("[data-testid=stTextInput], [data-testid=stTextArea]")
        ?.closest("[class*=st-key-]");
      const key = holder?.className.match(/st-key-([a-z]+)-[0-9a-f]{8,}/)?.[1];
      if (key && visit && new URL(location.href).searchParams.get(key) !== box.value) {
        known.unheard.set(visit, { [key]: [box.value] });
        write(known, visit);
      }
      box = undefined;
    },
    true,
  );
}

/** @param {string} session */
function begin(session) {
  /** @type {Known} */
  const known = { session, edits: new Map(), unheard: new Map() };
  // An edit just before a click on the menu is answered too late for its entry. It is put in on
  // the way back, before Streamlit reads the address.
  addEventListener("popstate", () => write(known, history.state?.visit), { capture: true });
  keepLastTyping(known);
  return known;
}

/** @param {{ data: Data }} component */
export default function ({ data }) {
  const known = (shared.lmcoreAddress ??= begin(data.session));
  // Even the same language, set again, would have every element styled anew.
  if (document.documentElement.lang !== data.language) document.documentElement.lang = data.language;
  if (known.session !== data.session) {
    // After a lost connection, Streamlit sent the address without the edits. It must read it again.
    known.session = data.session;
    dispatchEvent(new PopStateEvent("popstate"));
    return;
  }
  for (const [visit, edits] of Object.entries(data.edits)) known.edits.set(visit, edits);
  const shown = data.pages.find((page) => location.pathname.endsWith(`/${page}`)) ?? data.pages[0];
  if (shown === data.page) write(known, data.visit);
}
