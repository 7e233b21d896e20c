"""Changing the command line and environment that `ps` and /proc show for this process. It needs Linux."""

import ctypes
import os
import struct
import sys

_PR_SET_MM = 35
_PR_SET_MM_MAP = 14
_PR_SET_MM_MAP_SIZE = 15
_KEEP_EXECUTABLE = -1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.sbrk.restype = ctypes.c_void_p
_buffers = []  # the kernel reads them for as long as the process lives


def _set_memory_map(option, buffer, size):
    """Call prctl(PR_SET_MM), and return whether it worked."""
    return (
        _libc.prctl(_PR_SET_MM, ctypes.c_ulong(option), buffer, ctypes.c_ulong(size), ctypes.c_ulong(0)) == 0
    )


# The kernel has this call only if it was built with CONFIG_CHECKPOINT_RESTORE.
SUPPORTED = sys.platform == "linux" and _set_memory_map(_PR_SET_MM_MAP_SIZE, ctypes.byref(ctypes.c_uint()), 0)


def replace(args, env):
    """Show `args` and `env` as if this process had been started with them."""
    with open("/proc/self/stat", "rb") as file:
        after_name = file.read().rpartition(b")")[2].split()
    stat = dict(enumerate(after_name, start=3))  # by the field numbers of proc(5)

    memory_map = struct.pack(
        "11QPIi",  # struct prctl_mm_map, in which all but the last two ranges stay as they are
        *(int(stat[field]) for field in (26, 27, 45, 46, 47)),  # the code, the data, and the heap's start
        _libc.sbrk(ctypes.c_long(0)),
        int(stat[28]),  # the stack
        *_store(args),
        *_store(f"{name}={value}" for name, value in env.items()),
        0,  # no new auxiliary vector,
        0,  # so its size is 0
        _KEEP_EXECUTABLE,
    )
    if not _set_memory_map(_PR_SET_MM_MAP, memory_map, len(memory_map)):
        raise OSError(ctypes.get_errno(), "the process's title could not be changed")


def _store(strings):
    """Keep these strings in memory, each ending in a NUL, and return their start and end addresses."""
    data = b"".join(os.fsencode(string) + b"\0" for string in strings)
    buffer = ctypes.create_string_buffer(data)
    _buffers.append(buffer)
    start = ctypes.addressof(buffer)
    return start, start + len(data)
