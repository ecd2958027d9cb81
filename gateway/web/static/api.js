// Sends the forms of the REST page, and shows each reply as text.

function filledFields(form) {
  const fields = [...form.elements].filter((field) => field.name && field.value !== "");
  // The gateway also reads a list from words between commas.
  const isText = ({ dataset, value }) => dataset.type === "string" || (dataset.type === "array" && !/^\s*\[/.test(value));
  const value = (field) => (isText(field) ? field.value : JSON.parse(field.value));
  return Object.fromEntries(fields.map((field) => [field.name, value(field)]));
}

function send(form) {
  const { method } = form.dataset;
  const token = document.getElementById("token").value.trim().split("/").filter(Boolean).pop() ?? "";
  const headers = { Authorization: `Bearer ${token}` };
  const fields = filledFields(form);
  const path = form.dataset.path.replace(/{(\w+)}/g, (_, name) => {
    const value = fields[name];
    delete fields[name];
    return encodeURIComponent(value);
  });
  if (method === "GET" || method === "DELETE") {
    const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    const query = new URLSearchParams(Object.entries(fields).map(([name, value]) => [name, text(value)]));
    return fetch(`${path}?${query}`, { method, headers });
  }
  return fetch(path, {
    method,
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  });
}

function indented(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [heading, body] = event.target.nextElementSibling.children;
  try {
    const response = await send(event.target);
    body.textContent = indented(await response.text());
    heading.textContent = `Reply: HTTP ${response.status}`;
  } catch (error) {
    body.textContent = error.message;
    heading.textContent = "Not sent";
  }
});
