"""How a record begins, or begins again: its name, its place and its base."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from woodlot.model.feature import Feature, Review, Status
from woodlot.model.lifecycle import PREPARING, Phase, check_step
from woodlot.model.names import file_name
from woodlot.model.pipeline import Stage
from woodlot.model.status_values import Recorded
from woodlot.model.transitions.phases import let_go
from woodlot.model.transitions.reviews import withdraw_request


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


def reborn(old: Feature, base: str, now: str) -> Feature:
    """A new record for the worktree that `old` had. Its agent can be resumed."""
    stage = next(
        (
            stage
            for stage in reversed((*old.finished_stages, old.stage))
            if stage not in (Stage.DONE, Stage.PR_MONITORING)
        ),
        Stage.WORK,
    )
    fresh = replace(
        withdraw_request(let_go(old)),
        phase=None,
        base_commit=base,
        status=Status.ACTIVE,
        stage=stage,
        agent=old.agent and replace(old.agent, runner=None, process=None, stopping=False),
        started_at=now,
        merged_at="",
        cleaned_at="",
        landed_tree="",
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


def stand_in(draft: Feature, id: str, ports: dict[str, int]) -> Feature:
    return replace(draft, id=id, ports=ports)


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
    return replace(
        old, key=name, local_name="", address="", branch=branch, own_branch=True, worktree_path=worktree
    )


def worktree_moved(feature: Feature, worktree: str) -> Feature:
    return replace(feature, worktree_path=worktree)


def repository_moved(feature: Feature, repo: str, git_dir: str, worktree: str) -> Feature:
    return replace(feature, repo=repo, git_dir=git_dir, worktree_path=worktree)
