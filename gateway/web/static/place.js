// Keeps the person's place across an action: a list's filters, how far it was scrolled, and what was ticked.

const here = () => {
  const query = new URLSearchParams(location.search);
  return `${location.pathname}?${["q", "shelf", "state", "scope", "type", "client", "tag", "source", "cursor"].map((name) => query.get(name))}`;
};
const boxes = () => [...document.querySelectorAll("#results [type=checkbox]")];
const key = (box) => `${box.name}=${box.value}`;
const places = JSON.parse(sessionStorage.getItem("places") ?? "{}");
const LISTS = ["/memories", "/todos", "/conversations"];

let acted = false;

export const ticked = () => boxes().filter((box) => box.checked && box.name).map(key);

export function tick(keys) {
  for (const box of boxes().filter((box) => !box.checked && keys.includes(key(box)))) {
    box.checked = true;
    box.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

function save() {
  const place = { page: here(), address: location.pathname + location.search, top: scrollY, ticked: ticked(), acted };
  const lists = LISTS.includes(location.pathname) ? { [location.pathname]: place } : {};
  sessionStorage.setItem("places", JSON.stringify({ ...places, ...lists, last: place }));
}

function restore() {
  // A page is taken up again after its own form, or from a page below it. The menu opens a fresh one.
  const returning = places.last?.acted || sessionStorage.getItem("back");
  sessionStorage.removeItem("back");
  const place = [places.last, places[location.pathname]].find((one) => one?.page === here());
  if (!returning || !place) return;
  tick(place.ticked);
  if (document.querySelector("[data-problem]") || location.hash) return;
  scrollTo(0, place.top);
  if (scrollY) document.querySelector("[data-done]")?.classList.add("floating");
}

for (const link of document.querySelectorAll("a.back, a[data-back]")) {
  link.href = places[link.getAttribute("href")]?.address ?? link.href;
  link.addEventListener("click", () => sessionStorage.setItem("back", "1"));
}
addEventListener("submit", ({ target }) => (acted = target.method === "post"));
addEventListener("pagehide", save);
restore();
