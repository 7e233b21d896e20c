"""Where the traceback of a bug in woodlot goes, so that a person is shown one line."""

import tempfile
import traceback
from contextlib import suppress
from importlib.metadata import version

from woodlot.model.errors import Internal
from woodlot.model.text import first_line, shortened
from woodlot.store.home import Home
from woodlot.system import clock, files

_KEPT = 20


def logged(home: Home, error: Exception) -> Internal:
    text = f"woodlot {version('woodlot')}, {clock.now()}\n\n{''.join(traceback.format_exception(error))}"
    message = f"a bug in woodlot: {shortened(first_line(f'{type(error).__name__}: {error}'), 200)}"
    with suppress(OSError):
        home.bugs.mkdir(parents=True, exist_ok=True)
        for old in sorted(home.bugs.iterdir(), key=files.modified_at)[: -_KEPT + 1]:
            old.unlink()
    for folder in (home.bugs, None):  # in a sandbox, the fleet folder is read-only
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(".log", "woodlot-", folder)
            with open(descriptor, "w", errors="backslashreplace") as log:
                log.write(text)
            return Internal(message, hint=f"its traceback is in {path}")
    return Internal(message, output=text, hint="no log could be written")
