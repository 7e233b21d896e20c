"""Making what was written survive a power cut."""

import fcntl
import os
from contextlib import suppress

from woodlot.system.platforms.current import IS_MACOS

_F_FULLFSYNC = 51  # `fcntl` has this name only on macOS


def flush_to_disk(descriptor: int) -> None:
    """Wait until the drive has stored an open file or folder."""
    # On macOS, fsync leaves the data in the drive's cache, which may write it late or out of order.
    if IS_MACOS:
        with suppress(OSError):  # some file systems, such as network ones, have only fsync
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
    os.fsync(descriptor)
