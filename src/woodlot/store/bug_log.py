"""Saving the traceback of a bug in woodlot to a file, so that a person is shown only one line."""

import tempfile
import traceback
from contextlib import suppress
from importlib.metadata import version

from woodlot.model.errors import Internal
from woodlot.model.text import first_line, shortened
from woodlot.store.home import Home
from woodlot.system import clock, files

_LOGS_KEPT = 20


def log_bug(home: Home, error: Exception) -> Internal:
    """Write an unexpected exception's traceback to a log, and return the error that tells the person where it is."""
    stack = "".join(traceback.format_exception(error))
    text = f"woodlot {version('woodlot')}, {clock.now()}\n\n{stack}"
    summary = first_line(f"{type(error).__name__}: {error}")
    message = f"a bug in woodlot: {shortened(summary, 200)}"
    with suppress(OSError):
        home.bugs.mkdir(parents=True, exist_ok=True)
        oldest_first = sorted(home.bugs.iterdir(), key=files.modified_at)
        for old_log in oldest_first[: -(_LOGS_KEPT - 1)]:
            old_log.unlink()

    # In a sandbox the fleet folder is read-only, so the system's temporary folder is the fallback.
    for folder in (home.bugs, None):
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(".log", "woodlot-", folder)
            with open(descriptor, "w", errors="backslashreplace") as log:
                log.write(text)
            return Internal(message, hint=f"its traceback is in {path}")
    return Internal(message, output=text, hint="no log could be written")
