"""Adding to an agent's activity log. The hook imports this, so it stays light."""

import json
import time


def append_signal(log: str, kind: str, *, call: str = "", actor: str = "", detail: str = "") -> None:
    """A line of an activity log, which `model.activity.Signal` reads."""
    line = json.dumps({"at": time.time(), "kind": kind, "call": call, "actor": actor, "detail": detail})
    with open(log, "a") as file:
        file.write(line + "\n")
