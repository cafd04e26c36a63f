"""A tool's call over REST. It takes the same three steps as over MCP, and so holds none of the pages' threads."""

from urllib.parse import quote

import orjson

from oauth import cors
from oauth.tokens import bearer
from plumbing.asgi import Abandoned, Reply, Request
from satelit import endpoints
from satelit.accounts import api_keys
from satelit.plans import customers
from satelit.rest import replies
from satelit_mcp import ToolError, jsonrpc
from satelit_mcp.jobs import waiting
from satelit_mcp.models import Job
from satelit_mcp.primitives.raw_arguments import Unknown
from satelit_mcp.primitives.tools import Tool
from satelit_mcp.protocol import admission, permissions
from satelit_mcp.transport.overload import UnderWay

JOB_WAIT_SECONDS = 3


async def authenticate(request: Request) -> customers.Customer:
    """By API key alone. An OAuth token is issued for an MCP endpoint, and opens nothing here."""
    key = bearer.credential_in(request.headers.get("authorization", ""))
    return await api_keys.authenticate(key, request.address)


async def tool_at(name: str, request: Request) -> Tool | None:
    """For someone whom a tool is not for, its address is like any other unknown one."""
    tool = endpoints.by_path["/mcp"].tools.get(name)
    if tool is None or not tool.may_use:
        return tool
    try:
        return tool if await permissions.exists_for(await authenticate(request), tool, request) else None
    except bearer.BearerError:
        return None


async def respond(tool: Tool, request: Request) -> Reply:
    if request.method == "OPTIONS":
        return Reply(204, headers=cors.preflight("GET, POST"))
    if request.method != "POST":
        return replies.problem(405, "bad_request", "Use POST.", {"allow": "POST"})
    try:
        async with UnderWay(request):
            reply = await _call(tool, request)
        if tool.long and reply.status == 200:
            reply.body = await _outcome_of_job(reply.body, request)
        return reply
    except Abandoned:
        raise
    except Exception as error:
        return replies.to_failure(error)


async def _call(tool: Tool, request: Request) -> Reply:
    caller = await authenticate(request)
    if request.body and request.media_type != "application/json":
        return replies.problem(415, "bad_request", "The Content-Type has to be application/json.")
    raw_arguments = await jsonrpc.off_the_loop_if_large(jsonrpc.decode, request.body or b"{}")
    if not isinstance(raw_arguments, dict):
        return replies.problem(400, "bad_request", "The body has to be a JSON object of arguments.")
    caller.prefer_language(tool.signature.language_in(raw_arguments))
    ignored: Unknown = {}
    work = tool.call(caller, raw_arguments, ignored)
    result = await admission.admit_and_run(
        endpoints.by_path["/mcp"], tool, caller, work, request, raw_arguments, "rest"
    )
    noted = {"ignored-arguments": ", ".join(quote(name, safe="") for name in ignored)} if ignored else {}
    return Reply(200, result, noted)


async def _outcome_of_job(running: bytes, request: Request) -> bytes:
    """After a short wait, the caller asks `job_status` instead."""
    async for job in waiting.follow(orjson.loads(running)["job_id"], request, JOB_WAIT_SECONDS):
        if job and job.status == Job.Status.DONE:
            return job.outcome.encode()
        if job and job.status not in Job.UNFINISHED:
            raise ToolError(job.outcome)
    return running
