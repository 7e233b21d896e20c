"""The files of a tree, as the measurements read them."""

from collections.abc import Callable, Collection
from functools import cache


class Files:
    """A tree's paths, and a way to read each."""

    def __init__(self, paths: Collection[str], read: Callable[[str], str]) -> None:
        self.paths = paths
        self._read = cache(read)
        self._by_ending: dict[str, list[str]] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def ending_in(self, ending: str) -> list[str]:
        """Return the paths with this ending, in order."""
        if ending not in self._by_ending:
            self._by_ending[ending] = sorted(path for path in self.paths if path.endswith(ending))
        return self._by_ending[ending]

    def exact_text(self, path: str) -> str:
        """Return a file's text as it is stored, or "" if the tree has no such file."""
        return self._read(path) if path in self.paths else ""

    def text(self, path: str) -> str:
        """Return a file's text without a byte-order mark and with LF line ends, or "" if it is missing."""
        return self.exact_text(path).removeprefix("\ufeff").replace("\r\n", "\n")
