"""The schedule for polling a repository's pull requests."""

import os
import time
from contextlib import suppress
from pathlib import Path

from woodlot.store.home import Home
from woodlot.system import files

# The pauses between polls, in seconds.
_SHORTEST_PAUSE = 10
_LONGEST_PAUSE = 120
_SHORTEST_AFTER_FAILURE = 60
_LONGEST_AFTER_FAILURE = 900


class Schedule:
    """When a repository is next polled. The file's modification time is that moment, and its text the last pause."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._file = home.repository(git_dir) / "next-poll"

    def due(self) -> bool:
        """Whether it is time for the next poll."""
        return time.time() >= files.modified_at(self._file)

    def hurry(self) -> None:
        """Schedule the next poll after the shortest pause."""
        self._schedule_in(_SHORTEST_PAUSE)

    def back_off(self, *, failed: bool) -> None:
        """Schedule the next poll after a longer pause than the last. The pause grows faster if this poll failed."""
        last_pause = self._last_pause()
        if failed:
            pause = max(last_pause * 2, _SHORTEST_AFTER_FAILURE)
            self._schedule_in(min(pause, _LONGEST_AFTER_FAILURE))
        else:
            self._schedule_in(min(last_pause * 1.5, _LONGEST_PAUSE))

    def _last_pause(self) -> float:
        with suppress(ValueError):
            pause = float(files.read_bytes(self._file) or _SHORTEST_PAUSE)
            if _SHORTEST_PAUSE <= pause <= _LONGEST_AFTER_FAILURE:
                return pause
        return _SHORTEST_PAUSE

    def _schedule_in(self, seconds: float) -> None:
        files.write_atomically(self._file, str(seconds).encode())
        next_poll = time.time() + seconds
        os.utime(self._file, (next_poll, next_poll))
