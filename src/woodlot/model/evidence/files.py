"""The files of a tree, as the measurements read them."""

from collections.abc import Callable, Collection
from functools import cache


class Files:
    """A tree's paths, and a way to read each."""

    def __init__(self, paths: Collection[str], read: Callable[[str], str]) -> None:
        self.paths = paths
        self._read = cache(read)

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def exact_text(self, path: str) -> str:
        """Return a file's text as it is stored, or "" if the tree has no such file."""
        return self._read(path) if path in self.paths else ""

    def text(self, path: str) -> str:
        """Return a file's text without a byte-order mark and with LF line ends, or "" if it is missing."""
        return self.exact_text(path).removeprefix("\ufeff").replace("\r\n", "\n")
