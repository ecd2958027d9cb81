// Offers the browser's own time zone, if the gateway knows it and it is not the one in force.

const form = document.getElementById("timezone");
const field = form.elements.zone;
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;

if (own !== (field.value || field.placeholder) && [...field.list.options].some((one) => one.value === own)) {
  const offer = form.querySelector("[data-offer]");
  offer.hidden = false;
  offer.firstElementChild.textContent = `Use this browser's: ${own}`;
  offer.firstElementChild.addEventListener("click", () => {
    field.value = own;
    form.requestSubmit();
  });
}
