// A host that speaks only stdio, and reaches the server through mcp-remote. It takes its orders as
// tests/interop/driver.py describes.

import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";

import { IDENTITY, obey, say } from "./desktop_app.js";

const transport = new StdioClientTransport({
  command: "node_modules/.bin/mcp-remote",
  args: process.argv.slice(2),
  env: process.env,
  stderr: "pipe",
});
createInterface({ input: transport.stderr }).on("line", (line) =>
  /^http\S+\/authorize\?/.test(line) ? say({ open: line }) : console.error(line),
);
const version = new Promise((resolve) => (transport.setProtocolVersion = resolve));

const client = new Client(IDENTITY);
await client.connect(transport);
const callTool = (params, options) => client.callTool(params, undefined, options);
await obey({ client, version: await version, UnauthorizedError, callTool });
