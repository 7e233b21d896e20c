"""The server: the page's files, the API and the stream of news."""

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
from woodlot.operations.pairing import Door
from woodlot.system.programs import PYTHON
from woodlot.web.diff_api import routes as diffs
from woodlot.web.fleet_api import routes as steering
from woodlot.web.inbox import LOOK_INTERVAL, Inbox
from woodlot.web.request_checks import PAIRING, RequestChecks, as_response, token_in
from woodlot.web.review_api import routes as reviewing
from woodlot.web.routes import Reply, answer, refusal

LARGEST_BODY = 1_000_000  # bytes
_PAGE = Path(__file__).with_name("page")
_VIEWS = ("/", "/feature", "/review", "/compare", "/new")
_HEARTBEAT = 5  # seconds, so that a page can tell a quiet fleet from a dead line


class _TooLarge(BadInput):
    pass


class Site:
    def __init__(self, context: Context, door: Door) -> None:
        self._context, self._door, self._inbox = context, door, Inbox(context)
        self.closing = False

    def app(self, allowed_hosts: Iterable[str]) -> ASGIApp:
        every_method = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
        routes = [
            *(Route(view, self._page) for view in _VIEWS),
            Mount("/page", StaticFiles(directory=_PAGE)),
            Route(PAIRING, self._pair, methods=["POST"]),
            Route("/api/stream", self._stream),
            Route("/api/{route:path}", self._call, methods=every_method),
        ]
        app = Starlette(routes=routes, exception_handlers={WoodlotError: _refuse, ClientDisconnect: _refuse})
        return RequestChecks(app, self._door.tokens, allowed_hosts)

    async def _page(self, _request: Request) -> Response:
        return FileResponse(_PAGE / "index.html")

    async def _pair(self, request: Request) -> Response:
        code = (await _body(request)).get("code")
        try:
            return as_response(Reply(200, {"token": self._door.pair(code if isinstance(code, str) else "")}))
        except WoodlotError as problem:
            return as_response(refusal(problem, 429 if isinstance(problem, Busy) else 401))

    async def _call(self, request: Request) -> Response:
        name, method = request.path_params["route"], request.method
        if (route := ROUTES.get((method, name))) is None:
            return as_response(_no_route(method, name))
        arguments: dict[str, object] = dict(request.query_params) if method == "GET" else await _body(request)
        if route.slow:
            return as_response(await asyncio.shield(self._in_a_worker(name, arguments)))
        fleet = Fleet(self._context)
        return await asyncio.to_thread(
            lambda: as_response(answer(fleet, route, arguments, from_text=method == "GET"))
        )

    async def _in_a_worker(self, route: str, arguments: dict[str, object]) -> Reply:
        context, about, pipe = self._context, str(arguments.get("name", "")), subprocess.PIPE
        call = {
            "home": str(context.home.path),
            "cwd": context.cwd and str(context.cwd),
            "route": route,
            "arguments": arguments,
        }
        # Not asyncio's own, which would kill it when the server ends.
        worker = subprocess.Popen(
            [*PYTHON, "-m", "woodlot.web.worker"],
            cwd="/",
            env=context.env,
            stdin=pipe,
            stdout=pipe,
            start_new_session=True,
        )
        done: Future[Reply] = Future()
        Thread(target=lambda: done.set_result(self._follow(worker, route, call, about)), daemon=True).start()
        return await asyncio.wrap_future(done)

    def _follow(self, worker: subprocess.Popen[bytes], route: str, call: object, about: str) -> Reply:
        assert worker.stdin and worker.stdout
        reply = refusal(
            External(f"{route} ended before it had finished", hint="nothing was lost; do it again")
        )
        with suppress(OSError, ValueError), worker:
            with worker.stdin:
                worker.stdin.write(json.dumps(call).encode())
            for news in map(json.loads, worker.stdout):
                if "reply" in news:
                    reply = Reply(*news["reply"])
                    break
                self._inbox.progress[about] = news["progress"]
        self._inbox.progress.pop(about, None)
        return reply

    async def _stream(self, request: Request) -> Response:
        events = self._events(token_in(request.headers), request.query_params.get("name", ""))
        return StreamingResponse(events, media_type="text/event-stream")

    async def _events(self, token: str, focus: str) -> AsyncIterator[str]:
        last, sent_at = None, 0.0
        while not self.closing and self._door.tokens.knows(token):
            news = await asyncio.to_thread(self._inbox.news, focus)
            if news != last or time.monotonic() - sent_at > _HEARTBEAT:
                yield f"data: {json.dumps(news)}\n\n" if news != last else ":\n\n"
                last, sent_at = news, time.monotonic()
            await asyncio.sleep(LOOK_INTERVAL)


def _no_route(method: str, name: str) -> Reply:
    cause = f"there is no {method} /api/{name}"
    if methods := [other for other, known in ROUTES if known == name]:
        return refusal(NotFound(cause, hint=f"use {' or '.join(methods)}"), 405)
    return refusal(
        NotFound(cause, hint=f"the routes are: {', '.join(sorted({known for _, known in ROUTES}))}")
    )


async def _body(request: Request) -> dict[str, object]:
    data = b""
    async for chunk in request.stream():
        if len(data := data + chunk) > LARGEST_BODY:
            raise _TooLarge(f"the body is over the limit of {LARGEST_BODY:,} bytes", hint="send less")
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(data), dict):
            return body
    raise BadInput("the body is not a JSON object", hint='send one, such as {"name": "login"}')


def _refuse(_request: Request, error: Exception) -> Response:
    problem = (
        error
        if isinstance(error, WoodlotError)
        else BadInput("the request was cut short", hint="send it again")
    )
    return as_response(refusal(problem, 413 if isinstance(error, _TooLarge) else 0))


# FOLDED IN: Every route.

ROUTES = steering | reviewing | diffs
