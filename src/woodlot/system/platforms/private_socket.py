"""A socket for this user alone, that a sandboxed process can reach."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.system.platforms.current import IS_LINUX
from woodlot.system.short_folder import short_folder

_CREDENTIALS = struct.Struct("3i")  # pid, uid and gid


def socket_folder() -> Path:
    """Return the folder for the sockets of sandboxed processes, where those have to be files."""
    return short_folder("sandboxes").resolve()


@contextmanager
def listening() -> Iterator[tuple[socket.socket, str]]:
    """Listen during the block, and yield the socket with its name.

    On Linux the socket is abstract, so no clean-up of temporary files can remove it. Elsewhere it is a file in
    `socket_folder`.
    """
    name = f"woodlot-{os.urandom(12).hex()}"
    if not IS_LINUX:
        name = str(socket_folder() / name)

    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address_of(name))
        server.listen()
        try:
            yield server, name
        finally:
            # On Linux this ends a thread's wait in `accept`. macOS refuses it, and ends the wait at `close`.
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            if not IS_LINUX:
                with suppress(FileNotFoundError):
                    os.unlink(name)


def address_of(name: str) -> str:
    """Return the address to connect to, for a name that `listening` gave."""
    return f"\0{name}" if IS_LINUX else name


def is_from_this_user(connection: socket.socket) -> bool:
    if not IS_LINUX:
        return True  # nobody else can enter the socket's folder
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    _, uid, _ = _CREDENTIALS.unpack(peer)
    return bool(uid == os.getuid())
