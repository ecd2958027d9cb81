// Runs each form[data-passkey]: fetches options, asks the browser for a passkey, and submits the answer.
// The server's JSON has base64url where WebAuthn has bytes.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

const PROBLEMS = {
  NotAllowedError: "No passkey was used. Try again, or choose another way.",
  InvalidStateError: "This device already has a passkey for your account.",
  TypeError: "The gateway is not answering. Try again.",
};

function decoded(options) {
  const withBytes = (one) => ({ ...one, id: toBytes(one.id) });
  return {
    ...options,
    challenge: toBytes(options.challenge),
    user: options.user && withBytes(options.user),
    excludeCredentials: options.excludeCredentials?.map(withBytes),
  };
}

function encoded({ id, rawId, type, response }) {
  const parts = ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"];
  const given = parts.filter((name) => response[name]).map((name) => [name, toText(response[name])]);
  return JSON.stringify({ id, rawId: toText(rawId), type, response: Object.fromEntries(given) });
}

async function run(form) {
  const reply = await fetch(form.dataset.options, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  // A page in place of JSON means that the person must sign in first. The form leads there too.
  if (!reply.headers.get("content-type").includes("json")) return form.submit();
  const { error, challenge, publicKey } = await reply.json();
  if (error) throw new Error(error);
  const credential = await navigator.credentials[form.dataset.passkey]({ publicKey: decoded(publicKey) });
  form.elements.challenge.value = challenge;
  form.elements.credential.value = encoded(credential);
  form.submit();
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const problem = form.querySelector("[role=alert]");
  form.hidden = !window.PublicKeyCredential;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    problem.hidden = true;
    run(form).catch((error) => {
      problem.textContent = PROBLEMS[error.name] ?? error.message;
      problem.hidden = false;
    });
  });
}
