"""State files that cannot be read: reporting them, salvaging what is intact, and setting them aside."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from woodlot.model.errors import WrongState
from woodlot.system import clock

T = TypeVar("T")

SET_ASIDE = ".damaged-"  # is in the name of every file that has been set aside
A_FOLDER = "it is a folder"

# A string, or the punctuation that gives a JSON document its shape.
_JSON_TOKEN = r'"[^"\\]*(?:\\.[^"\\]*)*"?|[][{},]'
_CLOSING = {"{": "}", "[": "]"}


class DamagedFile(WrongState):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} is damaged: {reason}", hint="woodlot doctor --fix")


def refuse_if_in_fleet(fleet_folder: Path, error: OSError) -> None:
    """Raise DamagedFile if an OS error is about a path in the fleet folder, which `doctor` can fix.

    This is for errors that come from a folder where a file belongs, or the reverse.
    """
    if isinstance(error.filename, str | Path) and Path(error.filename).is_relative_to(fleet_folder):
        raise DamagedFile(Path(error.filename), str(error.strerror).lower()) from None


def read_bytes(path: Path) -> bytes | None:
    """Return a file's content, or None if there is no such file. Raise DamagedFile if it is a folder."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except IsADirectoryError:
        raise DamagedFile(path, A_FOLDER) from None


def read_text(path: Path, *, may_be_empty: bool = False) -> str | None:
    """Return a file's text, or None if there is no such file. Raise DamagedFile if it is empty or not text."""
    data = read_bytes(path)
    if data is None:
        return None
    if not (data or may_be_empty):
        raise DamagedFile(path, "it is empty")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode()
    raise DamagedFile(path, "it is not text")


def read_json(path: Path, kind: type[T]) -> T | None:
    """Return a JSON file's content as `kind`, or None if there is no such file.

    Raise DamagedFile if it is invalid.
    """
    data = read_bytes(path)
    return None if data is None else decode_json(path, data, kind)


def decode_json(path: Path, data: bytes, kind: type[T]) -> T:
    try:
        # json, not msgspec: a name or a variable may hold bytes that are not UTF-8.
        return msgspec.convert(json.loads(data), kind)
    except (ValueError, RecursionError) as error:
        raise DamagedFile(path, str(error) if data else "it is empty") from None


def set_aside(path: Path) -> Path:
    """Rename a damaged file or folder out of the way, and return its new path."""
    new_path = set_aside_path(path)
    path.rename(new_path)
    return new_path


def set_aside_path(path: Path) -> Path:
    """Return a new path at which to keep a damaged file. It has no extension, so that nothing takes it for state."""
    suffix = f"{clock.now().replace(':', '')}-{os.urandom(2).hex()}"
    return path.with_name(f"{path.stem[:200]}{SET_ASIDE}{suffix}")


def intact_part(data: bytes) -> dict[str, Any]:
    """Parse a damaged JSON object as far as it is intact.

    An entry of one of its lists or tables is kept whole or not at all, since half a record may mean something else.
    """
    # Whatever follows a byte that is not UTF-8 is suspect too.
    text = data.decode("utf-8-sig", errors="surrogateescape")
    text = re.split("[\udc80-\udcff]", text, maxsplit=1)[0]
    document = None
    with suppress(ValueError, RecursionError):
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            document = json.loads(_closed_after_last_entry(text[: error.pos]))
    return document if isinstance(document, dict) else {}


def _closed_after_last_entry(beginning: str) -> str:
    """Cut the beginning of a JSON document after its last whole entry, and close the brackets that are open there."""
    cut = 0
    closing = ""
    # The brackets that close what is open, innermost first. With more than two, the position is inside an entry.
    unclosed: list[str] = []
    for token in re.finditer(_JSON_TOKEN, beginning):
        if token[0] in _CLOSING:
            unclosed.insert(0, _CLOSING[token[0]])
        elif token[0] in ("]", "}"):
            del unclosed[:1]
            if len(unclosed) <= 2:
                cut = token.end()
                closing = "".join(unclosed)
        elif token[0] == "," and len(unclosed) <= 2:
            cut = token.start()
            closing = "".join(unclosed)
    return beginning[:cut] + closing


def salvage(data: bytes, kind: type[T]) -> T:
    """Return what can still be read of a damaged JSON file. All the fields of `kind` must have defaults."""

    def is_valid(key: str, value: object) -> bool:
        try:
            msgspec.convert({key: value}, kind)
        except msgspec.ValidationError:
            return False
        return True

    kept = {}
    for key, value in intact_part(data).items():
        if isinstance(value, list):
            value = [entry for entry in value if is_valid(key, [entry])]
        elif isinstance(value, dict):
            value = {name: entry for name, entry in value.items() if is_valid(key, {name: entry})}
        if is_valid(key, value):
            kept[key] = value
    return msgspec.convert(kept, kind)
