"""What a confined process may write and read, whichever program enforces it."""

from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path


class Access(Enum):
    WRITE = auto()
    READ = auto()
    HIDDEN = auto()  # a folder looks empty, and a file or a socket cannot be opened


class Policy:
    """A sandbox's access rules, by real path.

    The deepest rule decides, and a path with no rule is read-only. A later rule for a path replaces an earlier one.
    """

    def __init__(self) -> None:
        self.rules: dict[Path, Access] = {}
        self.substitutes: dict[Path, Path] = {}  # a path, and the file or folder that is shown in its place

    def allow(self, paths: Iterable[Path]) -> None:
        """Make these paths writable."""
        self._add(paths, Access.WRITE)

    def protect(self, paths: Iterable[Path]) -> None:
        """Make these paths read-only."""
        self._add(paths, Access.READ)

    def hide(self, paths: Iterable[Path]) -> None:
        self._add(paths, Access.HIDDEN)

    def substitute(self, path: Path, replacement: Path, access: Access) -> None:
        """Show `replacement` in place of `path` inside the sandbox."""
        self.rules[path] = access
        self.substitutes[path] = replacement

    def access_to(self, path: Path) -> Access:
        for ancestor in (path, *path.parents):
            if ancestor in self.rules:
                return self.rules[ancestor]
        return Access.READ

    def _add(self, paths: Iterable[Path], access: Access) -> None:
        for path in paths:
            self.rules[path] = access
