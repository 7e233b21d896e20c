"""Reading and writing files so that a crash never leaves half of one."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import BadInput

TEMPORARY = ".woodlot-tmp"  # ends the name of a file that a kill can leave behind
LONGEST_TEXT = 1_000_000  # characters of a file that a person wrote
NO_FILE = (FileNotFoundError, NotADirectoryError, IsADirectoryError)  # the ways in which a path leads to none


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = False) -> None:
    """`durable` also survives a power cut; files that can be derived again do without."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}{TEMPORARY}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_if_changed(path: Path, data: bytes, *, mode: int = 0o666) -> bool:
    if read_bytes(path) == data:
        return False
    write_atomically(path, data, mode=mode)
    return True


def create_if_missing(path: Path, *, is_folder: bool) -> None:
    """Make an empty folder or file, if that is possible."""
    with suppress(OSError):
        if is_folder:
            path.mkdir(parents=True, exist_ok=True)
        elif not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except NO_FILE:
        return None


def head(path: Path, limit: int = LONGEST_TEXT) -> bytes:
    """At most the first `limit` bytes of a file that is not woodlot's, and may be huge or have no end."""
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_text(path: Path, limit: int = LONGEST_TEXT) -> str | None:
    """A file that a person wrote: a byte-order mark and CRLF line ends make no difference."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text", hint="save it as UTF-8") from None
    if len(text) > limit:
        raise BadInput(f"{path} is over the limit of {limit:,} characters", hint="shorten it")
    return text


def tail(path: Path, limit: int, *, start: int = 0) -> bytes:
    """At most the last `limit` bytes, and none before `start`."""
    try:
        with path.open("rb") as file:
            file.seek(max(start, file.seek(0, os.SEEK_END) - limit))
            return file.read(limit)
    except NO_FILE:
        return b""


def lines_from_end(path: Path, containing: bytes = b"") -> Iterator[bytes]:
    with suppress(*NO_FILE), path.open("rb") as file:
        position, partial = file.seek(0, os.SEEK_END), b""
        while position > 0:
            size = min(position, 65536)
            position = file.seek(position - size)
            block = file.read(size) + partial
            partial, newline, whole = block.partition(b"\n")
            if newline and containing in whole:
                yield from (line for line in reversed(whole.split(b"\n")) if containing in line)
        if containing in partial:
            yield partial


def modified_at(path: Path) -> float:
    """0 if there is no such file."""
    try:
        return path.stat().st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return 0


def matching(folder: Path, pattern: str) -> list[Path]:
    """Unlike `Path.glob`, this does not fail when another process removes a folder meanwhile."""
    return [
        folder / name for name in glob.iglob(pattern, root_dir=folder, recursive=True, include_hidden=True)
    ]
