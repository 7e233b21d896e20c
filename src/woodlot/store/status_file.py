"""Reading a status file that was there before woodlot. Only `adopt` does."""

import tomllib
from datetime import datetime
from pathlib import Path

import msgspec

from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.system import files


class Recorded(msgspec.Struct, frozen=True):
    current_phase: Phase | None = None
    base_branch: str = ""
    created_at: str = ""
    initialized_at: str = ""
    validated_at: str = ""
    merged_at: str = ""
    validation_passed: bool | None = None
    validation_summary: str = ""
    server_port: int = 0
    webui_port: int = 0

    def phase(self) -> Phase:
        """Without `current_phase`, the timestamps tell how far it got."""
        reached = {
            Phase.MERGED: self.merged_at,
            Phase.IMPLEMENTING: self.validated_at,
            Phase.INITIALIZED: self.initialized_at,
        }
        return self.current_phase or next((phase for phase, at in reached.items() if at), Phase.CREATED)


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
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise Problem(
            f"{path} cannot be read: {error}", hint="correct it, or delete it to start over"
        ) from None
