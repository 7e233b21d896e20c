"""What every request must pass, whatever it asks for."""

import json
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from woodlot.model.errors import NotPermitted
from woodlot.store.web_tokens import WebTokens
from woodlot.web.routes import Reply, refusal

PAIRING = "/api/pair"
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def as_response(reply: Reply) -> Response:
    # json, as a file's name may hold bytes that are not UTF-8, which it escapes.
    headers = {"www-authenticate": "Bearer"} if reply.status == 401 else {}
    return Response(json.dumps(reply.body), reply.status, headers, media_type="application/json")


def token_in(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class RequestChecks:
    def __init__(self, app: ASGIApp, tokens: WebTokens, allowed_hosts: Iterable[str]) -> None:
        self._app, self._tokens, self._allowed = app, tokens, {host.lower() for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api")

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | {"cache-control": "no-store" if is_api else "no-cache"}
                )
            await send(message)

        refused = self._refusal(scope, Headers(scope=scope), is_api)
        await (as_response(refused) if refused else self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope, headers: Headers, is_api: bool) -> Reply | None:
        host, (address, port) = headers.get("host", "").lower(), scope["server"]
        names = {*_LOOPBACK, f"[{address}]" if ":" in address else address, *self._allowed}
        # This stops DNS rebinding, where another site's name is made to lead here.
        if host not in {
            *self._allowed,
            *(f"{name}:{port}" for name in names),
            *(names if port == 80 else ()),
        }:
            return refusal(
                NotPermitted(
                    "that host name is not allowed",
                    hint="if it is yours, start `woodlot web` with --allow-host NAME",
                )
            )
        if (origin := headers.get("origin")) is not None and not self._is_ours(origin.lower(), host):
            return refusal(
                NotPermitted(
                    "that request came from another site", hint="use the address that `woodlot web` shows"
                )
            )
        if is_api and scope["path"] != PAIRING and not self._tokens.knows(token_in(headers)):
            return refusal(NotPermitted("this browser is not paired", hint="`woodlot web` shows a code"), 401)
        return None

    def _is_ours(self, origin: str, host: str) -> bool:
        """A proxy in front may have changed the scheme and the host."""
        scheme, _, place = origin.partition("://")
        return scheme in ("http", "https") and place in (host, *self._allowed)
