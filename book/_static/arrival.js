// A search result leads to its section. If the words are further down it, this scrolls on to them.
window.addEventListener("load", () => {
  const HIGHLIGHTING_MS = 50; // Sphinx paints the words just after the page is ready.
  setTimeout(() => {
    const section = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const words = [...(section?.querySelectorAll(".highlighted") ?? [])];
    const first = words.find((word) => word.getClientRects().length);
    if (!section || !first) return;
    const depth = first.getBoundingClientRect().bottom - section.getBoundingClientRect().top;
    if (depth > 0.8 * innerHeight) first.scrollIntoView({ block: "center", behavior: "instant" });
  }, HIGHLIGHTING_MS);
});
