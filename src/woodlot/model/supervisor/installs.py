"""Deciding which of several installs of woodlot runs a fleet's supervisor."""

import re
from typing import NamedTuple

_PURPOSE = re.compile(r"supervising as woodlot (\S+) at (.*) of (\S+)", re.DOTALL)


class Install(NamedTuple):
    """One installed copy of woodlot."""

    version: str
    path: str
    installed_at: str

    @property
    def purpose(self) -> str:
        """The text that this install's supervisor writes in its lock file."""
        return f"supervising as woodlot {self.version} at {self.path} of {self.installed_at}"

    def replaces(self, purpose: str) -> bool:
        """Whether this install takes over from the supervisor that wrote `purpose` in the lock file.

        It does if that install has changed in place, if this is a newer one elsewhere, or if `purpose` is unreadable.
        Of two installs side by side, at most one replaces the other.
        """
        match = _PURPOSE.fullmatch(purpose)
        if match is None:
            return True
        running = Install(*match.groups())
        if running.path == self.path:
            return running != self
        return _version_numbers(self.version) > _version_numbers(running.version)


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
