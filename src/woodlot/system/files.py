"""Reading files within a size limit, and writing them so that a crash never leaves half of one."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import BadInput
from woodlot.system.platforms.durability import flush_to_disk

TEMPORARY = ".woodlot-tmp"  # the suffix of a temporary file, which a kill can leave behind
LONGEST_TEXT = 1_000_000  # the most characters read from a file that a person wrote
NO_FILE = (FileNotFoundError, NotADirectoryError, IsADirectoryError)  # raised when a path is not a file


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = False) -> None:
    """Write a file so that readers see either all of the old content or all of the new.

    With `durable`, the write also survives a power cut. A file that can be derived again does not need that.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}{TEMPORARY}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                flush_to_disk(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            flush_to_disk(folder)
        finally:
            os.close(folder)


def write_if_changed(path: Path, data: bytes, *, mode: int = 0o666) -> bool:
    """Write a file atomically unless it already has this content. Return whether it was written."""
    if read_bytes(path) == data:
        return False
    write_atomically(path, data, mode=mode)
    return True


def create_if_missing(path: Path, *, is_folder: bool) -> None:
    """Create an empty folder or file if nothing is at `path`. Errors are ignored."""
    with suppress(OSError):
        if is_folder:
            path.mkdir(parents=True, exist_ok=True)
        elif not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()


def read_bytes(path: Path) -> bytes | None:
    """Return a file's content, or None if there is no such file."""
    try:
        return path.read_bytes()
    except NO_FILE:
        return None


def head(path: Path, limit: int = LONGEST_TEXT) -> bytes:
    """Return at most the first `limit` bytes of a file, which may be huge or endless. A missing file is empty."""
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_text(path: Path, limit: int = LONGEST_TEXT) -> str | None:
    """Return the text of a file that a person wrote, or None if it is missing.

    A byte-order mark is dropped and CRLF becomes LF. Raise BadInput if the file is too long or is not UTF-8.
    """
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
    """Return at most the last `limit` bytes of a file, and none before offset `start`. A missing file is empty."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(start, size - limit))
            return file.read(limit)
    except NO_FILE:
        return b""


def lines_from_end(path: Path, containing: bytes = b"") -> Iterator[bytes]:
    """Yield the lines of a file that have `containing` in them, last line first."""
    with suppress(*NO_FILE), path.open("rb") as file:
        position = file.seek(0, os.SEEK_END)
        partial_line = b""  # the end of a line that may start in an earlier block
        while position > 0:
            size = min(position, 65536)
            position = file.seek(position - size)
            block = file.read(size) + partial_line
            partial_line, newline, whole_lines = block.partition(b"\n")
            if newline and containing in whole_lines:
                yield from (line for line in reversed(whole_lines.split(b"\n")) if containing in line)
        if containing in partial_line:
            yield partial_line


def modified_at(path: Path) -> float:
    """Return a file's modification time, or 0 if there is no such file."""
    try:
        return path.stat().st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return 0


def matching(folder: Path, pattern: str) -> list[Path]:
    """Return the paths under `folder` that match a glob pattern, hidden ones included.

    Unlike `Path.glob`, this does not fail when another process removes a folder meanwhile.
    """
    return [
        folder / name for name in glob.iglob(pattern, root_dir=folder, recursive=True, include_hidden=True)
    ]
