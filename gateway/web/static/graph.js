// The graph's page: its filters, its data and its side panel, which posts the same forms as any other page.

import { Scene } from "./scene.js";

const filters = document.getElementById("graph-filters");
const panel = document.getElementById("panel");
const extent = document.getElementById("extent");
const legend = [...document.querySelectorAll(".legend span")];
const OFFLINE = "The gateway is not answering. Try again.";

let focus = new URLSearchParams(location.search).get("focus");
let selected = new URLSearchParams(location.search).get("selected") ?? focus;
let colours, typing, afterDiscarding;
let loads = 0, openings = 0;

export const scene = new Scene(document.querySelector("canvas"), () => (colours ??= readColours()), choose);

function readColours() {
  const style = getComputedStyle(document.body);
  const found = { text: style.color, card: style.getPropertyValue("--card"), accent: style.getPropertyValue("--accent"), font: `12px ${style.fontFamily}` };
  for (const key of legend) {
    found[key.dataset.type ?? key.dataset.link] = getComputedStyle(key).getPropertyValue(key.dataset.type ? "--type" : "--link");
  }
  return found;
}

async function get(url, options) {
  const response = await fetch(url, options);
  if (new URL(response.url).pathname === "/signin") location.reload();
  return response;
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// The address holds the filters and the selection, so that a reload or Back returns to them.
function keepPlace() {
  const query = new URLSearchParams([...new FormData(filters), ["focus", focus], ["selected", selected]].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `/graph?${query}` : "/graph");
  return query;
}

const editor = () => panel.querySelector("form[data-editor]");
const isUnsaved = () => Boolean(editor()?.dataset.changed);

// Runs `action` at once, or if that would lose typed text, only when the person discards it.
function unlessUnsaved(action) {
  if (!isUnsaved()) return action();
  afterDiscarding = action;
  editor().closest("details").open = true;
  const warning = panel.querySelector("[data-unsaved]");
  warning.hidden = false;
  warning.scrollIntoView({ block: "nearest" });
}

// `heirs` maps a new version's id to the old one's, whose place it takes.
async function load(heirs = {}) {
  const mine = ++loads;
  const query = keepPlace();
  try {
    const response = await get(`/graph/data?${query}`);
    const answer = response.ok ? await response.json() : (await parse(response)).querySelector("[data-problem]");
    if (mine !== loads) return;
    if (response.ok) draw(answer, heirs, query.get("links"));
    else extent.textContent = answer?.textContent ?? OFFLINE;
  } catch {
    extent.textContent = OFFLINE;
  }
}

function draw(map, heirs, linkType) {
  const before = new Map(scene.nodes.map((node) => [node.id, node]));
  const nodes = new Map(), matches = new Set(map.matches);
  for (const node of map.nodes) {
    const { x, y } = before.get(heirs[node.id] ?? node.id) ?? {};
    const radius = 2 + 4 * node.confidence + Math.min(Math.log2(1 + node.uses), 7);
    nodes.set(node.id, { ...node, x, y, radius, matched: matches.has(node.id), neighbours: new Set() });
  }
  const links = map.links
    .filter(([, , type]) => !linkType || type === linkType)
    .map(([source, target, type]) => ({ source: nodes.get(source), target: nodes.get(target), type }));
  for (const { source, target } of links) {
    source.neighbours.add(target);
    target.neighbours.add(source);
  }
  scene.selected = nodes.get(selected) ?? null;
  scene.show([...nodes.values()], links);

  const present = new Set([...map.nodes, ...links].map((one) => one.type));
  for (const key of legend) key.hidden = !present.has(key.dataset.type ?? key.dataset.link);
  const part = nodes.size < map.total ? `A neighbourhood of ${nodes.size.toLocaleString("en")} among ` : "";
  const count = (number, one, many) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
  const found = map.close ? count(matches.size, "match", "matches") : `No close match. The nearest ${matches.size}`;
  if (matches.size) extent.textContent = `${found}, with ${count(nodes.size - matches.size, "neighbour", "neighbours")}`;
  else extent.textContent = nodes.size
    ? `${part}${count(map.total, "memory", "memories")}, ${count(links.length, "link", "links")}`
    : "No memories to show";
}

function choose(node) {
  const picker = panel.querySelector("[data-pick][aria-pressed=true]");
  if (picker && node && node !== scene.selected) {
    picker.form.elements.other.value = node.id;
    picker.form.requestSubmit();
  } else if ((node?.id ?? null) !== selected) {
    unlessUnsaved(() => open(node?.id));
  }
}

async function open(id, messages = []) {
  const mine = ++openings;
  selected = id ?? null;
  keepPlace();
  scene.picking = false;
  scene.selected = scene.nodes.find((node) => node.id === id) ?? null;
  scene.redraw();
  try {
    const parts = id ? (await parse(await get(`/graph/panel/${encodeURIComponent(id)}`))).querySelectorAll("[data-id]") : [];
    if (mine !== openings) return;
    panel.replaceChildren(...parts);
    panel.hidden = !parts.length;
    // On a phone the panel is below the map, and would open out of sight.
    if (panel.getBoundingClientRect().top > innerHeight - 150) scene.canvas.parentElement.scrollIntoView();
    if (messages.length) tell(messages);
  } catch {
    extent.textContent = OFFLINE;
  }
}

function tell(messages) {
  const box = panel.querySelector("[data-messages]");
  box.replaceChildren(...messages);
  box.hidden = false;
  box.tabIndex = -1;
  box.focus();
}

async function submit(form) {
  const old = panel.firstElementChild.dataset.id;
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const page = await parse(response);
  if (response.redirected) {
    const id = new URL(response.url).pathname.split("/").pop();
    await open(id, [...page.querySelectorAll("[data-done]")]);
    return load({ [id]: old });
  }
  // What was typed stays. After a lost race, the form that comes back holds it, aimed at the current version.
  const retry = page.querySelector("form[data-editor]");
  if (retry) {
    retry.dataset.changed = true;
    form.replaceWith(retry);
  }
  const problems = [...page.querySelectorAll("[data-problem]")];
  tell(problems.length ? problems : ["Nothing was changed. Copy your text, then reload the page."]);
}

panel.addEventListener("submit", (event) => {
  event.preventDefault();
  const send = () => submit(event.target).catch(() => tell([OFFLINE]));
  if (event.target === editor()) send();
  else unlessUnsaved(send);
});

panel.addEventListener("input", ({ target }) => {
  if (target.form === editor()) target.form.dataset.changed = true;
});

addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());

panel.addEventListener("click", ({ target }) => {
  if (target.matches("[data-close]")) {
    unlessUnsaved(() => {
      open(null);
      scene.canvas.focus();
    });
  } else if (target.matches("[data-discard]")) {
    delete editor().dataset.changed;
    afterDiscarding();
  } else if (target.matches("[data-pick]")) {
    const picking = target.getAttribute("aria-pressed") !== "true";
    target.setAttribute("aria-pressed", picking);
    panel.querySelector("[data-picking]").hidden = !picking;
    scene.picking = picking;
    scene.redraw();
  }
});

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", ({ target }) => {
  if (target.name === "q") focus = null;
  clearTimeout(typing);
  typing = setTimeout(() => load().then(() => scene.fit()), 200);
});

for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => scene.zoom(Number(button.dataset.zoom)));
}
document.querySelector("[data-fit]").addEventListener("click", () => scene.fit());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  colours = undefined;
  scene.redraw();
});

await load();
if (selected) open(selected);
