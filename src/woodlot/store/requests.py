"""An agent's request, as a file in its worktree: the one place that every sandbox lets it write."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from woodlot.system import files

FOLDER = ".woodlot"


Verb = Literal["ready", "revise", "update"]


class Request(msgspec.Struct, frozen=True):
    id: str
    verb: Verb
    message: str
    stage: str  # so that a repeat cannot finish the next stage as well
    include: tuple[str, ...] = ()


class RequestFile:
    def __init__(self, worktree: str) -> None:
        self.path = Path(worktree, FOLDER, "request.json")

    def read(self) -> Request | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self.path.read_bytes(), type=Request)
        return None

    def write(self, request: Request) -> None:
        files.write_atomically(self.path, msgspec.json.encode(request))

    def heartbeat(self) -> None:
        """Tells the supervisor that someone is still waiting for the answer."""
        with suppress(FileNotFoundError):
            os.utime(self.path)

    def silence(self) -> float:
        with suppress(FileNotFoundError):
            return time.time() - self.path.stat().st_mtime
        return 0

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
