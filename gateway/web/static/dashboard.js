// Conveniences only: every page but the graph works without them.

import { tick, ticked } from "./place.js";

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) time.title = new Date(time.dateTime).toLocaleString();
}

// Fetches a page and puts its results in `box`. Returns whether it did.
export async function showResults(box, url, signal) {
  try {
    const response = await fetch(url, { signal });
    if (response.redirected) return location.assign(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const selection = ticked();
    box.replaceChildren(...(page.getElementById("results")?.children ?? page.querySelectorAll("[data-problem]")));
    for (const part of page.querySelectorAll("[data-refreshed]")) document.getElementById(part.id)?.replaceWith(part);
    localiseTimes(box);
    tick(selection);
    return true;
  } catch (error) {
    if (error.name !== "AbortError") box.textContent = "The gateway is not answering. Try again.";
  }
}

// A filter form fetches its own page as it changes.
function makeLive(form) {
  let timer, request;
  async function refresh() {
    request?.abort();
    request = new AbortController();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    const url = location.pathname + (query.size ? `?${query}` : "");
    if (await showResults(document.getElementById("results"), url, request.signal)) history.replaceState(null, "", url);
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, 120);
  });
}

async function copy(button) {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    // Plain HTTP has no clipboard.
    getSelection().selectAllChildren(text);
  }
}

// Buttons that add a value to a field of comma-separated values, or take it out.
function offerChoices(group) {
  const field = group.closest("form").elements[group.dataset.choices];
  const chosen = () => field.value.split(",").map((value) => value.trim()).filter(Boolean);
  const show = () => {
    for (const button of group.children) button.setAttribute("aria-pressed", chosen().includes(button.value));
  };
  for (const button of group.children) {
    button.disabled = false;
    button.addEventListener("click", () => {
      const others = chosen().filter((value) => value !== button.value);
      field.value = (others.length < chosen().length ? others : [...others, button.value]).join(", ");
      show();
    });
  }
  field.addEventListener("input", show);
  show();
}

localiseTimes(document);
document.querySelectorAll("[data-choices]").forEach(offerChoices);
document.querySelectorAll("form[data-live]").forEach(makeLive);

for (const box of document.querySelectorAll("[data-deferred]")) {
  const url = box.querySelector("a").href;
  box.firstElementChild.textContent = "Looking…";
  showResults(box, url);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}

for (const form of document.querySelectorAll("form[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (/^[1-9]$/.test(event.key) && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) {
    // On a page of quick choices, a digit presses the button of that number.
    document.querySelectorAll("[data-keys] :is(button, .button)")[event.key - 1]?.click();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.closest("form[data-editor]")?.requestSubmit();
  }
});

// A reload or a bookmark should not announce the last change again.
const address = new URL(location);
if (address.searchParams.has("done")) {
  for (const name of ["done", "unit", "redacted", "skipped"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}
