"""What a confined process may write and read, whichever program enforces it."""

from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path


class Access(Enum):
    WRITE = auto()
    READ = auto()
    HIDDEN = auto()  # nothing in it can be read, written or connected to


class Policy:
    """A sandbox's access rules, by real path.

    The deepest rule decides, and a path with no rule is read-only. A later rule for a path replaces an earlier one.
    """

    def __init__(self) -> None:
        self.rules: dict[Path, Access] = {}
        self.substitutes: dict[Path, Path] = {}  # a path, and the file or folder that is shown in its place
        self.replaceable: set[Path] = set()

    def allow(self, paths: Iterable[Path]) -> None:
        """Make these paths writable."""
        self._add(paths, Access.WRITE)

    def allow_replacing(self, files: Iterable[Path]) -> None:
        """Let these writable files be saved through a lock and a temporary file beside them.

        Only a sandbox that goes by path can allow that. Under a mount, clients write such a file in place.
        """
        self.replaceable.update(files)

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
        if path in self.rules:
            return self.rules[path]
        for ancestor in path.parents:
            if ancestor in self.rules:
                return self.rules[ancestor]
        return Access.READ

    def shallowest_first(self) -> list[Path]:
        """Return the paths that have a rule, each before any that lies inside it."""
        return sorted(self.rules, key=lambda path: len(path.parts))

    def differs_from_parent(self, path: Path) -> bool:
        """Whether the rule for `path` changes the access that it would have without one."""
        is_root = path == path.parent
        inherited = Access.READ if is_root else self.access_to(path.parent)
        return self.rules[path] is not inherited

    def _add(self, paths: Iterable[Path], access: Access) -> None:
        for path in paths:
            self.rules[path] = access
