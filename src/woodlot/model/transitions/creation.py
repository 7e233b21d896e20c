"""How a record begins, or begins again: its name, its place and its base."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from woodlot.model.features.lifecycle import PREPARING, Phase, check_step
from woodlot.model.features.names import file_name
from woodlot.model.features.record import Feature, Need, Review, Status
from woodlot.model.features.status_values import Recorded
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.blocks import unblock
from woodlot.model.transitions.phases import let_go
from woodlot.model.transitions.reviews import withdraw_request
from woodlot.model.transitions.runs import revive


def resume_at(feature: Feature, phase: Phase, now: str) -> Feature:
    """A new record for a worktree that has a past: one that is adopted, or restored."""
    check_step(feature.phase, Phase.CREATED)
    feature = replace(feature, created_at=feature.created_at or now)
    if phase in (Phase.MERGED, Phase.CLEANED):
        merged_at = feature.merged_at or now
        return replace(feature, phase=Phase.MERGED, stage=Stage.DONE, status=Status.DONE, merged_at=merged_at)
    # No tree has been checked, so `review` will check one before anything can be approved.
    unchecked = Review("", (), feature.base_commit, "", None, "not checked yet")
    return replace(feature, phase=phase, review=unchecked if phase is Phase.REVIEW else None)


def restored(old: Feature, base: str, now: str) -> Feature:
    """The record of a feature that comes back from the trash.

    One that was abandoned is as it was, with its agent stopped. One that had landed is open for more work on `base`.
    """
    if old.merged_at or old.phase is None:
        return reborn(old, base, now)
    feature = replace(
        old,
        status=Status.BLOCKED if old.block else Status.ACTIVE,
        removing=False,
        agent=old.agent and replace(old.agent, runner=None, process=None, stopping=False),
        landing=None,
        answer=None,
    )
    if feature.pr and feature.pr.closed:
        feature = _without_pull_request(feature)
    return revive(feature)


def _without_pull_request(feature: Feature) -> Feature:
    if feature.pr is None:
        return feature
    return replace(unblock(feature, Need.PR), pr=None, stage=_last_working_stage(feature))


def _last_working_stage(feature: Feature) -> Stage:
    for stage in reversed((*feature.finished_stages, feature.stage)):
        if stage not in (Stage.DONE, Stage.PR_MONITORING):
            return stage
    return Stage.WORK


def reborn(old: Feature, base: str, now: str) -> Feature:
    """A new record for the worktree that `old` had. Its agent can be resumed."""
    fresh = replace(
        withdraw_request(let_go(old)),
        phase=None,
        base_commit=base,
        status=Status.ACTIVE,
        stage=_last_working_stage(old),
        agent=old.agent and replace(old.agent, runner=None, process=None, stopping=False),
        started_at=now,
        merged_at="",
        cleaned_at="",
        landed_tree="",
        earlier_messages=(),
        pr=None,
        flags=(),
        landing=None,
        answer=None,
        failed_checks=0,
    )
    return resume_at(fresh, old.phase if old.phase in PREPARING else Phase.IMPLEMENTING, now)


def go_on_after_merge(feature: Feature, base: str, now: str) -> Feature:
    """A merged feature begins another life in the same worktree, with the same agent."""
    return replace(reborn(feature, base, now), agent=feature.agent, holder=feature.holder)


def enrolled(draft: Feature, key: str, ports: dict[str, int]) -> Feature:
    local_name = "" if key == draft.bare_name else draft.bare_name
    return replace(draft, key=key, local_name=local_name, address="", ports=ports)


def on_existing_branch(draft: Feature, fork: str | None) -> Feature:
    return replace(draft, own_branch=False, base_commit=fork or draft.base_commit)


def adopted(draft: Feature, worktree: str, fork: str | None) -> Feature:
    return replace(on_existing_branch(draft, fork), worktree_path=worktree, adopted=True)


def with_values_of(draft: Feature, record: Mapping[str, object]) -> Feature:
    """Those of another tool's record that are of use, and valid."""
    for field in msgspec.structs.fields(Feature):
        if field.name in ("started_at", "pr", "artifacts", "finished_stages") and field.encode_name in record:
            with suppress(msgspec.ValidationError):
                draft = replace(draft, **{field.name: msgspec.convert(record[field.encode_name], field.type)})
    return draft


def with_past(draft: Feature, status: Recorded, phase: Phase, now: str) -> Feature:
    """What its status file said."""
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
    worktree = str(old.worktree.with_name(file_name(name)))
    if branch != old.branch:
        old = _without_pull_request(old)  # a pull request cannot follow it to another branch
    return replace(
        old, key=name, local_name="", address="", branch=branch, own_branch=True, worktree_path=worktree
    )


def worktree_marked(feature: Feature) -> Feature:
    return replace(feature, worktree_marked=True)


def worktree_moved(feature: Feature, worktree: str) -> Feature:
    return replace(feature, worktree_path=worktree)


def repository_moved(feature: Feature, repo: str, git_dir: str, worktree: str) -> Feature:
    return replace(feature, repo=repo, git_dir=git_dir, worktree_path=worktree)
