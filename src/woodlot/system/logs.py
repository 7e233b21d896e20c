"""Keeping a log within a size, by cutting out its middle."""

import os
from contextlib import suppress

HEAD_BYTES = 500_000  # of one script's output
TAIL_BYTES = 500_000
_WHOLE_LOG_BYTES = 8_000_000
_CUT = b"\n[woodlot cut the middle of this output]\n"


def cut_middle(log: str | os.PathLike[str], *, start: int, over: int, tail: int = TAIL_BYTES) -> None:
    """If a log has more than `over` bytes after offset `start`, cut out the middle of that part.

    The file is changed in place, because other processes may be appending to it.
    """
    with suppress(FileNotFoundError), open(log, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        if size - start > over:
            file.seek(size - tail)
            end = file.read(tail)
            file.seek(start + HEAD_BYTES)
            file.write(_CUT + end)
            file.truncate()


def cap(log: str | os.PathLike[str]) -> None:
    """Cut out the middle of a log if the file as a whole is over its size limit."""
    cut_middle(log, start=0, over=_WHOLE_LOG_BYTES, tail=_WHOLE_LOG_BYTES // 2)
