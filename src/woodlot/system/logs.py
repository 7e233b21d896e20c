"""Keeping a log within a size, by cutting out its middle."""

import os
from contextlib import suppress

HEAD_BYTES = 500_000  # of one script's output
TAIL_BYTES = 500_000
_WHOLE_LOG_BYTES = 8_000_000
_CUT = b"\n[woodlot cut the middle of this output]\n"


def cut_middle(log: str | os.PathLike[str], *, start: int, over: int, tail: int = TAIL_BYTES) -> None:
    """If more than `over` bytes follow `start`, keep their head and tail. In place, as others may be appending."""
    with suppress(FileNotFoundError), open(log, "r+b") as file:
        if (size := file.seek(0, os.SEEK_END)) - start > over:
            file.seek(size - tail)
            end = file.read(tail)
            file.seek(start + HEAD_BYTES)
            file.write(_CUT + end)
            file.truncate()


def cap(log: str | os.PathLike[str]) -> None:
    cut_middle(log, start=0, over=_WHOLE_LOG_BYTES, tail=_WHOLE_LOG_BYTES // 2)
