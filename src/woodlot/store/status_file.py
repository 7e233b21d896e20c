"""Reading a status file that was there before woodlot. Only `adopt` does."""

import tomllib
from datetime import datetime
from pathlib import Path

import msgspec

from woodlot.model.problem import BadInput
from woodlot.model.status_values import Recorded
from woodlot.system import files


def read_status(path: Path) -> Recorded | None:
    text = files.read_text(path)
    if text is None:
        return None
    try:
        table = tomllib.loads(text)
        given = {
            key: value.isoformat() if isinstance(value, datetime) else value
            for key, value in table.items()
            if value != ""
        }
        return msgspec.convert(given, Recorded)
    except (tomllib.TOMLDecodeError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}", hint="correct it, or delete it to start over"
        ) from None
