"""Lets a paired browser reach a feature's dev server, from wherever it reaches the page.

The proxy has a port of its own, so the feature's code has another origin than the page, and cannot read its token. The
page asks for a ticket, and opens a link with it. That sets a cookie, which leads to this one dev server and to nothing
else. The cookie is taken out of each request before it is passed on.
"""

import http.client
import secrets
import socket
import threading
import time
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from typing import NamedTuple
from urllib.parse import urlsplit

from woodlot.model.errors import WoodlotError
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.worktree.dev import dev_url
from woodlot.store.web_tokens import WebTokens

_ENTRY_PATH = "/.woodlot/enter/"
_COOKIE = "woodlot-dev"
_TICKET_SECONDS = 60
_CHUNK_BYTES = 1 << 16
_HEAD_ENCODING = "latin-1"  # as http.server reads it, so that every byte is passed on unchanged


class _Grant(NamedTuple):
    """Access to one feature's dev server, for as long as a browser's token is valid."""

    token: str
    feature_id: str
    issued_at: float


class DevProxy(ThreadingHTTPServer):
    """The proxy's server, on a socket that is listening already."""

    daemon_threads = True

    def __init__(self, listening: socket.socket, context: Context, tokens: WebTokens) -> None:
        super().__init__(listening.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listening
        self.port: int = listening.getsockname()[1]
        self._context = context
        self._tokens = tokens
        self._by_ticket: dict[str, _Grant] = {}
        self._by_cookie: dict[str, _Grant] = {}

    def serve_in_background(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def new_link(self, token: str, feature_id: str) -> str:
        """Return a path that opens a feature's dev server once, for the browser that has this token."""
        ticket = secrets.token_urlsafe(32)
        self._by_ticket[ticket] = _Grant(token, feature_id, time.monotonic())
        return f"{_ENTRY_PATH}{ticket}"

    def exchange(self, ticket: str) -> str | None:
        """Use a ticket up, and return a cookie's value for it. Return None if it is unknown or too old."""
        grant = self._by_ticket.pop(ticket, None)
        if grant is None or time.monotonic() - grant.issued_at > _TICKET_SECONDS:
            return None
        cookie = secrets.token_urlsafe(32)
        self._by_cookie[cookie] = grant
        return cookie

    def feature_id_for(self, cookie: str) -> str | None:
        """Return the feature that a cookie leads to, or None if it is unknown or its browser is no longer paired."""
        grant = self._by_cookie.get(cookie)
        return grant.feature_id if grant and self._tokens.knows(grant.token) else None

    def dev_port(self, feature_id: str) -> int | None:
        """Return the port on this machine of the feature's dev server, or None if that is not running."""
        fleet = Fleet(self._context)
        with suppress(WoodlotError, OSError):
            feature = by_id(fleet, feature_id)
            if feature:
                return urlsplit(dev_url(fleet, feature) or "").port
        return None


class _Handler(BaseHTTPRequestHandler):
    """Answers one request. Each has its own connection, so that every one is checked."""

    server: DevProxy

    def _handle(self) -> None:
        if self.path.startswith(_ENTRY_PATH):
            self._enter(self.path.removeprefix(_ENTRY_PATH))
            return

        feature_id = self.server.feature_id_for(self._take_cookie())
        if feature_id is None:
            self.send_error(
                HTTPStatus.FORBIDDEN, explain="Open this from woodlot's page, in a paired browser"
            )
            return
        port = self.server.dev_port(feature_id)
        if port is None:
            self.send_error(HTTPStatus.BAD_GATEWAY, explain="The feature's dev server is not running")
            return
        with (
            suppress(OSError, http.client.HTTPException),
            socket.create_connection(("localhost", port)) as upstream,
        ):
            self._forward(upstream, f"localhost:{port}")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _handle

    def _enter(self, ticket: str) -> None:
        """Exchange a ticket for the cookie, and go on to the app's first page."""
        cookie = self.server.exchange(ticket)
        if cookie is None:
            self.send_error(HTTPStatus.FORBIDDEN, explain="That link has been used, or is too old")
            return
        self.send_response(HTTPStatus.SEE_OTHER)
        self.send_header("Set-Cookie", f"{_COOKIE}={cookie}; Path=/; HttpOnly; SameSite=Lax")
        self.send_header("Clear-Site-Data", '"cache"')  # which may have another feature's files
        self.send_header("Location", "/")
        self.end_headers()

    def _take_cookie(self) -> str:
        """Remove woodlot's cookie from the request, and return its value."""
        value = ""
        others = []
        for cookie in "; ".join(self.headers.get_all("Cookie", [])).split("; "):
            if cookie.startswith(f"{_COOKIE}="):
                value = cookie.removeprefix(f"{_COOKIE}=")
            elif cookie:
                others.append(cookie)
        del self.headers["Cookie"]
        if others:
            self.headers["Cookie"] = "; ".join(others)
        return value

    def _forward(self, upstream: socket.socket, address: str) -> None:
        """Pass the request on and its response back. After an upgrade, as to a WebSocket, bytes flow both ways."""
        # Dev servers refuse host names that they do not know.
        if urlsplit(self.headers.get("Origin", "")).netloc == self.headers.get("Host"):
            _set(self.headers, "Origin", f"http://{address}")
        _set(self.headers, "Host", address)
        if "Upgrade" not in self.headers:
            _set(self.headers, "Connection", "close")
        upstream.sendall(_head(self.requestline, self.headers))
        threading.Thread(target=_copy_until_closed, args=(self.rfile, upstream), daemon=True).start()

        with upstream.makefile("rb") as response:
            status_line = response.readline(_CHUNK_BYTES).decode(_HEAD_ENCODING).strip()
            headers = http.client.parse_headers(response)
            if "Upgrade" not in headers:
                _set(headers, "Connection", "close")
            if headers.get("Location", "").startswith(f"http://{address}/"):
                _set(headers, "Location", headers["Location"].removeprefix(f"http://{address}"))
            self.connection.sendall(_head(status_line, headers))
            _copy_until_closed(response, self.connection)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, as a path may be a ticket."""


def _set(headers: Message, name: str, value: str) -> None:
    del headers[name]
    headers[name] = value


def _head(first_line: str, headers: Message) -> bytes:
    """Return the start of a request or a response, up to its body."""
    lines = [first_line, *(f"{name}: {value}" for name, value in headers.raw_items()), "", ""]
    return "\r\n".join(lines).encode(_HEAD_ENCODING)


def _copy_until_closed(source: BufferedIOBase, destination: socket.socket) -> None:
    """Pass on all that comes from one side, and then close the other, which also ends the copying the other way."""
    with suppress(OSError, ValueError):
        while data := source.read1(_CHUNK_BYTES):
            destination.sendall(data)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_RDWR)
