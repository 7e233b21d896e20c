"""What the open pages are told as the fleet changes."""

import time
from contextlib import suppress
from threading import Lock

from woodlot.model.checks.status import check_status, has_passed
from woodlot.model.errors import WoodlotError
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

LOOK_INTERVAL = 0.3  # seconds


class Inbox:
    """One look serves all the pages. Git is too slow for that, so it is asked only about approved features."""

    def __init__(self, context: Context) -> None:
        self.progress: dict[str, str] = {}  # the latest line of each slow call, by the name that it was given
        self._fleet, self._lock = Fleet(context), Lock()
        self._looked_at = 0.0
        self._approved = ApprovedStates()
        self._seen: dict[str, object] = {}

    def news(self, focus: str) -> dict[str, object]:
        """`focus` names the feature whose page is open."""
        with self._lock:
            if time.monotonic() - self._looked_at > LOOK_INTERVAL:
                self._seen, self._looked_at = self._look(), time.monotonic()
            return self._seen | {
                "progress": dict(self.progress),
                "focus": self._about(focus) if focus else None,
            }

    def _look(self) -> dict[str, object]:
        try:
            wake_if_needed(self._fleet)
            views = overview(self._fleet, known=self._approved.of(self._fleet))
            return {"rows": list(map(_row, views)), "problem": ""}
        except (WoodlotError, OSError) as problem:
            return {"rows": [], "problem": printable(str(problem))}

    def _about(self, name: str) -> dict[str, object]:
        with suppress(WoodlotError, OSError):
            feature = find(self._fleet, name)
            return {
                "request": present_request(self._fleet, feature),
                "stamp": str(discussion_stamp(self._fleet, feature)),
            }
        return {"request": None, "stamp": ""}


def _row(view: FeatureView) -> dict[str, object]:
    review = view.feature.review if view.feature and view.feature.open else None
    status = check_status(view.feature, review) if view.feature and review else None
    return {
        "id": view.shared("woodlotId") or view.name,
        "address": view.address,
        "repo": view.shared("repo"),
        "host": view.shared("host") or None,
        "state": view.state,
        "needsPerson": view.needs_person,
        "reason": printable(view.reason),
        "summary": printable(
            shortened(first_line(review.message if review else view.shared("description")), 300)
        ),
        "checksPassed": has_passed(status, review) if status and review else None,
        "checksState": status.state if status else None,
        "question": view.question and encoded(view.question),
        "verbs": view.verbs,
        "waitingSince": view.shared("waitingSince"),
        "updatedAt": view.shared("updatedAt"),
    }
