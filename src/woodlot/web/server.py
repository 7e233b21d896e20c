"""Listening."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address
from types import FrameType

import uvicorn

from woodlot.model.errors import BadInput
from woodlot.operations.core.context import Context
from woodlot.operations.pairing import Door
from woodlot.web.app import Site


class Server(uvicorn.Server):
    def __init__(
        self, context: Context, door: Door, host: str, port: int, allowed_hosts: Sequence[str]
    ) -> None:
        """It listens from here on, so that its address can be given out before it serves."""
        try:
            self.socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise BadInput(
                f"cannot listen on {host}, port {port}: {(error.strerror or '').partition(' (')[0]}",
                hint="if `woodlot web` is running already, use that; otherwise choose another --port or --host",
            ) from None
        address, port = self.socket.getsockname()[:2]
        bound = ip_address(address.partition("%")[0])
        self.is_loopback = bound.is_loopback
        shown = "127.0.0.1" if bound.is_unspecified and ":" not in host else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        self._site = Site(context, door)
        named = [
            *allowed_hosts,
            self.url.partition("://")[2],
            *filter(None, [door.public_url.partition("://")[2]]),
        ]
        settings = uvicorn.Config(
            self._site.app(named),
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
