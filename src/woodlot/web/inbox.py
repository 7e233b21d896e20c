"""The snapshots of the fleet that are streamed to open pages."""

import time
from contextlib import suppress
from threading import Lock

from woodlot.model.errors import WoodlotError
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.queries.live_status import ApprovedStates
from woodlot.operations.queries.status import overview
from woodlot.operations.review.discussion import discussion_stamp
from woodlot.web.rows import row_of

POLL_INTERVAL = 0.3  # seconds


class Inbox:
    """Reads the fleet at most once in each interval, however many pages are open.

    Git is too slow to ask that often, so it is asked only about approved features.
    """

    def __init__(self, context: Context) -> None:
        self.progress: dict[str, str] = {}  # the latest line of each slow call, by its feature's name
        self._fleet = Fleet(context)
        self._lock = Lock()
        self._read_at = 0.0
        self._approved = ApprovedStates()
        self._latest: dict[str, object] = {}

    def snapshot(self, focus: str) -> dict[str, object]:
        """Return every feature's row, the progress of slow calls, and a stamp of the feature `focus`."""
        with self._lock:
            if time.monotonic() - self._read_at > POLL_INTERVAL:
                self._latest = self._read_fleet()
                self._read_at = time.monotonic()
            return self._latest | {
                "progress": dict(self.progress),
                "focus": self._discussion_stamp(focus) if focus else "",
            }

    def _read_fleet(self) -> dict[str, object]:
        """Return a row for each feature, or the message of the error that prevents reading them."""
        try:
            wake_if_needed(self._fleet)
            views = overview(self._fleet, known=self._approved.of(self._fleet))
            return {"rows": list(map(row_of, views)), "problem": ""}
        except (WoodlotError, OSError) as error:
            return {"rows": [], "problem": printable(str(error))}

    def _discussion_stamp(self, name: str) -> str:
        """Return a value that changes with the feature's request and its discussion."""
        with suppress(WoodlotError, OSError):
            return str(discussion_stamp(self._fleet, find(self._fleet, name)))
        return ""
