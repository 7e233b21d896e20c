"""Choosing a port for a test's server."""

import socket


def free_port():
    """Return a loopback port that nothing listens on at present."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
