// Mounts a widget in Streamlit, and mirrors what the reader picks inside it in the URL.

function urlMemory() {
  const page = location.pathname,
    unsaved = {};
  let timer;
  function save() {
    if (location.pathname !== page) return;
    const url = new URL(location);
    for (const [name, value] of Object.entries(unsaved)) url.searchParams.set(name, value);
    history.replaceState(history.state, "", url);
  }
  const memory = new Proxy(unsaved, {
    get: (_, name) => unsaved[name] ?? new URLSearchParams(location.search).get(name),
    set(_, name, value) {
      unsaved[name] = value;
      clearTimeout(timer); // Browsers limit how often the URL may change, and hovering is quick.
      timer = setTimeout(save, 200);
      return true;
    },
  });
  return { memory, save };
}

export default function ({ parentElement, data }) {
  let host = parentElement.querySelector(".host");
  if (!host) {
    host = parentElement.appendChild(el("div", "host"));
    host.attachShadow({ mode: "open" });
    host.url = urlMemory();
  }
  if (host.lang !== data.language) host.lang = data.language;
  if (host.drawn === data.json) return;
  host.drawn = data.json;
  mount(host.shadowRoot, JSON.parse(data.json), host.url.memory);
  host.url.save();
}
