// A real OpenID provider, with one client and a few accounts. Any password is right.
import { pathToFileURL } from "node:url";

const [modules, port, callback] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(`${modules}/oidc-provider/lib/index.js`));
const accounts = {
  editor: { email: "editor@portal.example", email_verified: true, groups: ["data-curators"] },
  reader: { email: "Reader@portal.example", email_verified: true },
  unverified: { email: "someone@portal.example", email_verified: false },
};

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "desk", client_secret: "the-secret-of-the-desk", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
}).listen(Number(port), "127.0.0.1");
