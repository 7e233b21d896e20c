"""A feature as the page shows it on every screen, and the check that an action is still about that."""

from woodlot.model.checks.digest import digest
from woodlot.model.checks.status import check_status, has_passed
from woodlot.model.errors import Conflict
from woodlot.model.features.display_state import landing_verb, waiting_since
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureView
from woodlot.model.results import encoded
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find_work

_QUEUED = "queued"  # the stamp of a task that has not started


def row_of(view: FeatureView) -> dict[str, object]:
    """Return what the page needs to show a feature, and to offer its actions."""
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
        "stamp": _stamp(feature) if feature else _QUEUED,
        "address": view.address,
        "repo": view.stored_text("repo"),
        "repositories": view.repository_label,
        "host": view.stored_text("host") or None,
        "target": feature.target if feature else "",
        "land": landing_verb(feature) if feature else "",
        "attemptOf": view.stored_text("attemptOf"),
        "state": view.state,
        "label": view.label,
        "needsPerson": view.needs_person,
        "blockedBy": feature.block.need if feature and feature.block else None,
        "agent": _agent_state(view),
        "unsentCount": len(feature.outbox) if feature else 0,
        "reason": printable(view.reason),
        "summary": printable(shortened(first_line(summary), 300)),
        "checksPassed": checks_passed,
        "checksState": checks_state,
        "findings": view.findings,
        "question": encoded(view.question) if view.question else None,
        "verbs": view.verbs,
        "waitingSince": waiting_since(feature) if feature else view.stored_text("waitingSince"),
    }


def _agent_state(view: FeatureView) -> str | None:
    """Return "running" or "stopped" for an open feature that has an agent, and otherwise None."""
    if not (view.feature and view.feature.open and view.feature.agent):
        return None
    return "running" if "attach" in view.verbs else "stopped"


def _stamp(feature: Feature) -> str:
    """Return a value that changes with everything that a decision about the feature rests on."""
    approved_at = feature.approval.at if feature.approval else ""
    waits_for = feature.block.need if feature.block else ""
    request = (feature.review.submission, feature.review.message) if feature.review else ""
    return digest(repr((feature.phase, feature.status, waits_for, request, approved_at)))[:16]


def require_as_shown(fleet: Fleet, name: str, feature_id: str, stamp: str) -> None:
    """Refuse if the name means another feature by now or, given its row's `stamp`, if that has changed."""
    work = find_work(fleet, name)
    if work.id != feature_id:
        raise Conflict(f"{name} is another feature by now, so nothing was done", hint=command("show", name))
    current_stamp = _stamp(work) if isinstance(work, Feature) else _QUEUED
    if stamp not in ("", current_stamp):
        raise Conflict(
            f"{name} has changed since you looked, so nothing was done", hint=command("show", name)
        )
