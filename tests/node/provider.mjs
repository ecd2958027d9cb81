// An OpenID provider on loopback: node provider.mjs PORT CLIENT_JSON [CONFIGURATION_JSON]
// Any name signs in, and becomes the subject. Every account has the same e-mail address.

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, client, configuration = "{}"] = process.argv.slice(2);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

// The package's own pages load fonts from the internet.
const FORM = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form>`;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [JSON.parse(client)],
  jwks: { keys: [key] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  claims: { openid: ["sub"], email: ["email"] },
  conformIdTokenClaims: false,
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: "sam@example.test" }) }),
  renderError: (context, problem) => (context.body = problem),
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: oidc.client.clientId, accountId: oidc.session.accountId });
    grant.addOIDCScope("openid email");
    await grant.save();
    return grant;
  },
  ...JSON.parse(configuration),
});

async function interact(request, response) {
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(FORM);
  const accountId = new URLSearchParams(await text(request)).get("account");
  await provider.interactionFinished(request, response, accountId ? { login: { accountId } } : { error: "access_denied" });
}

const protocol = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? interact : protocol)(request, response))
  .listen(port, "127.0.0.1");
