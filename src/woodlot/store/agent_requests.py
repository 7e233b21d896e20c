"""Agent requests: commands, such as `ready`, that an agent asks woodlot to run for it.

A request is a file in a place that the agent's sandbox lets it write. The supervisor finds it there.
"""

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
from woodlot.system.git import linked_git_dir

Verb = Literal["ready", "revise", "update", "dev", "dev --stop", "evidence", "evidence --deep"]


class AgentRequest(msgspec.Struct, frozen=True):
    id: str
    verb: Verb
    message: str
    stage: str  # the stage when it was made, so that a repeat cannot finish the next stage as well
    include: tuple[str, ...]
    actor: Actor
    no_cache: bool
    attach: tuple[str, ...] = ()
    report: str = ""


class AgentRequestFile:
    """The file that holds the one pending request of a worktree's agent."""

    def __init__(self, worktree: str) -> None:
        self._folder = Path(worktree, shared_names.REQUEST_FOLDER)
        # The name has no extension, so that formatters pass over it.
        self._path_in_worktree = self._folder / "request"
        self._paths = [self._path_in_worktree]

        # The worktree's git directory is preferred, as it is out of sight of the project's tools.
        # Some sandboxes do not allow writing there.
        admin_dir = linked_git_dir(Path(worktree))
        if admin_dir and admin_dir.is_dir():
            self._paths.insert(0, admin_dir / "woodlot-request")

    def _existing_path(self) -> Path | None:
        for path in self._paths:
            if os.access(path, os.F_OK):
                return path
        return None

    def read(self) -> AgentRequest | None:
        path = self._existing_path()
        if path is None:
            return None
        return JsonFile(path, AgentRequest, is_cache=True).read()

    def write(self, request: AgentRequest) -> None:
        self.remove()
        try:
            JsonFile(self._paths[0], AgentRequest, is_cache=True).write(request)
        except OSError:
            JsonFile(self._path_in_worktree, AgentRequest, is_cache=True).write(request)

    def heartbeat(self) -> None:
        """Tell the supervisor that a command is still waiting for the answer."""
        path = self._existing_path()
        if path is not None:
            with suppress(FileNotFoundError):
                os.utime(path)

    def silence(self) -> float:
        """Return the seconds since the last heartbeat, or 0 if there is no request."""
        path = self._existing_path()
        if path is None:
            return 0
        last_heartbeat = files.modified_at(path)
        if not last_heartbeat:
            return 0
        return time.time() - last_heartbeat

    def remove(self) -> None:
        for path in self._paths:
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):
            self._folder.rmdir()
