"""An errand is work that an agent asks woodlot to do. It is a file, in a place that its sandbox lets it write."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from woodlot.model import shared_names
from woodlot.model.features.history import Actor
from woodlot.store.json_file import JsonFile
from woodlot.system import files
from woodlot.system.git import pointed_at

Verb = Literal["ready", "revise", "update", "dev", "dev --stop"]


class AgentRequest(msgspec.Struct, frozen=True):
    id: str
    verb: Verb
    message: str
    stage: str  # so that a repeat cannot finish the next stage as well
    include: tuple[str, ...]
    actor: Actor
    no_cache: bool


class AgentRequestFile:
    def __init__(self, worktree: str) -> None:
        # The worktree's git directory is out of sight of the project's tools, but some sandboxes close it.
        # Formatters pass over a name without an extension.
        admin_dir, self._folder = pointed_at(Path(worktree)), Path(worktree, shared_names.REQUEST_FOLDER)
        hidden = [admin_dir / "woodlot-request"] if admin_dir and admin_dir.is_dir() else []
        self._places = [*hidden, self._folder / "request"]

    def _present(self) -> Path | None:
        return next((place for place in self._places if os.access(place, os.F_OK)), None)

    def read(self) -> AgentRequest | None:
        path = self._present()
        return JsonFile(path, AgentRequest, is_cache=True).read() if path else None

    def write(self, errand: AgentRequest) -> None:
        self.remove()
        try:
            JsonFile(self._places[0], AgentRequest, is_cache=True).write(errand)
        except OSError:
            JsonFile(self._folder / "request", AgentRequest, is_cache=True).write(errand)

    def heartbeat(self) -> None:
        """Tells the supervisor that someone is still waiting for the answer."""
        with suppress(FileNotFoundError):
            if path := self._present():
                os.utime(path)

    def silence(self) -> float:
        path = self._present()
        return time.time() - written if path and (written := files.modified_at(path)) else 0

    def remove(self) -> None:
        for place in self._places:
            with suppress(OSError):
                place.unlink()
        with suppress(OSError):
            self._folder.rmdir()
