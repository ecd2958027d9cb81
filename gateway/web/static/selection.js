// Ticks a whole page or, with Shift, a range, and counts what is ticked. The list may be replaced at any time.

const rows = () => [...document.querySelectorAll("[form=selection]")];
let last;

function show() {
  const bar = document.getElementById("selection");
  if (!bar) return;
  const page = bar.querySelector("[data-tick-page]");
  const count = rows().filter((box) => box.checked).length;
  page.parentElement.hidden = false;
  page.checked = count === rows().length;
  page.indeterminate = count > 0 && !page.checked;
  const text = bar.elements.all.checked ? "All selected" : `${count} selected`;
  if (bar.querySelector("output").value !== text) bar.querySelector("output").value = text;
}

document.addEventListener("click", ({ target, shiftKey }) => {
  const boxes = rows();
  if (target.matches("#selection [type=checkbox]")) {
    for (const box of boxes) box.checked = target.checked;
  } else if (boxes.includes(target)) {
    const ends = [target, shiftKey && boxes.includes(last) ? last : target].map((box) => boxes.indexOf(box));
    for (const box of boxes.slice(Math.min(...ends), Math.max(...ends) + 1)) box.checked = target.checked;
    last = target;
  } else {
    return;
  }
  if (!target.checked) target.form.elements.all.checked = false;
});

document.addEventListener("change", show);
new MutationObserver(show).observe(document.getElementById("results") ?? document.body, { childList: true });
show();
