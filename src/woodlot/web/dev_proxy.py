"""Lets a paired browser reach a feature's dev server, from wherever it reaches the page.

Each feature's proxy has a port of its own, so its code has another origin than the page and than other features, and
cannot read the page's token. The page asks for a ticket, and opens a link with it. That sets a cookie, which leads to
this one dev server and to nothing else. The cookie is taken out of each request before it is passed on.
"""

import http.client
import secrets
import socket
import threading
import time
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BufferedIOBase
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

from woodlot.model.errors import Busy, WoodlotError
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.worktree.dev import dev_url
from woodlot.store.web_tokens import WebTokens

_ENTRY_PATH = "/.woodlot/enter/"
_COOKIE_PREFIX = "woodlot-dev-"  # a browser sends a host's cookies to all its ports, so each port has its own
_PORTS_TRIED = 20
_TICKET_SECONDS = 60
_CHUNK_BYTES = 1 << 16
_HEAD_ENCODING = "latin-1"  # as http.server reads it, so that every byte is passed on unchanged


class DevProxies:
    """The proxies of one web server. They take the ports from `first_port` upwards or, if that is 0, any."""

    def __init__(self, host: str, first_port: int, context: Context, tokens: WebTokens) -> None:
        self._host = host
        self._ports = range(first_port, min(first_port + _PORTS_TRIED, 65536)) if first_port else range(1)
        self._context = context
        self._tokens = tokens
        self._proxies: list[_Proxy] = []
        self._lock = threading.Lock()

    def new_link(self, token: str, feature_id: str) -> tuple[int, str]:
        """Return a port and a path that open a feature's dev server once, for the browser that has this token."""
        with self._lock:
            proxy = self._proxy_for(feature_id)
            return proxy.server_address[1], f"{_ENTRY_PATH}{proxy.new_ticket(token)}"

    def _proxy_for(self, feature_id: str) -> "_Proxy":
        """Return the feature's proxy. A port is reused once its dev server has stopped, so few need forwarding."""
        for proxy in self._proxies:
            if proxy.feature_id == feature_id:
                return proxy
        for proxy in self._proxies:
            if proxy.dev_port() is None:
                proxy.give_to(feature_id)
                return proxy

        for port in self._ports:
            with suppress(OSError):  # it is taken
                proxy = _Proxy((self._host, port), self._context, self._tokens, feature_id)
                threading.Thread(target=proxy.serve_forever, daemon=True).start()
                self._proxies.append(proxy)
                return proxy
        raise Busy("no port is free for this dev server", hint="stop another, or choose another --dev-port")


class _Proxy(ThreadingTCPServer):
    """The server on one port, which leads to one feature's dev server."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(
        self, address: tuple[str, int], context: Context, tokens: WebTokens, feature_id: str
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)
        self.cookie_name = f"{_COOKIE_PREFIX}{self.server_address[1]}"
        self._context = context
        self._tokens = tokens
        self.give_to(feature_id)

    def give_to(self, feature_id: str) -> None:
        """Lead to this feature from now on. No earlier ticket or cookie does."""
        self.feature_id = feature_id
        self._tickets: dict[str, tuple[str, float]] = {}  # each one's browser's token, and when it was issued
        self._token_by_cookie: dict[str, str] = {}

    def new_ticket(self, token: str) -> str:
        ticket = secrets.token_urlsafe(32)
        self._tickets[ticket] = token, time.monotonic()
        return ticket

    def exchange(self, ticket: str) -> str | None:
        """Use a ticket up, and return a cookie's value for it. Return None if it is unknown or too old."""
        token, issued_at = self._tickets.pop(ticket, ("", 0.0))
        if not token or time.monotonic() - issued_at > _TICKET_SECONDS:
            return None
        cookie = secrets.token_urlsafe(32)
        self._token_by_cookie[cookie] = token
        return cookie

    def admits(self, cookie: str) -> bool:
        """Whether this is a cookie of a browser that is still paired."""
        return self._tokens.knows(self._token_by_cookie.get(cookie, ""))

    def dev_port(self) -> int | None:
        """Return the port on this machine of the feature's dev server, or None if that is not running."""
        fleet = Fleet(self._context)
        with suppress(WoodlotError, OSError):
            feature = by_id(fleet, self.feature_id)
            if feature:
                return urlsplit(dev_url(fleet, feature) or "").port
        return None


