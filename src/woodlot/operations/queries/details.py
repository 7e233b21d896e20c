"""What `show` and the dashboard say of one feature, beyond its row in `list`."""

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
from woodlot.operations.review.submitted import review_being_checked
from woodlot.operations.sandbox.refused_writes import refused_writes
from woodlot.operations.sessions.agent_state import pane_screen
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree.dev import dev_url
from woodlot.operations.worktree.orphan_processes import left_running
from woodlot.system import clock, files


@query
@relayed
def agents_screen(fleet: Fleet, feature: Feature) -> str:
    """Return the text on the agent's terminal or, if the agent has stopped, the text that it showed last."""
    if feature.agent and feature.agent.runner:
        screen = pane_screen(fleet, feature)
        if screen:
            return "\n".join(screen.lines)
    last_screen = files.read_bytes(fleet.files(feature).last_screen) or b""
    return last_screen.decode(errors="replace")


@query
@relayed
def plan(fleet: Fleet, feature: Feature) -> str:
    """Return the text of the feature's plan, or failing that of its brainstorm, or failing that its task."""
    path = feature.artifacts.get(Stage.PLAN) or feature.artifacts.get(Stage.BRAINSTORM)
    document = files.read_text(feature.worktree / path) if path else None
    return document or fleet.files(feature).task()


@query
@relayed
def refused_writes_of(fleet: Fleet, feature: Feature) -> tuple[RefusedWrite, ...]:
    """Return the writes that the sandbox has refused an open feature's processes."""
    with suppress(WoodlotError):  # its settings are broken, which other commands report
        if feature.open:
            members = Workspace(fleet, feature).members
            return tuple(refusal for member in members for refusal in refused_writes(member))
    return ()


class Task(Result, frozen=True):
    task: str
    plan: str = ""


@query
def task_and_plan(fleet: Fleet, work: Feature | QueuedTask) -> Task:
    """Return the task of a feature or queued item, and its plan if its agent has written any document."""
    if isinstance(work, QueuedTask):
        return Task(work.task)
    task = fleet.files(work).task() or work.description
    return Task(task, plan(fleet, work) if work.artifacts else "")


@query
@relayed
def script_log(fleet: Fleet, feature: Feature) -> str:
    """Return the end of the log of the feature's scripts and checks."""
    logs = []
    for member in fleet.members(feature):
        heading = f"In {member.member.name}:\n" if member.group else ""
        logs.append(heading + files.tail(fleet.files(member).log, 30_000).decode(errors="replace"))
    return "\n".join(logs)


@query
@relayed
def check_log(fleet: Fleet, feature: Feature) -> CheckLog:
    """Return the output of the check that the feature's request is based on, or else the end of its log."""
    if not feature.group:
        return CheckLog(feature.key, _check_output(fleet, feature))
    outputs = [
        f"In {member.member.name}:\n{_check_output(fleet, member)}" for member in fleet.members(feature)
    ]
    return CheckLog(feature.key, "\n\n".join(outputs))


def _check_output(fleet: Fleet, feature: Feature) -> str:
    review = review_being_checked(fleet, feature) or feature.review
    raw_log = files.tail(fleet.files(feature).log, 4_000_000).decode(errors="replace")
    log = without_marks(plain(raw_log))

    output = log[-30_000:]
    if review and review.checks:
        output = _last_run_of(printable(review.checks.validation), log, review.checked_at) or output
    return output.strip()


def _last_run_of(command: str, log: str, checked_at: str | None) -> str:
    """Return the part of `log` for the last run of `command` that began no later than `checked_at`, or ""."""
    if not command:
        return ""
    _, *parts = re.split(r"\n\[([\dT:-]{19}Z)\] \$ ", log)
    last_run = ""
    for began, run in zip(parts[::2], parts[1::2], strict=True):
        if checked_at and began > checked_at:
            continue  # that run was of the merged result
        if f"{run}\n".startswith(f"{command}\n"):
            last_run = f"$ {run}"
    return last_run


def with_details(fleet: Fleet, feature: Feature, view: FeatureView) -> FeatureDetail:
    """Return a feature's view with the slower fields that `show` adds."""
    is_attempt = feature.attempt_of and feature.phase and not feature.finished
    if view.repositories:
        members = fleet.registry.read().members(feature)
        view = view.with_dev_urls({member.key: dev_url(fleet, member) for member in members})
    return FeatureDetail(
        **asdict(view),
        report=feature.report or None,
        landed_commit=feature.landed_commit or None,
        tokens=token_use(fleet, feature),
        attempt=_attempt_summary(fleet, feature) if is_attempt else None,
        dev_url=dev_url(fleet, feature),
        unsent_messages=_unsent_messages(fleet, feature),
        processes=orphan_processes_of(fleet, feature),
        refused_writes=refused_writes_of(fleet, feature),
    )


def _unsent_messages(fleet: Fleet, feature: Feature) -> tuple[str, ...]:
    texts = []
    for message_id in feature.outbox:
        with suppress(WoodlotError, OSError):  # `doctor` reports one that is damaged
            texts.append(fleet.files(feature).message(message_id).read())
    return tuple(texts)


def _attempt_summary(fleet: Fleet, feature: Feature) -> Attempt:
    """Return what `compare` shows of one attempt: its changed files, the time that it took and its last message."""
    changed = []
    with suppress(WoodlotError):  # its worktree is damaged, which its state says
        change = change_of(fleet, feature)
        changed = changed_files(fleet, feature, change.base, change.tree)

    seconds_taken = None
    if feature.review and feature.submitted_at:
        seconds_taken = round(feature.submitted_at - clock.epoch(feature.started_at))
    return Attempt(changed, seconds_taken, last_agent_message(fleet, feature))


@relayed
def orphan_processes_of(fleet: Fleet, feature: Feature) -> tuple[OrphanProcess, ...]:
    """Return the processes that the feature's agent or scripts left running. A confined caller sees none."""
    if fleet.caller.sandboxed:
        return ()
    return tuple(
        process for member in fleet.registry.read().members(feature) for process in left_running(member)
    )


@relayed
def last_agent_message(fleet: Fleet, feature: Feature) -> str:
    """Return the last thing that the feature's agent said at the end of a turn, or ""."""
    return next((turn.said for turn in reversed(fleet.files(feature).turns()) if turn.said), "")
