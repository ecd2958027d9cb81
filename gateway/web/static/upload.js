// Sends a chosen or dropped file in pieces, then follows its check and its import.

import { showResults } from "./dashboard.js";

const form = document.getElementById("upload");
const results = document.getElementById("results");
const sending = document.getElementById("sending");
const problem = document.getElementById("problem");
const zone = form.querySelector(".drop");
const TRIES = 4;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The gateway ignores a piece that it already has, so one may be sent again after a lost connection.
async function post(path, fields, tries = TRIES) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ csrf: form.dataset.csrf, ...fields })) body.set(name, value);
  const response = await fetch(path, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response.json();
  if (!response && tries > 1) return pause(2000).then(() => post(path, fields, tries - 1));
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  throw new Error(page.querySelector("[data-problem]")?.textContent ?? "The file could not be sent. Reload the page, and try again.");
}

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(new Error("That cannot be read. Choose one file, and not a folder."));
    reader.readAsDataURL(blob);
  });
}

async function send(files) {
  if (!sending.hidden || !files.length) return;
  const [file] = files, bar = sending.querySelector("progress");
  sending.querySelector("bdi").textContent = file.name;
  bar.value = 0;
  problem.hidden = results.hidden = true;
  sending.hidden = false;
  try {
    if (files.length > 1) throw new Error("Drop one file at a time.");
    const { path, piece } = await post(form.action, { name: file.name, size: file.size, scope: form.elements.scope.value });
    for (let offset = 0; offset < file.size; offset += piece) {
      await post(path, { offset, piece: await base64(file.slice(offset, offset + piece)) });
      bar.value = (offset + piece) / file.size;
    }
    await showResults(results, "/transfer");
    follow();
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
  }
  form.elements.file.value = "";
  sending.hidden = true;
  results.hidden = false;
}

// Only the bar moves while the work goes on, so that the Cancel button keeps its focus.
async function follow() {
  for (let bar; (bar = results.querySelector("progress")); ) {
    await pause(500);
    const latest = document.createElement("div");
    await showResults(latest, "/transfer");
    const moved = latest.querySelector("progress");
    if (moved) bar.value = moved.value;
    else results.replaceChildren(...latest.childNodes);
  }
}

form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.elements.file.addEventListener("change", ({ target }) => send([...target.files]));

// A file that misses the box would otherwise be opened in place of the page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  send([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => sending.hidden || event.preventDefault());

follow();