class _Handler(BaseHTTPRequestHandler):
    """Answers one request. Each has its own connection, so that every one is checked."""

    server: _Proxy

    def _handle(self) -> None:
        if self.path.startswith(_ENTRY_PATH):
            self._enter(self.path.removeprefix(_ENTRY_PATH))
            return

        self._cookie = self._take_cookie()
        if not self.server.admits(self._cookie) or self._is_from_another_page():
            self.send_error(
                HTTPStatus.FORBIDDEN, explain="Open this from woodlot's page, in a paired browser"
            )
            return

        port = self.server.dev_port()
        try:
            upstream = socket.create_connection(("localhost", port)) if port else None
        except OSError:
            upstream = None
        if upstream is None:
            self.send_error(HTTPStatus.BAD_GATEWAY, explain="The feature's dev server is not running")
            return
        with upstream, suppress(OSError):
            try:
                self._forward(upstream, f"localhost:{port}")
            except (ConnectionError, http.client.HTTPException):
                self.send_error(HTTPStatus.BAD_GATEWAY, explain="The feature's dev server gave no answer")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _handle

    def _enter(self, ticket: str) -> None:
        """Exchange a ticket for the cookie, and go on to the app's first page."""
        cookie = self.server.exchange(ticket)
        if cookie is None:
            self.send_error(HTTPStatus.FORBIDDEN, explain="That link has been used, or is too old")
            return
        self.send_response(HTTPStatus.SEE_OTHER)
        self.send_header("Set-Cookie", f"{self.server.cookie_name}={cookie}; Path=/; HttpOnly; SameSite=Lax")
        self.send_header("Clear-Site-Data", '"cache"')  # which may have another feature's files
        self.send_header("Location", "/")
        self.end_headers()

    def _is_from_another_page(self) -> bool:
        """Whether the browser says that a page of another origin made this request, other than as a link."""
        is_link = self.command == "GET" and self.headers.get("Sec-Fetch-Mode") == "navigate"
        return self.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site") and not is_link

    def _take_cookie(self) -> str:
        """Remove woodlot's cookies from the request, and return the value of this port's."""
        value = ""
        others = []
        for cookie in "; ".join(self.headers.get_all("Cookie", [])).split("; "):
            name, _, text = cookie.partition("=")
            if name == self.server.cookie_name:
                value = text
            elif cookie and not name.startswith(_COOKIE_PREFIX):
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
        threading.Thread(target=self._copy_until_closed, args=(self.rfile, upstream), daemon=True).start()

        with upstream.makefile("rb") as response:
            status_line = response.readline(_CHUNK_BYTES).decode(_HEAD_ENCODING).strip()
            if not status_line:
                raise http.client.BadStatusLine(status_line)
            headers = http.client.parse_headers(response)
            if "Upgrade" not in headers:
                _set(headers, "Connection", "close")
            if headers.get("Location", "").startswith(f"http://{address}/"):
                _set(headers, "Location", headers["Location"].removeprefix(f"http://{address}"))
            self.connection.sendall(_head(status_line, headers))
            self._copy_until_closed(response, self.connection)

    def _copy_until_closed(self, source: BufferedIOBase, destination: socket.socket) -> None:
        """Pass on what comes from one side while the browser is paired. Then close the other, which ends both ways."""
        with suppress(OSError, ValueError):
            while (data := source.read1(_CHUNK_BYTES)) and self.server.admits(self._cookie):
                destination.sendall(data)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, as a path may be a ticket."""


def _set(headers: Message, name: str, value: str) -> None:
    del headers[name]
    headers[name] = value


def _head(first_line: str, headers: Message) -> bytes:
    """Return the start of a request or a response, up to its body."""
    lines = [first_line, *(f"{name}: {value}" for name, value in headers.raw_items()), "", ""]
    return "\r\n".join(lines).encode(_HEAD_ENCODING)
