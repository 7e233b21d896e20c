"""Transitions that begin a record, or begin it again, and that set its name, its paths and its base."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.model.features.lifecycle import PREPARING, Phase, check_step
from woodlot.model.features.names import file_name
from woodlot.model.features.record import Agent, Feature, LandedChange, Member, Need, Review, Status
from woodlot.model.features.status_values import RecordedStatus
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.blocks import unblock
from woodlot.model.transitions.phases import clear_work_state
from woodlot.model.transitions.reviews import forget_reviews, withdraw_request
from woodlot.model.transitions.runs import clear_crash

# The fields that are taken over from another tool's record of the same worktree.
_IMPORTED_FIELDS = ("started_at", "pr", "artifacts", "finished_stages")


def resume_at(feature: Feature, phase: Phase, now: str) -> Feature:
    """Put a new record straight into `phase`, for a worktree that is adopted or restored."""
    check_step(feature.phase, Phase.CREATED)
    feature = replace(feature, created_at=feature.created_at or now)
    if phase in (Phase.MERGED, Phase.CLEANED):
        merged_at = feature.merged_at or now
        return replace(feature, phase=Phase.MERGED, stage=Stage.DONE, status=Status.DONE, merged_at=merged_at)
    if phase is not Phase.REVIEW:
        return replace(feature, phase=phase, review=None)

    # No tree has been checked, so `review` will check one before anything can be approved.
    unchecked = Review(
        tree="", parents=(), base=feature.base_commit, message="", passed=None, summary="not checked yet"
    )
    return replace(feature, phase=phase, review=unchecked)


def restored(old: Feature, base: str, now: str) -> Feature:
    """Return the record of a feature that comes back from the trash.

    An abandoned feature is as it was, with its agent stopped. One that had landed is open for more work on `base`.
    """
    if old.merged_at or old.phase is None:
        return start_over(old, base, now)
    feature = replace(
        old,
        status=Status.BLOCKED if old.block else Status.ACTIVE,
        removing=False,
        agent=_stopped_agent(old.agent),
        landing=None,
        answer=None,
    )
    if feature.pr and feature.pr.closed:
        feature = _without_pull_request(feature)
    return clear_crash(feature)


def _stopped_agent(agent: Agent | None) -> Agent | None:
    """Return the agent with no run under way."""
    if agent is None:
        return None
    return replace(agent, runner=None, process=None, stopping=False)


def _without_pull_request(feature: Feature) -> Feature:
    if feature.pr is None:
        return feature
    return replace(unblock(feature, Need.PR), pr=None, stage=_last_working_stage(feature))


def _last_working_stage(feature: Feature) -> Stage:
    """Return the latest stage in which the agent worked on the code."""
    for stage in reversed((*feature.finished_stages, feature.stage)):
        if stage not in (Stage.DONE, Stage.PR_MONITORING):
            return stage
    return Stage.WORK


def start_over(old: Feature, base: str, now: str) -> Feature:
    """Return a fresh record on `base` for the worktree that `old` had. Its agent can be resumed."""
    fresh = replace(
        withdraw_request(clear_work_state(old)),
        phase=None,
        base_commit=base,
        status=Status.ACTIVE,
        stage=_last_working_stage(old),
        agent=_stopped_agent(old.agent),
        started_at=now,
        merged_at="",
        cleaned_at="",
        landed_tree="",
        earlier_messages=(),
        pr=None,
        flags=(),
        landing=None,
        early_landing=None,
        answer=None,
        failed_checks=0,
        remote_tip="",
    )
    if old.merged_at and base == old.base_commit:
        # The target has lost what was reviewed, so landing it again is news.
        fresh = forget_reviews(fresh)
    elif old.merged_at and old.landed_tree:
        landed = LandedChange(old.review.base if old.review else old.base_commit, old.landed_tree)
        fresh = replace(fresh, landed_before=(*old.landed_before, landed))
    phase = old.phase if old.phase in PREPARING else Phase.IMPLEMENTING
    return resume_at(fresh, phase, now)


def reopen_after_merge(feature: Feature, base: str, now: str) -> Feature:
    """Open a merged feature for more work, in the same worktree and with the same agent."""
    return replace(start_over(feature, base, now), agent=feature.agent, holder=feature.holder)


def with_key_and_ports(draft: Feature, key: str, ports: dict[str, int]) -> Feature:
    """Give a draft record its key in the registry and its ports."""
    local_name = "" if key == draft.bare_name else draft.bare_name
    return replace(draft, key=key, local_name=local_name, address="", ports=ports)


def in_group(draft: Feature, group: tuple[Member, ...], folder: Path) -> Feature:
    """Make a draft record a member of a group, whose worktrees are all in `folder`."""
    draft = replace(draft, group=group)
    return replace(draft, worktree_path=str(folder / draft.member.path))


def on_existing_branch(draft: Feature, fork: str | None) -> Feature:
    """Mark a draft record as using a branch that woodlot did not make. `fork`, if known, becomes its base."""
    return replace(draft, own_branch=False, base_commit=fork or draft.base_commit)


def adopted(draft: Feature, worktree: str, fork: str | None) -> Feature:
    """Mark a draft record as using a worktree and a branch that woodlot did not make."""
    return replace(on_existing_branch(draft, fork), worktree_path=worktree, adopted=True)


def with_imported_fields(draft: Feature, record: Mapping[str, object]) -> Feature:
    """Copy the useful fields of another tool's record into a draft record, skipping invalid values."""
    for field in msgspec.structs.fields(Feature):
        if field.name in _IMPORTED_FIELDS and field.encode_name in record:
            with suppress(msgspec.ValidationError):
                value = msgspec.convert(record[field.encode_name], field.type)
                draft = replace(draft, **{field.name: value})
    return draft


def with_recorded_status(draft: Feature, status: RecordedStatus, phase: Phase, now: str) -> Feature:
    """Fill in a draft record from the status file of an adopted worktree, and put it into `phase`."""
    ports = {"server": status.server_port, "webui": status.webui_port}
    feature = replace(
        draft,
        ports={name: port for name, port in ports.items() if port},
        created_at=status.created_at,
        initialized_at=status.initialized_at,
        validated_at=status.validated_at,
        merged_at=status.merged_at if phase in (Phase.MERGED, Phase.CLEANED) else "",
        validation_passed=status.validation_passed,
        validation_summary=status.validation_summary,
    )
    return resume_at(feature, phase, now)


def renamed(old: Feature, name: str, branch: str) -> Feature:
    """Return the record under a new name and branch, with the worktree path that goes with that name."""
    outer_folder = old.outer_folder(old.worktree)
    worktree = str(outer_folder.with_name(file_name(name)) / old.worktree.relative_to(outer_folder))
    if branch != old.branch:
        old = _without_pull_request(old)  # a pull request cannot follow it to another branch
    return replace(
        old, key=name, local_name="", address="", branch=branch, own_branch=True, worktree_path=worktree
    )


def worktree_marked(feature: Feature) -> Feature:
    """Record that the feature's id has been written to its worktree's git directory."""
    return replace(feature, worktree_marked=True)


def worktree_moved(feature: Feature, worktree: str) -> Feature:
    return replace(feature, worktree_path=worktree)


def repository_moved(feature: Feature, repo: str, git_dir: str, worktree: str) -> Feature:
    return replace(feature, repo=repo, git_dir=git_dir, worktree_path=worktree)
