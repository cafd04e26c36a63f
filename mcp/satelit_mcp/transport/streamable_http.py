"""HTTP in, reply out: the order of checks, top to bottom."""

from functools import partial

import orjson

from oauth import cors
from plumbing.asgi import Abandoned, Busy, Reply, Request, Send
from plumbing.db.quotas import run_sync
from satelit_mcp import eras, jsonrpc
from satelit_mcp.binding import BoundEndpoint
from satelit_mcp.callers import Caller
from satelit_mcp.input_requests.questions import kinds_in
from satelit_mcp.jobs.waiting import Wait
from satelit_mcp.jsonrpc import Code, RpcError
from satelit_mcp.protocol import methods, sessions
from satelit_mcp.protocol.context import RequestContext
from satelit_mcp.transport import access, client_messages, manifests, overload
from satelit_mcp.transport.replies import LaterReply, as_rpc_error, with_result, without_response

LONGEST_BATCH = 100
_CANCELLABLE = ("tools/call", "resources/read", "prompts/get")


async def serve(endpoints: dict[str, BoundEndpoint], path: str, request: Request, send: Send) -> None:
    document = "" if path in endpoints else next(filter(path.endswith, manifests.PATHS), "")
    endpoint = endpoints.get(path.removesuffix(document))
    try:
        reply = await _respond(endpoint, document, request) if endpoint else Reply(404)
    except Abandoned:
        raise
    except Exception as error:
        reply = as_rpc_error(error).reply(await jsonrpc.off_the_loop_if_large(jsonrpc.readable_id, request.body))
    if isinstance(reply, Reply):
        await reply.send(send, cors.ON_EVERY_REPLY)
    else:
        await reply.send(send)


async def _respond(endpoint: BoundEndpoint, document: str, request: Request) -> Reply | LaterReply:
    """`document` is the rest of the path, if that names one of the endpoint's manifests."""
    options = endpoint.options
    allowed = ("GET", "HEAD") if document else ("POST", "DELETE") if options.sessions else ("POST",)
    is_within_limit = await request.read_body(options.body_limit)
    access.check_host_and_origin(endpoint, request)
    if request.method == "OPTIONS":
        return Reply(204, headers=cors.preflight(", ".join((*allowed, "OPTIONS")), options.token_header))
    if not is_within_limit:
        raise RpcError(Code.INVALID_REQUEST, f"The body is over {options.body_limit} bytes.", status=413)
    async with overload.UnderWay(request, options.token_header):
        return await _respond_to_caller(endpoint, document, request, allowed)


async def _respond_to_caller(
    endpoint: BoundEndpoint, document: str, request: Request, allowed: tuple[str, ...]
) -> Reply | LaterReply:
    options = endpoint.options
    needs_account = options.private_manifests if document else options.sign_in == "always"
    caller = await access.authenticate(endpoint, request, required=needs_account)

    if request.method not in allowed:
        allow = {"allow": ", ".join((*allowed, "OPTIONS"))}
        raise RpcError(Code.INVALID_REQUEST, f"Use {allowed[0]} at this address.", status=405, headers=allow)
    if document:
        return Reply(200, orjson.dumps(manifests.document(endpoint, document), option=orjson.OPT_INDENT_2))
    if request.method == "DELETE":
        await run_sync((await _session(endpoint, request, caller)).end)
        return Reply(204)
    if request.media_type != "application/json":
        raise RpcError(Code.INVALID_REQUEST, "The Content-Type has to be application/json.", status=415)

    value = await jsonrpc.off_the_loop_if_large(jsonrpc.decode, request.body)
    if options.batches and isinstance(value, list):
        return await _serve_batch(endpoint, request, caller, value)
    return await _serve_message(endpoint, request, caller, jsonrpc.read_message(value))


