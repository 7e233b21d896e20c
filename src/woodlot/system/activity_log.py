"""Appending lines to an agent's logs. The hook imports this module, so it must stay quick to import."""

import json
import time

_MAX_TEXT_LENGTH = 20_000  # characters
_MAX_COMMAND_LENGTH = 500  # characters


def append_activity(log: str, kind: str, **fields: str) -> None:
    """Append an entry to an activity log, in the form that `ActivityEntry` reads."""
    _append(log, {"kind": kind, **fields})


def append_turn(log: str, text: str | None) -> None:
    """Log what the agent said at the end of a turn, or None for the start of one. A long text loses its middle."""
    if text and len(text) > _MAX_TEXT_LENGTH:
        half = _MAX_TEXT_LENGTH // 2
        text = f"{text[:half]}\n[...]\n{text[-half:]}"
    _append(log, {"said": text})


def append_command(log: str, command: str, exit_code: int | None) -> None:
    """Log the start of a shell command that the agent ran, in the form that `AgentCommand` reads."""
    _append(log, {"command": command[:_MAX_COMMAND_LENGTH], "exitCode": exit_code})


def append_refused_write(log: str, path: str) -> None:
    """Log a path that the sandbox did not let the agent write."""
    _append(log, {"path": path})


def _append(log: str, fields: dict[str, str | int | None]) -> None:
    """Append `fields` and the current time as one line of JSON."""
    line = json.dumps({"at": time.time(), **fields}).encode() + b"\n"
    # One unbuffered write, because several hooks may be appending at once.
    with open(log, "ab", buffering=0) as file:
        file.write(line)
