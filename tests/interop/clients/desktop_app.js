// What both TypeScript SDKs leave to the application: storage, the callback listener, and repeating a call after
// sign-in. It takes its orders as tests/interop/driver.py describes.

import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

export const IDENTITY = { name: "Shopping Assistant", version: "1.0.0" };

export const say = (message) => console.log(JSON.stringify(message));

const listener = createServer((request, response) => response.end("You can close this tab."));
await once(listener.listen(0, "127.0.0.1").unref(), "listening");
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

const stored = new Map();
let callback;

export const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: IDENTITY.name,
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => stored.get("client"),
  saveClientInformation: (client) => stored.set("client", client),
  tokens: () => stored.get("tokens"),
  saveTokens: (tokens) => stored.set("tokens", tokens),
  codeVerifier: () => stored.get("verifier"),
  saveCodeVerifier: (verifier) => stored.set("verifier", verifier),
  discoveryState: () => stored.get("discovery"),
  saveDiscoveryState: (discovery) => stored.set("discovery", discovery),
  invalidateCredentials: (scope) => (scope === "all" ? stored.clear() : stored.delete(scope)),
  redirectToAuthorization(url) {
    callback = once(listener, "request").then(([request]) => new URL(request.url, redirectUrl).searchParams);
    say({ open: url });
  },
};

const answers = [];

export function showForm({ params }) {
  say({ asked: params.message });
  return answers.length ? { action: "accept", content: answers.pop() } : { action: "decline" };
}

export async function obey({ client, version, UnauthorizedError, finishAuth, callTool }) {
  const onprogress = ({ progress }) => say({ progress });
  const send = ({ method, params }) => (method === "tools/list" ? client.listTools() : callTool(params, { onprogress }));

  async function signInAndRepeat(request, error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    const answer = await callback;
    if (answer.has("error")) throw new Error(answer.get("error"));
    await finishAuth(answer);
    return send(request);
  }

  const run = (request) =>
    send(request)
      .catch((error) => signInAndRepeat(request, error))
      .then(
        (result) => ({ result }),
        (error) => ({ error: String(error) }),
      );

  say({ version });
  for await (const line of createInterface({ input: process.stdin })) {
    const requests = JSON.parse(line);
    answers.push(...requests.flatMap(({ answer }) => answer ?? []));
    say({ outcomes: await Promise.all(requests.map(run)) });
  }
}
