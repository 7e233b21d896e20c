"""The snapshots of the fleet that are streamed to open pages."""

import time
from contextlib import suppress
from threading import Lock

from woodlot.model.checks.status import check_status, has_passed
from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import waiting_since
from woodlot.model.features.view import FeatureView
from woodlot.model.results import encoded
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.queries.live_status import ApprovedStates
from woodlot.operations.queries.status import overview
from woodlot.operations.review.discussion import discussion_stamp
from woodlot.operations.review.request import present_request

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
        """Return every feature's row, the progress of slow calls, and the review state of the feature `focus`."""
        with self._lock:
            if time.monotonic() - self._read_at > POLL_INTERVAL:
                self._latest = self._read_fleet()
                self._read_at = time.monotonic()
            return self._latest | {
                "progress": dict(self.progress),
                "focus": self._review_state(focus) if focus else None,
            }

    def _read_fleet(self) -> dict[str, object]:
        """Return a row for each feature, or the message of the error that prevents reading them."""
        try:
            wake_if_needed(self._fleet)
            views = overview(self._fleet, known=self._approved.of(self._fleet))
            return {"rows": list(map(_inbox_row, views)), "problem": ""}
        except (WoodlotError, OSError) as error:
            return {"rows": [], "problem": printable(str(error))}

    def _review_state(self, name: str) -> dict[str, object]:
        """Return the id of the feature's current request, and a stamp that changes with its discussion."""
        with suppress(WoodlotError, OSError):
            feature = find(self._fleet, name)
            return {
                "request": present_request(self._fleet, feature),
                "stamp": str(discussion_stamp(self._fleet, feature)),
            }
        return {"request": None, "stamp": ""}


def _inbox_row(view: FeatureView) -> dict[str, object]:
    """Return what the page's inbox shows about a feature."""
    feature = view.feature
    summary = view.stored_text("description")
    checks_passed = None
    checks_state = None
    if feature and feature.open and feature.review:
        summary = feature.review.message
        status = check_status(feature, feature.review)
        checks_passed = has_passed(status, feature.review)
        checks_state = status.state
    return {
        "id": view.stored_text("woodlotId") or view.name,
        "address": view.address,
        "repo": view.stored_text("repo"),
        "repositories": view.repository_label,
        "host": view.stored_text("host") or None,
        "state": view.state,
        "label": view.label,
        "needsPerson": view.needs_person,
        "reason": printable(view.reason),
        "summary": printable(shortened(first_line(summary), 300)),
        "checksPassed": checks_passed,
        "checksState": checks_state,
        "findings": view.findings,
        "question": encoded(view.question) if view.question else None,
        "verbs": view.verbs,
        "waitingSince": waiting_since(feature) if feature else view.stored_text("waitingSince"),
        "updatedAt": view.stored_text("updatedAt"),
    }
