import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

import { authProvider, IDENTITY, obey } from "./desktop_app.js";

const [mode, address] = process.argv.slice(2);
const transport = new StreamableHTTPClientTransport(new URL(address), { authProvider });
const client = new Client(IDENTITY, { versionNegotiation: { mode } });
await client.connect(transport);
await obey({
  client,
  version: client.getNegotiatedProtocolVersion(),
  UnauthorizedError,
  finishAuth: (answer) => transport.finishAuth(answer),
});
