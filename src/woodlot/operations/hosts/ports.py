"""Reaching a dev server on a host through a forwarded port of this machine."""

from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import External, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.connection import connection_to
from woodlot.system import files, ports


class _Forwarding(NamedTuple):
    local_port: int
    host_port: int


def forward(fleet: Fleet, feature: Feature, host_port: int) -> str:
    """Forward a local port to that port on the feature's host, and return the local URL."""
    stop_forwarding(fleet, feature)

    local_port = feature.ports["server"]
    if not ports.is_free(local_port):
        local_port = next(ports.trial_ports())

    result = connection_to(fleet, feature.host).ssh.forward(local_port, host_port)
    if result.code:
        raise External(
            f"ssh could not forward port {local_port} to {feature.host}",
            output=result.err,
            hint="run the same command again",
        )
    files.write_atomically(fleet.files(feature).forward, f"{local_port} {host_port}".encode())
    return f"http://localhost:{local_port}"


def forwarded_url(fleet: Fleet, feature: Feature) -> str | None:
    """Return the local URL of the feature's dev server, if its port is still being forwarded."""
    forwarding = _recorded_forwarding(fleet, feature)
    if forwarding is None or ports.is_free(forwarding.local_port):
        return None
    return f"http://localhost:{forwarding.local_port}"


def stop_forwarding(fleet: Fleet, feature: Feature) -> None:
    forwarding = _recorded_forwarding(fleet, feature)
    if forwarding is None:
        return
    with suppress(WoodlotError):  # the forwarding has ended with the connection
        ssh = connection_to(fleet, feature.host).ssh
        ssh.forward(forwarding.local_port, forwarding.host_port, cancel=True)
    fleet.files(feature).forward.unlink(missing_ok=True)


def _recorded_forwarding(fleet: Fleet, feature: Feature) -> _Forwarding | None:
    """Return the ports that `forward` wrote down, or None if that file is missing or damaged."""
    try:
        content = files.read_bytes(fleet.files(feature).forward) or b""
        local_port, host_port = map(int, content.split())
    except ValueError:
        return None
    return _Forwarding(local_port, host_port)
