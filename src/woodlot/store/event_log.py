"""An append-only log, like events.jsonl. Lines are saved in the registry first, so a kill loses none."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from woodlot.model.results import Json
from woodlot.system import files


class Batch(msgspec.Struct, frozen=True):
    """The events of the registry's latest change, and where in the log they belong."""

    offset: int = 0
    events: tuple[Json, ...] = ()


class EventLog:
    def __init__(self, path: Path) -> None:
        self.path = path

    def size(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0

    def unwritten(self, batch: Batch) -> list[Json]:
        if not batch.events or self.size() < batch.offset:
            return []  # a shorter log was rotated by its user, and took the batch with it
        missing = list(batch.events)
        for written in self.since(batch.offset):
            if not (missing := [event for event in missing if event != written]):
                break
        return missing

    def complete(self, batch: Batch) -> None:
        """Append what is missing of the batch. Needs the registry's lock."""
        if not (missing := self.unwritten(batch)):
            return
        with self.path.open("ab+") as log:
            size = log.seek(0, os.SEEK_END)
            torn = size > 0 and os.pread(log.fileno(), 1, size - 1) != b"\n"
            log.write(b"\n" * torn + msgspec.json.Encoder().encode_lines(missing))
            log.flush()
            os.fsync(log.fileno())

    def since(self, offset: int) -> Iterator[Json]:
        with suppress(*files.NO_FILE), self.path.open("rb") as log:
            log.seek(offset)
            yield from _parsed(log)

    def read_on(self, offset: int) -> tuple[list[Json], int]:
        """The whole lines from `offset`, and where the next will start."""
        offset = offset if offset <= self.size() else 0  # it was rotated
        with suppress(*files.NO_FILE), self.path.open("rb") as log:
            log.seek(offset)
            whole, newline, _ = log.read().rpartition(b"\n")
            return list(_parsed(whole.split(b"\n"))), offset + len(whole + newline)
        return [], offset

    def newest_first(self, batch: Batch, name: str | None = None, key: str = "feature") -> Iterator[Json]:
        """Reads from the end, so the newest cost the same in any log. `name` keeps those with it under `key`."""
        # Lines without this part of the name need no parsing. Writers differ in how they escape the rest.
        needle = max(re.findall(r"[\w.-]*", name or "", re.ASCII), key=len).encode()
        events = chain(reversed(self.unwritten(batch)), _parsed(files.lines_from_end(self.path, needle)))
        return (event for event in events if name in (None, event.get(key)))


def _parsed(lines: Iterable[bytes]) -> Iterator[Json]:
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a torn line spoils only itself
            yield msgspec.json.decode(line, type=dict)
