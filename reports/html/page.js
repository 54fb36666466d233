"use strict";
// The URL's fragment holds the view. Every text from the data enters the page as a text node.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const state = () => new URLSearchParams(location.hash.slice(1));
const COLOURS = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#56b4e9", "#4b4b4b"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function change(values) {
  const next = state();
  for (const [name, value] of Object.entries(values)) {
    next.delete(name);
    for (const one of [value].flat()) if (one) next.append(name, one);
  }
  location.hash = next;
}

function chosen() {
  const now = state();
  const view = data.views.find((one) => one.share === now.get("budget")) ?? data.views[0];
  const tolerance = Object.hasOwn(view.times, now.get("tolerance")) ? now.get("tolerance") : "own";
  const kind = data.cases.some((one) => one.kinds.includes(now.get("kind"))) ? now.get("kind") : "";
  const rows = [...data.methods.keys()].filter((row) => !now.getAll("hide").includes(data.methods[row]));
  const columns = [...data.cases.keys()].filter((column) => !kind || data.cases[column].kinds.includes(kind));
  return { view, tolerance, kind, rows, columns, times: view.times[tolerance] };
}

// A cell is text, or has a node and the value to sort by. What has no value comes last in either direction.
function table(id, headings, rows) {
  const [heading, descending] = [state().get(`sort-${id}`), state().has(`down-${id}`)];
  const column = headings.indexOf(heading);
  const value = (cell) => {
    if (typeof cell !== "string") return cell.value;
    const number = parseFloat(cell.replaceAll(",", ""));
    return Number.isNaN(number) ? cell : number;
  };
  const compare = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null);
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return (descending ? -1 : 1) * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  };
  const sorted = column < 0 ? rows : rows.toSorted((a, b) => compare(value(a[column]), value(b[column])));
  const head = headings.map((text, place) => {
    const onclick = () => change({ [`sort-${id}`]: text, [`down-${id}`]: place === column && !descending && "1" });
    const ariaSort = place !== column ? null : descending ? "descending" : "ascending";
    return element("th", { scope: "col", ariaSort }, element("button", { id: `${id}-${place}`, onclick }, text));
  });
  const body = sorted.map(([first, ...rest]) => {
    const cells = rest.map((cell) => element("td", {}, cell.node ?? cell));
    return element("tr", {}, element("th", { scope: "row" }, first), ...cells);
  });
  const parts = [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)];
  byId(id).replaceChildren(element("table", {}, ...parts));
}

function entry({ view, times }, row, column) {
  const [method, problem] = [data.methods[row], data.cases[column]];
  const [error, time] = [view.errors[row][column], times.entries[row][column]];
  if (!problem.methods.includes(method)) return { node: error[0], value: null };
  const lines = [error, time].map(([text, leads]) => element("span", { className: leads ? "lead" : "" }, text));
  const title = `${method} on ${problem.name}: ${error[2] ?? error[0]}`;
  const reached = time[0] ? `; to ${times.tolerances[column]}: ${time[0]}` : "";
  const onclick = () => change({ method, case: problem.name });
  const node = element("button", { id: `entry-${row}-${column}`, title: title + reached, onclick }, ...lines);
  const digits = error[2] === null ? 0 : Math.min(1, Math.max(0, -Math.log10(error[2]) / 8));
  node.style.background = `hsl(207 75% ${98 - 38 * digits}%)`;
  return { node, value: error[2] };
}

function mathematics([tag, attributes, text, ...children]) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(text, ...children.map(mathematics));
  return made;
}

