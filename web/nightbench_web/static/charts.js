// Draws each figure that the page holds as JSON, in the colours of the current theme.
"use strict";

const TEXT_KEYS = new Set(["hovertext", "name", "text", "ticktext", "customdata", "x", "y"]);
// In pixels.
const NARROW = 520;
const NARROW_MARGIN = 28;
const LINE_HEIGHT = 18;
const CHARACTER = 6;
const LEGEND_SYMBOL = 45;
const AXIS = 80;

function colourOf(variable) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = variable;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

function themed(value) {
  if (typeof value === "string") return value.startsWith("var(--") ? colourOf(value) : value;
  if (Array.isArray(value)) return value.map(themed);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, TEXT_KEYS.has(key) ? item : themed(item)]));
}

// Breaks a name into lines of at most this many characters: between words if it can, and never within an entity.
function wrapped(name, most) {
  const line = `(?:&\\w+;|[^&]){1,${most}}`;
  return name.replace(new RegExp(`${line}(?:$|(?<=[ _-]))|${line}`, "gu"), "$&<br>").replace(/ ?<br>$/, "");
}

// Fits a figure to a phone, and returns how much taller it has to be for that.
function narrow({ data, layout }) {
  const { legend, margin, xaxis, yaxis } = layout;
  legend.font = { size: 11 };
  xaxis.tickangle = 0;
  const xs = data.flatMap((trace) => trace.x);
  const isAmongPoints = (tick) => xs.some((x) => x <= tick) && xs.some((x) => x >= tick);
  while (xaxis.tickvals?.filter(isAmongPoints).length > (xaxis.type === "linear" ? 3 : 5)) {
    for (const key of ["tickvals", "ticktext"]) xaxis[key] = xaxis[key].filter((_, place) => place % 2 === 0);
  }
  // Lines that are named in the right margin are named in the legend instead.
  layout.annotations = layout.annotations?.filter((label) => label.xref !== "paper");
  margin.r = NARROW_MARGIN;
  for (const trace of data) {
    if (trace.meta === "named in the margin") trace.showlegend = true;
    trace.name = wrapped(trace.name, 26);
  }
  // The names of a list of rows would leave the plot no room beside them, so each goes above its row.
  const isList = yaxis.type === "linear" && (yaxis.autorange === "reversed" || yaxis.range?.[0] > yaxis.range?.[1]);
  const rows = isList ? yaxis.tickvals.length : 0;
  if (isList) {
    const above = { xref: "paper", x: 0, xanchor: "left", yanchor: "bottom", showarrow: false, borderpad: 0 };
    layout.annotations = yaxis.tickvals.map((row, place) => ({ ...above, y: row - 0.2, text: yaxis.ticktext[place] }));
    Object.assign(yaxis, { showticklabels: false, autorange: false, range: [rows - 0.6, -0.8] });
    layout.bargap = 0.6;
  }
  const entries = layout.showlegend ? data.filter((trace) => trace.showlegend !== false) : [];
  const names = entries.flatMap((trace) => trace.name.split("<br>"));
  // Plotly sets a legend in as many columns as its longest name allows.
  const column = LEGEND_SYMBOL + CHARACTER * Math.max(0, ...names.map((name) => name.length));
  const lines = Math.ceil(names.length / Math.max(1, Math.floor((layout.width - AXIS) / column)));
  return LINE_HEIGHT * (Math.max(0, lines - 3) + 2 * Math.max(0, rows - 7));
}

async function draw(chart) {
  const figure = themed(JSON.parse(chart.nextElementSibling.textContent));
  const { data, layout } = figure;
  layout.font.family = layout.hoverlabel.font.family = getComputedStyle(document.body).fontFamily;
  chart.classList.remove("drawn");
  chart.style.height = "";
  layout.width = chart.clientWidth;
  layout.height = chart.clientHeight + (layout.width < NARROW ? narrow(figure) : 0);
  chart.style.height = `${layout.height}px`;
  if (layout.width >= NARROW) for (const trace of data) trace.name = wrapped(trace.name, 50);
  // On a touch screen, a drag across the chart has to scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  // Not `react`, which leaves the legend where the earlier width had put it.
  await Plotly.newPlot(chart, data, layout, { displayModeBar: false, showTips: false });
  chart.on("plotly_click", ({ points }) => points[0].customdata && location.assign(points[0].customdata));
  chart.on("plotly_hover", ({ points }) => chart.classList.toggle("on-link", Boolean(points[0].customdata)));
  chart.on("plotly_unhover", () => chart.classList.remove("on-link"));
  chart.classList.add("drawn");
}

for (const chart of document.querySelectorAll(".chart")) {
  draw(chart);
  document.addEventListener("themechange", () => draw(chart));
  addEventListener("resize", () => chart.clientWidth !== chart.layout.width && draw(chart));
}
