// Both editions have the same anchors, so the switch keeps the reader's section, or their search.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLAnchorElement) || !target.matches(".language-switch")) return;
  const sections = [...document.querySelectorAll(".bd-article section section[id]")];
  const reading = sections.findLast((each) => each.getBoundingClientRect().top < innerHeight / 3);
  target.hash = reading?.id ?? location.hash;
  target.search = location.search;
});
