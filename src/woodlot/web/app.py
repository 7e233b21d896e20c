"""The web application: the page's files, the API, and the stream of updates."""

import asyncio
import json
import subprocess
import time
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from woodlot.model.errors import BadInput, Busy, External, NotFound, WoodlotError
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.pairing import Pairing
from woodlot.system.programs import PYTHON
from woodlot.web.all_routes import ROUTES
from woodlot.web.dev_proxy import DevProxies
from woodlot.web.inbox import POLL_INTERVAL, Inbox
from woodlot.web.repeats import KEY_HEADER, call_once
from woodlot.web.request_checks import PAIRING_PATH, RequestChecks, as_response, bearer_token
from woodlot.web.routes import Reply, call_route, error_reply

_MAX_BODY_BYTES = 1_000_000
_PAGE_FOLDER = Path(__file__).with_name("page")
_VIEWS = ("/", "/feature", "/review", "/compare", "/new")
_HEARTBEAT_SECONDS = 5  # so that a page can tell a quiet fleet from a lost connection


class _BodyTooLarge(BadInput):
    """A request's body is over the limit. It gets status 413."""


class Site:
    """The handlers of the server's requests, and the state that they share."""

    def __init__(self, context: Context, pairing: Pairing, dev_proxies: DevProxies) -> None:
        self._context = context
        self._dev_proxies = dev_proxies
        self._pairing = pairing
        self._inbox = Inbox(context)
        self.closing = False  # set when the server stops, which ends the streams

    def app(self, allowed_hosts: Iterable[str]) -> ASGIApp:
        """Return the ASGI application, with the checks on every request in front of it."""
        every_method = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
        routes = [
            *(Route(view, self._serve_page) for view in _VIEWS),
            Mount("/page", StaticFiles(directory=_PAGE_FOLDER)),
            Route(PAIRING_PATH, self._pair, methods=["POST"]),
            Route("/api/dev-link", self._dev_link, methods=["POST"]),
            Route("/api/stream", self._stream),
            Route("/api/{route:path}", self._call_api, methods=every_method),
        ]
        app = Starlette(
            routes=routes,
            exception_handlers={WoodlotError: _error_response, ClientDisconnect: _error_response},
        )
        return RequestChecks(app, self._pairing.tokens, allowed_hosts, _import_map())

    async def _serve_page(self, _request: Request) -> Response:
        return FileResponse(_PAGE_FOLDER / "index.html")

    async def _pair(self, request: Request) -> Response:
        """Exchange a pairing code for a browser's token."""
        body = await _read_json_body(request)
        code = body.get("code")
        if not isinstance(code, str):
            code = ""

        try:
            token = self._pairing.pair(code)
        except WoodlotError as error:
            status = 429 if isinstance(error, Busy) else 401
            return as_response(error_reply(error, status))
        return as_response(Reply(200, {"token": token}))

    async def _dev_link(self, request: Request) -> Response:
        """Answer with the port and the path at which this browser can open a feature's dev server."""
        body = await _read_json_body(request)
        token = bearer_token(request.headers)
        port, path = await asyncio.to_thread(self._dev_proxies.new_link, token, str(body.get("featureId")))
        return as_response(Reply(200, {"port": port, "path": path}))

    async def _call_api(self, request: Request) -> Response:
        """Run the route that a request names, with its query string or its JSON body as the arguments."""
        name = request.path_params["route"]
        route = ROUTES.get((request.method, name))
        if route is None:
            return as_response(_unknown_route_reply(request.method, name))

        fleet = Fleet(self._context)
        if request.method == "GET":
            query = dict(request.query_params)
            return await asyncio.to_thread(
                lambda: as_response(call_route(fleet, route, query, from_text=True))
            )

        arguments = await _read_json_body(request)
        key = request.headers.get(KEY_HEADER, "")
        if route.slow:
            # Shielded, so that the call goes on if the browser disconnects.
            return as_response(await asyncio.shield(self._call_in_worker(name, arguments, key)))
        return await asyncio.to_thread(lambda: as_response(call_once(fleet, route, arguments, key)))

    async def _call_in_worker(self, route: str, arguments: dict[str, object], key: str) -> Reply:
        """Run a slow route in a process of its own, and return its reply."""
        context = self._context
        feature_name = str(arguments.get("name", ""))
        call = {
            "home": str(context.home.path),
            "cwd": str(context.cwd) if context.cwd else None,
            "route": route,
            "arguments": arguments,
            "key": key,
        }
        # A subprocess of asyncio would be killed when the server ends.
        worker = subprocess.Popen(
            [*PYTHON, "-m", "woodlot.web.worker"],
            cwd="/",
            env=context.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

        reply: Future[Reply] = Future()

        def wait_for_reply() -> None:
            reply.set_result(self._talk_to_worker(worker, route, call, feature_name))

        Thread(target=wait_for_reply, daemon=True).start()
        return await asyncio.wrap_future(reply)

    def _talk_to_worker(
        self, worker: subprocess.Popen[bytes], route: str, call: object, feature_name: str
    ) -> Reply:
        """Send a worker its call, publish its progress under the feature's name, and return its reply."""
        assert worker.stdin and worker.stdout
        reply = error_reply(
            External(f"{route} ended before it had finished", hint="nothing was lost; do it again")
        )
        with suppress(OSError, ValueError), worker:
            with worker.stdin:
                worker.stdin.write(json.dumps(call).encode())
            for line in worker.stdout:
                message = json.loads(line)
                if "reply" in message:
                    reply = Reply(*message["reply"])
                    break
                self._inbox.progress[feature_name] = message["progress"]
        self._inbox.progress.pop(feature_name, None)
        return reply

    async def _stream(self, request: Request) -> Response:
        """Answer with a stream of server-sent events about the fleet."""
        events = self._events(bearer_token(request.headers), request.query_params.get("name", ""))
        return StreamingResponse(events, media_type="text/event-stream")

    async def _events(self, token: str, focus: str) -> AsyncIterator[str]:
        """Yield an event whenever the fleet changes, and heartbeats in between.

        It ends when the server stops or the token is revoked. `focus` names the feature whose page is open.
        """
        last_snapshot = None
        sent_at = 0.0
        while not self.closing and self._pairing.tokens.knows(token):
            snapshot = await asyncio.to_thread(self._inbox.snapshot, focus)
            if snapshot != last_snapshot:
                yield f"data: {json.dumps(snapshot)}\n\n"
                last_snapshot = snapshot
                sent_at = time.monotonic()
            elif time.monotonic() - sent_at > _HEARTBEAT_SECONDS:
                yield ":\n\n"
                sent_at = time.monotonic()
            await asyncio.sleep(POLL_INTERVAL)


def _import_map() -> str:
    """Return the text of the page's one inline script, which says where its libraries are."""
    page = (_PAGE_FOLDER / "index.html").read_text(encoding="utf-8")
    return page.partition('<script type="importmap">')[2].partition("</script>")[0]


def _unknown_route_reply(method: str, name: str) -> Reply:
    """Return 405 if the route exists with another method, and otherwise 404 with the list of routes."""
    message = f"there is no {method} /api/{name}"
    other_methods = [route_method for route_method, route_name in ROUTES if route_name == name]
    if other_methods:
        return error_reply(NotFound(message, hint=f"use {' or '.join(other_methods)}"), 405)

    names = sorted({route_name for _, route_name in ROUTES})
    return error_reply(NotFound(message, hint=f"the routes are: {', '.join(names)}"))


async def _read_json_body(request: Request) -> dict[str, object]:
    """Return the request's body, parsed. Raise BadInput if it is too large or not a JSON object."""
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > _MAX_BODY_BYTES:
            raise _BodyTooLarge(f"the body is over the limit of {_MAX_BODY_BYTES:,} bytes", hint="send less")

    with suppress(ValueError, RecursionError):
        body = json.loads(data)
        if isinstance(body, dict):
            return body
    raise BadInput("the body is not a JSON object", hint='send one, such as {"name": "login"}')


def _error_response(_request: Request, error: Exception) -> Response:
    """Return the response for a WoodlotError that a handler raised, or for a client that disconnected."""
    if isinstance(error, _BodyTooLarge):
        return as_response(error_reply(error, 413))
    if isinstance(error, WoodlotError):
        return as_response(error_reply(error))
    return as_response(error_reply(BadInput("the request was cut short", hint="send it again")))
