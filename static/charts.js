// Draws each `.chart` from the figure inside it, in the colours of the current theme.
function resolve(token) {
  // A token holds light-dark(…), which only an element's computed style settles.
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = token;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

const figures = new Map();

function draw({ again = false } = {}) {
  for (const chart of figures.keys()) {
    if (!chart.isConnected) {
      Plotly.purge(chart);
      figures.delete(chart);
    }
  }
  for (const chart of document.querySelectorAll(".chart")) {
    if (figures.has(chart) && !again) continue;
    const isNew = !figures.has(chart);
    if (isNew) figures.set(chart, chart.querySelector("script").textContent);
    const { data, layout } = JSON.parse(figures.get(chart), (key, value) =>
      /color$/.test(key) && String(value).startsWith("var(--") ? resolve(value) : value,
    );
    Plotly.react(chart, data, layout, { displayModeBar: false, responsive: true });
    if (isNew && chart.dataset.opens) {
      chart.on("plotly_click", ({ points }) => {
        location.assign(`${chart.dataset.opens}${encodeURIComponent(points[0].customdata)}/`);
      });
    }
  }
}

draw();
document.addEventListener("htmx:afterSwap", () => draw());
// A chart that was drawn while folded away did not know its width.
document.addEventListener(
  "toggle",
  ({ target }) => target.open && target.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.Plots.resize(chart)),
  true,
);
document.addEventListener("desk:theme", () => draw({ again: true }));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw({ again: true }));
