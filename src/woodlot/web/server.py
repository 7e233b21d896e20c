"""The HTTP server: its socket, its address, and how it stops."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address
from types import FrameType

import uvicorn

from woodlot.model.errors import BadInput
from woodlot.operations.core.context import Context
from woodlot.operations.pairing import Pairing
from woodlot.web.app import Site
from woodlot.web.dev_proxy import DevProxies


class Server(uvicorn.Server):
    """A uvicorn server that listens as soon as it is made, so that its `url` can be shown before it serves."""

    def __init__(
        self,
        context: Context,
        pairing: Pairing,
        host: str,
        port: int,
        allowed_hosts: Sequence[str],
        dev_port: int | None,
    ) -> None:
        self.socket = _listen(host, port)
        address, bound_port = self.socket.getsockname()[:2]
        bound_address = ip_address(address.partition("%")[0])
        self.is_loopback = bound_address.is_loopback

        if ":" in host:
            url_host = f"[{host}]"
        elif bound_address.is_unspecified:
            url_host = "127.0.0.1"
        else:
            url_host = host
        self.url = f"http://{url_host}:{bound_port}"

        host_names = [*allowed_hosts, f"{url_host}:{bound_port}"]
        public_host = pairing.public_url.partition("://")[2]
        if public_host:
            host_names.append(public_host)

        if dev_port is None:
            dev_port = port + 1 if port else 0
        self._site = Site(context, pairing, DevProxies(host, dev_port, context, pairing.tokens))
        settings = uvicorn.Config(
            self._site.app(host_names),
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(settings)

    def serve_until_stopped(self) -> None:
        self.run([self.socket])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._site.closing = True
        super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    """Return a socket that listens on this address. Raise BadInput if that is not possible."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise BadInput(
            f"cannot listen on {host}, port {port}: {reason}",
            hint="if `woodlot web` is running already, use that; otherwise choose another --port or --host",
        ) from None
