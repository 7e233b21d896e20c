"""A typed JSON file of woodlot's own, which is only ever replaced whole."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from woodlot.store import damage
from woodlot.system import files, locks

T = TypeVar("T")


class JsonFile(Generic[T]):
    """A JSON file that holds one value of type T, and that only its owner can read.

    A damaged file raises DamagedFile, and a write survives a power cut. With `is_cache`, neither holds: the content
    can be worked out again, so a damaged file counts as missing.
    """

    def __init__(self, path: Path, kind: type[T], *, is_cache: bool = False) -> None:
        self.path = path
        self._kind = kind
        self._is_cache = is_cache

    def read(self) -> T | None:
        """Return the content, or None if there is no file. This needs no lock."""
        if self._is_cache:
            return self.read_if_whole()
        return damage.read_json(self.path, self._kind)

    def read_if_whole(self) -> T | None:
        """Return the content, or None if the file is missing or cannot be read."""
        try:
            return damage.read_json(self.path, self._kind)
        except (damage.DamagedFile, OSError):
            return None

    def write(self, value: T) -> None:
        """Replace the file atomically, unless it has this content already."""
        # Unlike msgspec's encoder, this one keeps a file name or a variable that is not UTF-8.
        data = json.dumps(msgspec.to_builtins(value)).encode()
        if files.read_bytes(self.path) != data:
            files.write_atomically(self.path, data, mode=0o600, durable=not self._is_cache)

    @contextmanager
    def changing(self, lock: Path, purpose: str) -> Iterator[T]:
        """Yield the content, or an empty one, to be changed in place. It is written when the block ends."""
        with locks.lock(lock, purpose, brief=True):
            value = self.read()
            if value is None:
                value = self._kind()
            yield value
            self.write(value)
