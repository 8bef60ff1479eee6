// Draws the plotly figures that cells leave in <div class="chart" data-figure="...">.
(() => {
  const library = new URL("plotly.min.js", document.currentScript.src);
  let loading;

  // Plotly is several megabytes, so it is fetched only when a chart comes near the screen.
  function loadPlotly() {
    loading ??= new Promise((onload, onerror) => {
      const script = Object.assign(document.createElement("script"), { onload, onerror });
      script.src = library;
      document.head.append(script);
    });
    return loading;
  }

  function pageColours(chart) {
    const clear = "rgba(0,0,0,0)";
    const ink = getComputedStyle(chart).color;
    return { paper_bgcolor: clear, plot_bgcolor: clear, "font.color": ink };
  }

  function inPageLanguage(json) {
    const { translations = {} } = JSON.parse(json).layout.meta ?? {};
    const page = document.documentElement.lang.slice(0, 2);
    const language = Object.keys(translations).find((each) => each.slice(0, 2) === page);
    const labels = new Map(Object.entries(translations[language] ?? {}));
    return JSON.parse(json, (_, value) => labels.get(value) ?? value);
  }

  async function draw(chart) {
    await loadPlotly();
    const config = { responsive: true, displayModeBar: false };
    const figure = inPageLanguage(chart.dataset.figure);
    chart.setAttribute("role", "img");
    chart.setAttribute("aria-label", figure.layout.meta?.description ?? "A chart");
    await Plotly.newPlot(chart, { ...figure, config });
    const recolour = () => Plotly.relayout(chart, pageColours(chart));
    new MutationObserver(recolour).observe(document.documentElement, {
      attributeFilter: ["data-theme"],
    });
    await recolour();
    chart.classList.add("drawn");
  }

  document.addEventListener("DOMContentLoaded", () => {
    const charts = document.querySelectorAll(".chart[data-figure]");
    const watcher = new IntersectionObserver(
      (entries) => {
        for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
          watcher.unobserve(target);
          draw(target);
        }
      },
      { rootMargin: "800px" },
    );
    charts.forEach((chart) => watcher.observe(chart));
  });
})();
