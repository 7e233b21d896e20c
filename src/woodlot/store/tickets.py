"""The merges that are waiting for their turn in a repository, so that the one ahead can take them along."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.model.feature import Process, Record
from woodlot.model.history import Actor
from woodlot.store.home import Home
from woodlot.system import files, processes


class Ticket(Record, frozen=True):
    feature: str  # its id
    process: Process  # the command that is waiting, and holds the feature's lock
    actor: Actor
    target: str
    approved: str
    since: float
    failed: bool = False  # it has had its first run


class Tickets:
    def __init__(self, home: Home, git_dir: Path) -> None:
        self._folder = home.repository(git_dir) / "waiting"

    def post(self, ticket: Ticket) -> None:
        with suppress(OSError):  # it then lands by itself
            files.write_atomically(self._folder / ticket.feature, msgspec.json.encode(ticket))

    def withdraw(self, feature_id: str) -> None:
        (self._folder / feature_id).unlink(missing_ok=True)

    def mark_failed(self, feature_id: str) -> None:
        for ticket in self.waiting():
            if ticket.feature == feature_id:
                self.post(replace(ticket, failed=True))

    def waiting(self) -> list[Ticket]:
        """In order of arrival."""
        found = []
        for file in self._folder.glob("[!.]*"):
            with suppress(OSError, ValueError):
                found.append(msgspec.json.decode(file.read_bytes(), type=Ticket))
        return sorted(
            (ticket for ticket in found if processes.alive(ticket.process)), key=lambda ticket: ticket.since
        )
