"""Transitions through the phases that need no review: set-up and removal."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.errors import BadInput, WrongState
from woodlot.model.features.lifecycle import PREPARING, Phase, check_step
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Status
from woodlot.model.transitions.blocks import unblock

_TIMESTAMPS = {
    Phase.CREATED: "created_at",
    Phase.INITIALIZED: "initialized_at",
    Phase.VALIDATED: "validated_at",
    Phase.MERGED: "merged_at",
    Phase.CLEANED: "cleaned_at",
}


class Baseline(NamedTuple):
    """The result of running the check once before any work was done."""

    passed: bool | None
    summary: str
    key: str = ""  # features with the same key share one run
    shared_from: str = ""  # the feature whose result was reused
    failure: str = ""  # the end of the output, if it failed


class BackgroundCheck(StrEnum):
    """A check that runs while no command waits for it."""

    BASELINE = "baseline"
    AHEAD = "ahead"


def enter_phase(feature: Feature, phase: Phase, now: str) -> Feature:
    """Move the feature to `phase`, which must be its next one, and lift any block."""
    refuse_abandoned(feature)
    check_step(feature.phase, phase, feature.name)
    timestamp = {_TIMESTAMPS[phase]: now} if phase in _TIMESTAMPS else {}
    return replace(unblock(feature), phase=phase, **timestamp)


def refuse_half_created(feature: Feature) -> None:
    if feature.phase is None:
        verb = "spawn" if feature.agent else "new"
        give_up = command("abandon", feature.name)
        raise WrongState(
            f"{feature.name} is only half created",
            hint=f"if its `woodlot {verb}` has ended, repeat that, or give it up with `{give_up}`",
        )


def reopening_command(feature: Feature) -> str:
    """Return the command that opens a merged or abandoned feature for more work."""
    return command("restore" if feature.finished else "revise", feature.name)


def refuse_closed(feature: Feature) -> None:
    """Raise WrongState if the feature is merged or abandoned."""
    if not feature.open:
        state = "abandoned" if feature.finished and not feature.merged_at else "merged"
        raise WrongState(
            f"{feature.name} is {state} already",
            hint=f"`{reopening_command(feature)}`, run by a person, opens it for more work",
        )


def refuse_abandoned(feature: Feature) -> None:
    if feature.status is Status.ABANDONED:
        raise WrongState(f"{feature.name} was abandoned", hint=command("restore", feature.name))


def prepare(feature: Feature, phase: Phase, now: str) -> Feature:
    """Move the feature to its next phase, which must be one from created to implementing."""
    if phase not in (*PREPARING, Phase.IMPLEMENTING):
        raise BadInput(f"{phase} is not reached by preparing a worktree", hint=command("show", feature.name))
    return enter_phase(feature, phase, now)


def clean(feature: Feature, now: str) -> Feature:
    """Move a merged feature to the cleaned phase."""
    return clear_work_state(enter_phase(feature, Phase.CLEANED, now))


def abandon(feature: Feature) -> Feature:
    refuse_abandoned(feature)
    if feature.status is Status.DONE:
        raise WrongState(f"{feature.name} is merged already", hint=command("clean", feature.name))
    return replace(clear_work_state(feature), status=Status.ABANDONED)


def clear_work_state(feature: Feature) -> Feature:
    """Drop the feature's block, holder, undelivered messages and pending background work."""
    return replace(
        feature, block=None, holder=None, former_sessions=(), outbox=(), removing=False, background_checks=()
    )


def add_notes(feature: Feature, notes: Iterable[str]) -> Feature:
    """Add remarks that every review of the feature will show, without repeats."""
    return replace(feature, notes=tuple(dict.fromkeys([*feature.notes, *notes])))


def record_baseline(feature: Feature, baseline: Baseline) -> Feature:
    return replace(
        feature,
        validation_passed=baseline.passed,
        validation_summary=baseline.summary,
        baseline_shared_from=baseline.shared_from,
        baseline_key=baseline.key,
        baseline_failure=baseline.failure,
        no_cache=False,
    )


def waive_set_up(feature: Feature) -> Feature:
    """Record that a person chose to continue after set-up failed."""
    return replace(feature, set_up_waived=True)


def defer_baseline(feature: Feature) -> Feature:
    """Leave the baseline for the supervisor to run in the background."""
    feature = replace(feature, validation_summary="running in the background")
    return request_background_check(feature, BackgroundCheck.BASELINE)


def request_background_check(feature: Feature, check: BackgroundCheck) -> Feature:
    """Ask the supervisor to run a background check."""
    return replace(feature, background_checks=tuple(dict.fromkeys([*feature.background_checks, check])))


def clear_background_check(feature: Feature, check: BackgroundCheck) -> Feature:
    """Take a background check off the list of those that are still to run."""
    return replace(
        feature, background_checks=tuple(other for other in feature.background_checks if other != check)
    )


def begin_removal(feature: Feature) -> Feature:
    return replace(feature, removing=True)


def cancel_removal(feature: Feature) -> Feature:
    """Record that a `clean` or `abandon` that had begun will not be finished."""
    return replace(feature, removing=False)