async def _serve_message(
    endpoint: BoundEndpoint,
    request: Request,
    caller: Caller | None,
    message: jsonrpc.Message,
    *,
    is_in_batch: bool = False,
) -> Reply | LaterReply:
    modern = eras.is_modern(message, request.headers, endpoint.versions)
    if message.method is None and modern:
        raise RpcError(Code.INVALID_REQUEST, "Send a request or a notification.")
    context = RequestContext(endpoint, request, message, caller, modern, is_in_batch=is_in_batch)
    is_handshake = message.method == "initialize" and not modern
    if endpoint.options.sessions and not modern and not is_handshake:
        context.session = await _session(endpoint, request, caller)
    # The shipped tools end at once and ask no legacy client, so nothing is stored or awaited for them.
    listens = endpoint.has_own_primitives or endpoint.has_jobs
    if message.id is None:
        if listens:
            await client_messages.receive(context)
        return Reply(202)
    (eras.check_modern if modern else eras.check_legacy)(message, request.headers, endpoint.versions)

    if listens and message.method in _CANCELLABLE:
        try:
            with client_messages.cancellable(context):
                answer = await methods.answer(context)
        except RpcError:
            if context.was_cancelled_by_notification:
                return without_response(context)
            raise
    else:
        answer = await methods.answer(context)
    if isinstance(answer, Wait) or (not modern and "inputRequests" in answer):
        return LaterReply(context, answer)
    reply = with_result(context, answer)
    if is_handshake:
        reply.headers |= await _new_session(context)
    return reply


async def _new_session(context: RequestContext) -> dict[str, str]:
    """The header with its id, if the endpoint demands a session, or may have to ask this client something."""
    endpoint, declared = context.endpoint, context.params.get("capabilities")
    kinds = kinds_in(declared) if endpoint.has_own_primitives and isinstance(declared, dict) else []
    if not (kinds or endpoint.options.sessions):
        return {}
    session_id = sessions.new_id(kinds)
    if endpoint.options.sessions:
        await run_sync(partial(sessions.begin, endpoint.path, session_id, context.caller, context.request.address))
    return {sessions.HEADER: session_id}


async def _serve_batch(
    endpoint: BoundEndpoint, request: Request, caller: Caller | None, entries: list[object]
) -> Reply:
    """Each entry is served as if it had come alone, except that none waits for its job."""
    if not 1 <= len(entries) <= LONGEST_BATCH:
        raise RpcError(Code.INVALID_REQUEST, f"A batch holds 1 to {LONGEST_BATCH} messages.")
    if endpoint.options.sessions:
        await _session(endpoint, request, caller)
    replies: list[Reply] = []
    for entry in entries:
        try:
            if sum(len(reply.body) for reply in replies) > endpoint.options.result_limit:
                raise RpcError(Code.INVALID_REQUEST, "The batch's reply is full. Send this message again.")
            message = jsonrpc.read_message(entry)
            if message.method == "initialize" or eras.is_modern(message, request.headers, endpoint.versions):
                raise RpcError(Code.INVALID_REQUEST, "A batch holds only legacy messages, and not initialize.")
            # Each entry gets its own `Caller`, so that a failure refunds only that entry.
            own_caller = await access.authenticate(endpoint, request, required=False, again=True)
            reply = await _serve_message(endpoint, request, own_caller, message, is_in_batch=True)
            replies.append(reply.without_waiting() if isinstance(reply, LaterReply) else reply)
        except (RpcError, Busy) as error:
            replies.append(as_rpc_error(error).reply(jsonrpc.id_in(entry)))
    bodies = [reply.body for reply in replies if reply.body]
    if not bodies:
        return Reply(202)
    # If any entry is challenged, so is the batch: clients start OAuth only on the reply's status.
    leading = next((reply for reply in replies if "www-authenticate" in reply.headers), Reply(200))
    return Reply(leading.status, b"[" + b",".join(bodies) + b"]", leading.headers)


async def _session(endpoint: BoundEndpoint, request: Request, caller: Caller | None) -> sessions.Session:
    return await run_sync(partial(sessions.resume, endpoint.path, request.headers.get(sessions.HEADER), caller))
