"""Events are derived from a record's change, so no operation can forget one or log it twice."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict, cast

from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.record import Feature, PullRequest, Status
from woodlot.model.landing.ci import CiStatus
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.text import first_line, shortened


class Event(TypedDict):
    """A line of events.jsonl. Other tools may write there too, with keys of their own."""

    ts: str  # when
    feature: str  # its key in the registry
    event: str  # one of the ten types
    phase: NotRequired[str]  # the stage, if it is about one
    lifecycle: NotRequired[str]  # the phase, if it is about one
    detail: NotRequired[str]  # more about it, for people to read
    pr: NotRequired[int]  # the number of the pull request, if it is about one


def events_between(before: Feature | None, after: Feature, now: str) -> list[Event]:
    if after.phase is None:
        return []  # a create that may yet be taken back
    if before is not None and (
        before.phase is None
        or before.id != after.id
        or before.finished > after.finished
        or before.open < after.open
    ):
        before = None
    return [
        cast(Event, {"ts": now, "feature": after.key, "event": kind} | keys)
        for kind, keys in _changes(before, after)
    ]


def _changes(before: Feature | None, after: Feature) -> Iterator[tuple[str, dict[str, Any]]]:
    if before is None:
        yield "spawned", {"detail": shortened(first_line(after.description), 200)}
    for stage in after.finished_stages[len(before.finished_stages) :] if before else ():
        yield "phase_complete", {"phase": stage}
    if before is not None and after.pr:
        yield from _pull_request_change(before.pr, after.pr)
    if before is None or before.phase != after.phase:
        if before is not None:
            yield "phase_complete", {"lifecycle": str(before.phase)}
        yield "phase_start", {"lifecycle": str(after.phase)}
    if (stage_now := _running_stage(after)) and stage_now != _running_stage(before):
        yield "phase_start", {"phase": stage_now}
    if after.block and (before is None or after.block != before.block):
        yield "needs_input", {"phase": after.stage, "detail": after.block.reason}
    if before is not None and before.status != after.status:
        yield from _status_change(after)


def _pull_request_change(
    before: PullRequest | None, after: PullRequest
) -> Iterator[tuple[str, dict[str, Any]]]:
    if before is None or before.number != after.number:
        yield "pr_created", {"pr": after.number, "detail": after.url}
    elif before.verdict != after.verdict:
        status, commit = after.verdict.split()
        yield (
            "ci_passed" if status == CiStatus.PASSING else "ci_failed",
            {"pr": after.number, "detail": commit},
        )


def _running_stage(feature: Feature | None) -> Stage | None:
    if feature is None or feature.phase in PREPARING or feature.stage is Stage.DONE:
        return None
    return feature.stage


def _status_change(feature: Feature) -> Iterator[tuple[str, dict[str, Any]]]:
    if feature.status is Status.CRASHED:
        code = feature.agent.exit_code if feature.agent else None
        detail = "the agent's process is gone" if code is None else f"the agent exited with code {code}"
        yield "crashed", {"phase": feature.stage, "detail": detail}
    elif feature.status is Status.ABANDONED:
        yield "abandoned", {"phase": feature.stage}
    elif feature.status is Status.DONE:
        waiver = [feature.landing.checked] if feature.landing and feature.landing.waived else []
        yield "done", {"detail": "; ".join([f"merged into {feature.target}", *waiver, *feature.flags])}


def event_line(event: Event) -> str:
    detail = ", ".join(
        str(event.get(key)) for key in ("lifecycle", "phase", "pr", "detail") if event.get(key)
    )
    return f"{event.get('ts')}  {event.get('feature')}  {event.get('event')}  {first_line(detail)}".rstrip()
