"""When a repository's pull requests are next looked at."""

import os
import time
from contextlib import suppress
from pathlib import Path

from woodlot.store.home import Home
from woodlot.system import files

_SOON, _QUIET, _AFTER_FAILURES = 10, 120, 900  # seconds


class Schedule:
    """The file's time is that of the next look, and its text the last pause."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._file = home.repository(git_dir) / "next-poll"

    def due(self) -> bool:
        return time.time() >= files.modified_at(self._file)

    def hurry(self) -> None:
        self._wait(_SOON)

    def back_off(self, *, failed: bool) -> None:
        last = self._last_pause()
        self._wait(min(max(last * 2, 60), _AFTER_FAILURES) if failed else min(last * 1.5, _QUIET))

    def _last_pause(self) -> float:
        with suppress(ValueError):
            pause = float(files.read_bytes(self._file) or _SOON)
            if _SOON <= pause <= _AFTER_FAILURES:
                return pause
        return _SOON

    def _wait(self, seconds: float) -> None:
        files.write_atomically(self._file, str(seconds).encode())
        os.utime(self._file, (time.time() + seconds,) * 2)
