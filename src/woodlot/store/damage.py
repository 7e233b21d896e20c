"""Files of state that cannot be read: saying so, keeping what can be kept, and setting them aside."""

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
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"{path} is damaged: {why}", hint="woodlot doctor --fix")


def refuse_if_in_fleet(fleet_folder: Path, error: OSError) -> None:
    """For an error that a folder in place of a file has caused, or the reverse. `doctor` mends those that are ours."""
    if isinstance(error.filename, str | Path) and Path(error.filename).is_relative_to(fleet_folder):
        raise DamagedFile(Path(error.filename), str(error.strerror).lower()) from None


def read_bytes(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except IsADirectoryError:
        raise DamagedFile(path, A_FOLDER) from None


def read_text(path: Path, *, may_be_empty: bool = False) -> str | None:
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
    data = read_bytes(path)
    return None if data is None else decode_json(path, data, kind)


def decode_json(path: Path, data: bytes, kind: type[T]) -> T:
    try:
        # json, not msgspec: a name or a variable may hold bytes that are not UTF-8.
        return msgspec.convert(json.loads(data), kind)
    except (ValueError, RecursionError) as error:
        raise DamagedFile(path, str(error) if data else "it is empty") from None


def set_aside(path: Path) -> Path:
    """Rename a file or a folder, and return its new path."""
    kept = place_to_keep(path)
    path.rename(kept)
    return kept


def place_to_keep(path: Path) -> Path:
    """It has no extension, so that nothing takes it for state."""
    stamp = f"{clock.now().replace(':', '')}-{os.urandom(2).hex()}"
    return path.with_name(f"{path.stem[:200]}{SET_ASIDE}{stamp}")


def intact_part(data: bytes) -> dict[str, Any]:
    """A JSON object, as far as it is whole.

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
    cut, closing = 0, ""
    unclosed: list[str] = []
    for token in re.finditer(_JSON_TOKEN, beginning):
        if token[0] in _CLOSING:
            unclosed.insert(0, _CLOSING[token[0]])
        elif token[0] in ("]", "}"):
            del unclosed[:1]
            if len(unclosed) <= 2:
                cut, closing = token.end(), "".join(unclosed)
        elif token[0] == "," and len(unclosed) <= 2:
            cut, closing = token.start(), "".join(unclosed)
    return beginning[:cut] + closing


def salvage(data: bytes, kind: type[T]) -> T:
    """What can still be read of a file of this kind, all of whose fields have defaults."""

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
