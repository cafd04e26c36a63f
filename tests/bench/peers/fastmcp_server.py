"""FastMCP at its quickest: stateless, JSON replies, and a tool that needs no thread."""

import os

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

PORT = int(os.environ["PORT"])
TOKENS = {os.environ["TOKEN"]: {"client_id": "bench", "scopes": ["mcp"]}}

server = FastMCP("Bench", auth=StaticTokenVerifier(TOKENS, required_scopes=["mcp"]))


@server.tool
async def get_account() -> dict[str, str]:
    return {"plan": "free"}


app = server.http_app(stateless_http=True, json_response=True)
uvicorn.run(app, port=PORT, loop="uvloop", http="httptools", access_log=False, log_level="warning", proxy_headers=False)
