"""The replies that the web server has given to calls with a key, kept so that a repeat gets the same one."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files, locks

_KEPT_SECONDS = 86400


class SavedReply(msgspec.Struct, frozen=True):
    call: str  # a digest of the route and its arguments
    status: int
    body: str  # as JSON text, which can hold the bytes of a file's name that are not UTF-8


@contextmanager
def reply_file(home: Home, key: str) -> Iterator[JsonFile[SavedReply]]:
    """Yield the file for a key's reply, having waited for any call with that key that is still running."""
    folder = home.path / "web-replies"
    name = hashlib.sha256(key.encode(errors="replace")).hexdigest()
    for old in files.matching(folder, "*"):
        with suppress(OSError):  # another call has just deleted it
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
    with locks.lock(folder / f"{name}.lock", "answering the page", brief=True):
        yield JsonFile(folder / f"{name}.json", SavedReply, is_cache=True)
