"""Adding to an agent's logs. The hook imports this, so it stays light."""

import json
import time

_LONGEST_WORDS = 20_000  # characters


def append_signal(log: str, kind: str, **fields: str) -> None:
    """A line of an activity log, which `model.activity.Signal` reads."""
    _append(log, {"kind": kind, **fields})


def append_utterance(log: str, said: str | None) -> None:
    """A line that `model.turns.Utterance` reads."""
    if said and len(said) > _LONGEST_WORDS:
        said = f"{said[: _LONGEST_WORDS // 2]}\n[...]\n{said[-_LONGEST_WORDS // 2 :]}"
    _append(log, {"said": said})


def append_refused_write(log: str, path: str) -> None:
    _append(log, {"path": path})


def _append(log: str, fields: dict[str, str | None]) -> None:
    with open(log, "ab", buffering=0) as file:  # one write, as several hooks may be at it
        file.write(json.dumps({"at": time.time(), **fields}).encode() + b"\n")
