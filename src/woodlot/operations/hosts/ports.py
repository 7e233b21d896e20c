"""Reaching a dev server on a host through a port of this machine."""

from contextlib import suppress

from woodlot.model.errors import External, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.connection import connection_to
from woodlot.system import files, ports


def forward(fleet: Fleet, twin: Feature, there: int) -> str:
    """Returns the address here."""
    stop_forwarding(fleet, twin)
    here = own if ports.is_free(own := twin.ports["server"]) else next(ports.trial_ports())
    if (asked := connection_to(fleet, twin.host).ssh.forward(here, there)).code:
        raise External(
            f"ssh could not forward port {here} to {twin.host}",
            output=asked.err,
            hint="run the same command again",
        )
    files.write_atomically(fleet.files(twin).forward, f"{here} {there}".encode())
    return f"http://localhost:{here}"


def forwarded_url(fleet: Fleet, twin: Feature) -> str | None:
    found = _ports(fleet, twin)
    return f"http://localhost:{found[0]}" if found and not ports.is_free(found[0]) else None


def stop_forwarding(fleet: Fleet, twin: Feature) -> None:
    if found := _ports(fleet, twin):
        with suppress(WoodlotError):  # it has ended with the connection
            connection_to(fleet, twin.host).ssh.forward(found[0], found[1], cancel=True)
        fleet.files(twin).forward.unlink(missing_ok=True)


def _ports(fleet: Fleet, twin: Feature) -> list[int]:
    with suppress(ValueError):  # a damaged note forwards nothing
        here, there = map(int, (files.read_bytes(fleet.files(twin).forward) or b"").split())
        return [here, there]
    return []