function unpacked(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

let library = null; // run for the first chart only, so that the tables come up at once
const charting = () => (library ??= unpacked("plotly-source").then((code) => document.head.append(element("script", {}, code))));

function chart(problem, runs, tolerance) {
  const traces = runs.curves.map(([seed, x, y], number) => ({
    x, y, name: `seed ${seed}`, mode: x.length > 1 ? "lines" : "markers",
    line: { color: COLOURS[number % COLOURS.length], dash: DASHES[number % DASHES.length], shape: "hv" },
  }));
  const level = { type: "line", xref: "paper", x0: 0, x1: 1, y0: tolerance, y1: tolerance, name: "tolerance" };
  const axis = (text) => ({ type: "log", title: { text }, exponentformat: "e", minorloglabels: "complete", nticks: 6 });
  const layout = {
    xaxis: axis(problem.unit), yaxis: axis(problem.measure), margin: { t: 10, r: 10, l: 70 }, showlegend: true,
    legend: { orientation: "h", y: -0.25 },
    shapes: tolerance ? [{ ...level, showlegend: true, line: { color: "#000", width: 1 } }] : [],
  };
  Plotly.newPlot("chart", traces, layout, { responsive: true, displayModeBar: false });
}

async function detail({ times }) {
  const column = data.cases.findIndex((one) => one.name === state().get("case"));
  const [method, asked] = [state().get("method"), location.hash];
  if (!data.cases[column]?.methods.includes(method)) return byId("detail").close();
  const text = await unpacked(`details-${column}`);
  if (location.hash !== asked) return;
  const problem = { ...data.cases[column], ...JSON.parse(text) };
  const runs = problem.runs[problem.methods.indexOf(method)];
  byId("heading").textContent = `${method} on ${problem.name}`;
  table("seeds", ["Seed", "Status", "Error", "Steps", "Seconds", "Reason"], runs.seeds);
  byId("command").textContent = runs.command;
  byId("repeat").hidden = !runs.command;
  const equations = problem.equations.flatMap(([name, formula]) => [
    element("dt", {}, name),
    element("dd", {}, typeof formula === "string" ? formula : mathematics(formula)),
  ]);
  byId("equations").replaceChildren(...equations);
  const pictures = problem.figures.map(([alt, image]) =>
    element("figure", {}, element("img", { alt, src: `data:image/webp;base64,${image}` }), element("figcaption", {}, alt)),
  );
  byId("pictures").replaceChildren(...pictures);
  if (!byId("detail").open) byId("detail").showModal();
  charting().then(() => location.hash === asked && chart(problem, runs, times.tolerances[column]));
}

let opener = null; // the entry to which the keyboard returns

async function render() {
  const [now, focused] = [chosen(), document.activeElement?.id];
  const { view, kind, rows, columns } = now;
  for (const [id, value] of Object.entries({ kind, budget: view.share, tolerance: now.tolerance })) byId(id).value = value;
  for (const row of data.methods.keys()) byId(`method-${row}`).checked = rows.includes(row);
  byId("answer").textContent = (kind ? "Over all kinds of problem: " : "") + now.times.sentences;
  byId("shortened").hidden = view === data.views[0];
  if (data.claims.length) table("claims", ["Claim", "Verdict", "Measured", "In the paper", "Kind"], data.claims);
  const [scope, places] = view.rankings[kind] ?? ["", []];
  const ranking = places.filter(([name]) => rows.includes(data.methods.indexOf(name)));
  byId("scope").textContent = scope;
  byId("across").hidden = !ranking.length;
  table("ranking", data.rankingHeadings, ranking);
  const entries = rows.map((row) => [data.methods[row], ...columns.map((column) => entry(now, row, column))]);
  table("matrix", ["Method", ...columns.map((column) => data.cases[column].name)], entries);
  const published = data.published.filter(([name]) => columns.some((column) => data.cases[column].name === name));
  byId("beside").hidden = !published.length;
  table("published", data.publishedHeadings, published);
  if (focused?.startsWith("entry")) opener = focused;
  await detail(now);
  if (focused) byId(focused)?.focus();
  if (opener && !byId("detail").open) byId(opener)?.focus();
  if (!byId("detail").open) opener = null;
}

function save() {
  const { view, times, rows, columns } = chosen();
  const lines = [["case", "method", "budget", "rel_l2", "tolerance", "time_to_tol", "unit"]];
  for (const column of columns) {
    const { name, unit, methods } = data.cases[column];
    for (const row of rows.filter((row) => methods.includes(data.methods[row]))) {
      const [error, time] = [view.errors[row][column][2], times.entries[row][column][2]];
      lines.push([name, data.methods[row], view.name, error, times.tolerances[column], time, unit]);
    }
  }
  // An apostrophe keeps a spreadsheet from taking a name for a formula.
  const field = (cell) => (typeof cell === "string" ? `"${cell.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : cell);
  const text = lines.map((line) => line.map(field).join(",") + "\n").join("");
  element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: "rows.csv" }).click();
}

const kinds = [...new Set(data.cases.flatMap((one) => one.kinds))].sort();
const choices = {
  kind: [["", "all"], ...kinds.map((kind) => [kind, kind])],
  budget: data.views.map((view) => [view.share, view.name]),
  tolerance: Object.keys(data.views[0].times).map((value) => [value, value === "own" ? "each case's own" : value]),
};
for (const [id, options] of Object.entries(choices)) {
  byId(id).append(...options.map(([value, text]) => new Option(text, value)));
  byId(id).onchange = () => change({ [id]: byId(id).value });
}
data.methods.forEach((name, row) => {
  const onchange = () => change({ hide: data.methods.filter((_, other) => !byId(`method-${other}`).checked) });
  byId("methods").append(element("label", {}, element("input", { type: "checkbox", id: `method-${row}`, onchange }), name));
});
byId("save").onclick = save;
byId("close").onclick = byId("detail").oncancel = () => change({ method: "", case: "" });
addEventListener("hashchange", render);
render();
