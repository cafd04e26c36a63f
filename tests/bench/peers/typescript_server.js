// The TypeScript SDK on plain node:http: stateless, with JSON replies in both eras.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const tokens = new Map([[`Bearer ${process.env.TOKEN}`, { token: process.env.TOKEN, clientId: "bench", scopes: ["mcp"] }]]);
const outputSchema = z.object({ plan: z.string() });

function newServer() {
  const server = new McpServer({ name: "Bench", version: "1.0.0" });
  server.registerTool("get_account", { outputSchema }, async () => {
    const account = { plan: "free" };
    return { content: [{ type: "text", text: JSON.stringify(account) }], structuredContent: account };
  });
  return server;
}

const modern = toNodeHandler(createMcpHandler(newServer, { legacy: "reject" }));

// The handler's own fallback would answer with an event stream, which is slower.
async function legacy(request, response, body) {
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  await newServer().connect(transport);
  await transport.handleRequest(request, response, body);
}

createServer(async (request, response) => {
  request.auth = tokens.get(request.headers.authorization);
  if (!request.auth) return response.writeHead(401).end();
  const serve = request.headers["mcp-protocol-version"] === "2026-07-28" ? modern : legacy;
  await json(request).then(
    (body) => serve(request, response, body),
    () => response.writeHead(400).end(),
  );
}).listen(process.env.PORT, "127.0.0.1");
