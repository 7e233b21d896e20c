"""The checks that every request must pass, and the security headers that every response gets."""

import base64
import hashlib
import json
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from woodlot.model.errors import NotPermitted
from woodlot.store.web_tokens import WebTokens
from woodlot.web.routes import Reply, error_reply

PAIRING_PATH = "/api/pair"
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' 'sha256-{script}'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = {
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def as_response(reply: Reply) -> Response:
    # The json module is used because it escapes the bytes of a file's name that are not UTF-8.
    headers = {"www-authenticate": "Bearer"} if reply.status == 401 else {}
    return Response(json.dumps(reply.body), reply.status, headers, media_type="application/json")


def bearer_token(headers: Headers) -> str:
    """Return the token in the Authorization header, or an empty string if there is none."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class RequestChecks:
    """ASGI middleware that refuses a request with an unknown host name, a foreign origin or no valid token."""

    def __init__(
        self, app: ASGIApp, tokens: WebTokens, allowed_hosts: Iterable[str], inline_script: str
    ) -> None:
        """`inline_script` is the text of the only script that the page may have in itself."""
        script_hash = base64.b64encode(hashlib.sha256(inline_script.encode()).digest()).decode()
        policy = _CONTENT_SECURITY_POLICY.format(script=script_hash)
        self._headers = _SECURITY_HEADERS | {"content-security-policy": policy}
        self._app = app
        self._tokens = tokens
        self._allowed_hosts = {host.lower() for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api")
        added_headers = self._headers | {"cache-control": "no-store" if is_api else "no-cache"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added_headers)
            await send(message)

        refusal = self._find_refusal(scope, Headers(scope=scope), is_api)
        handler = as_response(refusal) if refusal else self._app
        await handler(scope, receive, send_with_headers)

    def _find_refusal(self, scope: Scope, headers: Headers, is_api: bool) -> Reply | None:
        """Return the reply that refuses this request, or None if it passes every check."""
        host = headers.get("host", "").lower()
        # This stops DNS rebinding, where another site's name is made to lead here.
        if host not in self._valid_host_headers(scope):
            hint = "if it is yours, start `woodlot web` with --allow-host NAME"
            return error_reply(NotPermitted("that host name is not allowed", hint=hint))

        origin = headers.get("origin")
        if origin is not None and not self._is_own_origin(origin.lower(), host):
            return error_reply(
                NotPermitted(
                    "that request came from another site", hint="use the address that `woodlot web` shows"
                )
            )

        needs_token = is_api and scope["path"] != PAIRING_PATH
        if needs_token and not self._tokens.knows(bearer_token(headers)):
            return error_reply(
                NotPermitted("this browser is not paired", hint="`woodlot web` shows a code"), 401
            )
        return None

    def _valid_host_headers(self, scope: Scope) -> set[str]:
        """Return every value of the Host header that means this server."""
        address, port = scope["server"]
        own_name = f"[{address}]" if ":" in address else address
        names = {*_LOOPBACK, own_name, *self._allowed_hosts}

        valid = self._allowed_hosts | {f"{name}:{port}" for name in names}
        if port == 80:  # a browser leaves the default port out
            valid |= names
        return valid

    def _is_own_origin(self, origin: str, host: str) -> bool:
        """Whether an Origin header names the request's own host, or an allowed one."""
        # A proxy in front may have changed the scheme and the host.
        scheme, _, origin_host = origin.partition("://")
        return scheme in ("http", "https") and origin_host in (host, *self._allowed_hosts)
