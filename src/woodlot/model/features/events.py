"""Deriving events from the change to a record, so that no operation can forget an event or log it twice."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict, cast

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, PullRequest, Status
from woodlot.model.landing.ci import CiStatus
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.text import first_line, shortened

# Stored values that no other screen uses, and the words for them.
_SHOWN_AS = {str(Stage.SLFG): "the task", str(Phase.REVIEW): "in review"}
# Every member of a group goes through the same phases, so only these events tell anything that the lead's do not.
_OF_ANY_MEMBER = {"pr_created", "ci_passed", "ci_failed", "needs_input"}


class Event(TypedDict):
    """A line of events.jsonl. Other tools may write there too, with keys of their own."""

    ts: str  # when it happened
    feature: str  # the feature's key in the registry
    event: str  # which of the ten types of event it is
    phase: NotRequired[str]  # the stage, if the event is about one
    lifecycle: NotRequired[str]  # the phase, if the event is about one
    detail: NotRequired[str]  # more about the event, for people to read
    pr: NotRequired[int]  # the number of the pull request, if the event is about one
    repository: NotRequired[str]  # which of a feature's repositories it is about, unless the first


def events_between(before: Feature | None, after: Feature, now: str) -> list[Event]:
    """Return the events for a record that changed from `before` (None if it is new) to `after`."""
    if after.phase is None:
        return []  # it is still being created, which may yet be undone
    if before is not None and _starts_afresh(before, after):
        before = None

    events = []
    for kind, fields in _changes(before, after):
        event = {"ts": now, "feature": after.key, "event": kind} | fields
        events.append(cast(Event, event))
    return events


def as_leads_events(events: list[Event], member: Feature, lead: Feature) -> list[Event]:
    """Return those events of a group's other member that belong in the log, under the key of its lead."""
    return [
        {**event, "feature": lead.key, "repository": member.member.name}
        for event in events
        if event["event"] in _OF_ANY_MEMBER
    ]


def _starts_afresh(before: Feature, after: Feature) -> bool:
    """Whether `after` counts as newly spawned: it was just created, took over the name, or came back."""
    was_restored = before.finished and not after.finished
    was_reopened = after.open and not before.open
    return before.phase is None or before.id != after.id or was_restored or was_reopened


def _changes(before: Feature | None, after: Feature) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the type and the extra fields of each event, in the order in which they are logged."""
    if before is None:
        yield "spawned", {"detail": shortened(first_line(after.description), 200)}
        yield "phase_start", {"lifecycle": str(after.phase)}
    else:
        for stage in after.finished_stages[len(before.finished_stages) :]:
            yield "phase_complete", {"phase": stage}
        if after.pr:
            yield from _pull_request_change(before.pr, after.pr)
        if before.phase != after.phase:
            yield "phase_complete", {"lifecycle": str(before.phase)}
            yield "phase_start", {"lifecycle": str(after.phase)}

    running_stage = _running_stage(after)
    if running_stage and running_stage != _running_stage(before):
        yield "phase_start", {"phase": running_stage}
    if after.block and (before is None or after.block != before.block):
        yield "needs_input", {"phase": after.stage, "detail": after.block.reason}
    if before is not None and before.status != after.status:
        yield from _status_change(after)


def _pull_request_change(
    before: PullRequest | None, after: PullRequest
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the event for a pull request that is new, or whose CI has a new result."""
    if before is None or before.number != after.number:
        yield "pr_created", {"pr": after.number, "detail": after.url}
    elif before.last_ci_result != after.last_ci_result:
        status, commit = after.last_ci_result.split()
        kind = "ci_passed" if status == CiStatus.PASSING else "ci_failed"
        yield kind, {"pr": after.number, "detail": commit}


def _running_stage(feature: Feature | None) -> Stage | None:
    """Return the stage that the feature is working on, or None during set-up and after it is done."""
    if feature is None or feature.phase in PREPARING or feature.stage is Stage.DONE:
        return None
    return feature.stage


def _status_change(feature: Feature) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the event for the status that the feature has just taken, if that status has one."""
    if feature.status is Status.CRASHED:
        code = feature.agent.exit_code if feature.agent else None
        detail = "the agent's process is gone" if code is None else f"the agent exited with code {code}"
        yield "crashed", {"phase": feature.stage, "detail": detail}
    elif feature.status is Status.ABANDONED:
        yield "abandoned", {"phase": feature.stage}
    elif feature.status is Status.DONE:
        details = ["its report was approved" if feature.report else f"merged into {feature.target}"]
        if feature.landing and feature.landing.waived:
            details.append(feature.landing.checked)
        details.extend(feature.flags)
        yield "done", {"detail": "; ".join(details)}


def event_line(event: Event) -> str:
    """Format an event as one line for people to read."""
    values = [event.get(key) for key in ("repository", "lifecycle", "phase", "pr", "detail")]
    detail = ", ".join(_SHOWN_AS.get(str(value), str(value)) for value in values if value)
    return f"{event.get('ts')}  {event.get('feature')}  {event.get('event')}  {first_line(detail)}".rstrip()
