"""An append-only log, such as events.jsonl. Lines are saved in the registry first, so a kill loses none."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from woodlot.model.results import Json
from woodlot.system import files
from woodlot.system.platforms.durability import flush_to_disk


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
        """Return the events of the batch that are not in the log yet."""
        if not batch.events or self.size() < batch.offset:
            return []  # a shorter log was rotated by its user, and took the batch with it
        missing = list(batch.events)
        for written in self.since(batch.offset):
            missing = [event for event in missing if event != written]
            if not missing:
                break
        return missing

    def complete(self, batch: Batch) -> None:
        """Append the events of the batch that the log lacks. The caller must hold the registry's lock."""
        missing = self.unwritten(batch)
        if not missing:
            return
        with self.path.open("ab+") as log:
            data = msgspec.json.Encoder().encode_lines(missing)
            size = log.seek(0, os.SEEK_END)
            ends_mid_line = size > 0 and os.pread(log.fileno(), 1, size - 1) != b"\n"
            if ends_mid_line:
                data = b"\n" + data
            log.write(data)
            log.flush()
            flush_to_disk(log.fileno())

    def since(self, offset: int) -> Iterator[Json]:
        """Yield the events from this byte offset on."""
        with suppress(*files.NO_FILE), self.path.open("rb") as log:
            log.seek(offset)
            yield from _parse_lines(log)

    def read_from(self, offset: int) -> tuple[list[Json], int]:
        """Return the events on the complete lines from `offset` on, and the offset at which to continue."""
        if offset > self.size():
            offset = 0  # the log was rotated
        with suppress(*files.NO_FILE), self.path.open("rb") as log:
            log.seek(offset)
            whole_lines, newline, _ = log.read().rpartition(b"\n")
            events = list(_parse_lines(whole_lines.split(b"\n")))
            return events, offset + len(whole_lines) + len(newline)
        return [], offset

    def newest_first(self, batch: Batch, name: str | None = None, key: str = "feature") -> Iterator[Json]:
        """Yield the events of the batch and the log, newest first. With `name`, only those that have it under `key`.

        The log is read from its end, so the newest events cost the same however long it is.
        """
        # Lines without this part of the name need no parsing. Writers differ in how they escape the rest.
        plain_parts = re.findall(r"[\w.-]*", name or "", re.ASCII)
        needle = max(plain_parts, key=len).encode()

        unwritten = reversed(self.unwritten(batch))
        written = _parse_lines(files.lines_from_end(self.path, needle))
        return (event for event in chain(unwritten, written) if name is None or event.get(key) == name)


def _parse_lines(lines: Iterable[bytes]) -> Iterator[Json]:
    """Yield the JSON object on each line, and skip the lines that are damaged or half written."""
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield msgspec.json.decode(line, type=dict)
