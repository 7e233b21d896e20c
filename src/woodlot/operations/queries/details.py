"""What the dashboard shows of the selected feature."""

import re
from contextlib import suppress

from msgspec.structs import asdict

from woodlot.model.checks.runner_job import without_marks
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Attempt, FeatureDetail, FeatureView, OrphanProcess, RefusedWrite
from woodlot.model.hosts.shared_results import CheckLog
from woodlot.model.results import Result
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.spawning.queue import QueuedTask
from woodlot.model.text import plain, printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.queries.diff import change_of, changed_files
from woodlot.operations.review.frozen import running_check
from woodlot.operations.sandbox.refused_writes import refused_writes
from woodlot.operations.sessions.agent_state import pane_screen
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree.dev import dev_url
from woodlot.operations.worktree.orphan_processes import left_running
from woodlot.system import clock, files


@query
@relayed
def agents_screen(fleet: Fleet, feature: Feature) -> str:
    """What it shows now or, if it has stopped, what it showed last."""
    if feature.agent and feature.agent.runner and (screen := pane_screen(fleet, feature)):
        return "\n".join(screen.lines)
    return (files.read_bytes(fleet.files(feature).last_screen) or b"").decode(errors="replace")


@query
@relayed
def plan(fleet: Fleet, feature: Feature) -> str:
    """Its plan, or failing that its brainstorm, or its task."""
    path = feature.artifacts.get(Stage.PLAN) or feature.artifacts.get(Stage.BRAINSTORM)
    return (path and files.read_text(feature.worktree / path)) or fleet.files(feature).task()


@query
@relayed
def refused_writes_of(fleet: Fleet, feature: Feature) -> tuple[RefusedWrite, ...]:
    with suppress(WoodlotError):  # its settings are broken, which other commands report
        if feature.open:
            return tuple(refused_writes(Workspace(fleet, feature)))
    return ()


class Task(Result, frozen=True):
    task: str
    plan: str = ""


@query
def task_and_plan(fleet: Fleet, work: Feature | QueuedTask) -> Task:
    if isinstance(work, QueuedTask):
        return Task(work.task)
    return Task(fleet.files(work).task() or work.description, plan(fleet, work) if work.artifacts else "")


@query
@relayed
def script_log(fleet: Fleet, feature: Feature) -> str:
    return files.tail(fleet.files(feature).log, 30_000).decode(errors="replace")


@query
@relayed
def check_log(fleet: Fleet, feature: Feature) -> CheckLog:
    review = running_check(fleet, feature) or feature.review
    log = without_marks(plain(files.tail(fleet.files(feature).log, 4_000_000).decode(errors="replace")))
    validation = printable(review.checks.validation) if review and review.checks else ""
    _, *parts = re.split(r"\n\[([\dT:-]{19}Z)\] \$ ", log)
    runs = [
        f"$ {run}"
        for began, run in zip(parts[::2], parts[1::2], strict=True)
        # A later run was of the merged result.
        if validation
        and f"{run}\n".startswith(f"{validation}\n")
        and began <= ((review and review.checked_at) or began)
    ]
    return CheckLog(feature.key, (runs[-1] if runs else log[-30_000:]).strip())


# FOLDED IN: What `show` says of a feature beyond its row in `list`.


def with_particulars(fleet: Fleet, feature: Feature, view: FeatureView) -> FeatureDetail:
    is_attempt = feature.attempt_of and feature.phase and not feature.finished
    return FeatureDetail(
        **asdict(view),
        tokens=token_use(fleet, feature),
        attempt=_as_an_attempt(fleet, feature) if is_attempt else None,
        dev_url=dev_url(fleet, feature),
        processes=orphan_processes_of(fleet, feature),
        refused_writes=refused_writes_of(fleet, feature),
    )


def _as_an_attempt(fleet: Fleet, feature: Feature) -> Attempt:
    changed = []
    with suppress(WoodlotError):  # its worktree is damaged, which its state says
        changed = changed_files(fleet, feature, *change_of(fleet, feature)[:2])
    took = (
        round(feature.submitted_at - clock.epoch(feature.started_at))
        if feature.review and feature.submitted_at
        else None
    )
    return Attempt(changed, took, agents_last_words(fleet, feature))


@relayed
def orphan_processes_of(fleet: Fleet, feature: Feature) -> tuple[OrphanProcess, ...]:
    if fleet.caller.sandboxed:
        return ()
    return tuple(left_running(feature))


@relayed
def agents_last_words(fleet: Fleet, feature: Feature) -> str:
    return next((turn.said for turn in reversed(fleet.files(feature).turns()) if turn.said), "")
