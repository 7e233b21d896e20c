"""Choosing free TCP ports, and probing whether one is in use."""

import os
import socket
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from woodlot.model.errors import Busy

# Both lie below the range that Linux hands to outgoing connections.
_PORTS = range(19000, 31000)
_TRIAL_PORTS = range(31000, 32000)


def free_ports(names: Iterable[str], leased: Container[int]) -> dict[str, int]:
    """Return a different free port for each name, skipping those that are already `leased`."""
    free = (port for port in _PORTS if port not in leased and is_free(port))
    try:
        return {name: next(free) for name in names}
    except StopIteration:
        raise Busy(
            f"no port from {_PORTS[0]} to {_PORTS[-1]} is free",
            hint="clean or abandon features that you no longer need, or end what listens on those ports",
        ) from None


def trial_ports() -> Iterator[int]:
    """Yield free ports for trials, from a range that features do not use."""
    # The start is random, because another fleet may be choosing at the same time.
    start = int.from_bytes(os.urandom(2)) % len(_TRIAL_PORTS)
    return filter(is_free, [*_TRIAL_PORTS[start:], *_TRIAL_PORTS[:start]])


def is_free(port: int) -> bool:
    """Whether a server could listen on this port now."""
    # Each family is tried alone: macOS lets a socket for both share its port with a listener on 0.0.0.0.
    if not _can_bind(socket.AF_INET, port):
        return False
    # A dev server on `localhost` may listen on ::1 alone.
    return not socket.has_dualstack_ipv6() or _can_bind(socket.AF_INET6, port)


def _can_bind(family: socket.AddressFamily, port: int) -> bool:
    with socket.socket(family) as probe:
        try:
            probe.bind(("", port))
        except OSError:
            return False
    return True


def accepts_connections(port: int) -> bool:
    """Whether something on this machine accepts a connection on this port."""
    for address in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((address, port), timeout=1):
            return True
    return False
