"""Moving the target branch, and any checkout that has it, in a way that survives a kill at any point.

The intended move is written to each feature's record first. The branch then moves by one compare-and-swap, and its
checkout follows. After a kill, whether the branch has moved decides whether the merge is finished or forgotten.
"""

import os
import shlex
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from woodlot.model.errors import Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature, Landing
from woodlot.model.text import listed
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.verify_approved import require_only_approved
from woodlot.system import clock, files
from woodlot.system.checkout import Checkout
from woodlot.system.repository import Repository


class TargetMoved(Exception):
    """Someone else moved the target after the merged commit was built."""


def move_target(landings_by_entry: Mapping[MergeEntry, Landing]) -> None:
    """Move the target to the last landing's commit, and record each feature as merged. Needs the landing lock.

    Each landing begins where the one before it ends. Raise TargetMoved if the target is no longer where the first does.
    """
    first_entry, first_landing = next(iter(landings_by_entry.items()))
    fleet = first_entry.workspace.fleet
    repository = first_entry.workspace.repository
    target = first_landing.target
    retry_command = first_entry.retry_command

    _refuse_during_rebase(repository, target, retry_command)
    for entry, landing in landings_by_entry.items():
        require_only_approved(
            repository.git,
            entry.workspace.feature,
            tip=landing.before,
            before=landing.before,
            after=landing.after,
            upstreams=partial(entry.workspace.upstream_tips, target),
        )

    with fleet.registry.transaction() as registry:
        for entry, landing in landings_by_entry.items():
            feature = registry.current(entry.workspace.feature)
            entry.workspace.feature = registry.put(landings.begin_landing(feature, landing))

    has_moved = False
    try:
        names = " ".join(entry.workspace.feature.name for entry in landings_by_entry)
        _move_branch_and_checkouts(repository, first_landing, names, retry_command)
        has_moved = True
    finally:
        # After an error or Ctrl-C the branch may have moved or not. Either way, the merge ends whole or not made.
        for entry in landings_by_entry:
            with fleet.acting_for(entry.actor):
                feature = fleet.current(entry.workspace.feature)
                if has_moved:
                    entry.workspace.feature = _record_landed(fleet, feature)
                else:
                    entry.workspace.feature = _finish_or_forget(fleet, feature)


def _move_branch_and_checkouts(
    repository: Repository, landing: Landing, names: str, retry_command: str
) -> None:
    """Lock and prepare each checkout of the target, move the branch by compare-and-swap, then update the checkouts."""
    git = repository.git
    before, after = landing.move
    with ExitStack() as held:
        checkout_updates = []
        for checkout in _checkouts_of(repository, landing.target):
            held.enter_context(checkout.index_locked())
            if git.tip(landing.target) != before or checkout.git.current_branch() != landing.target:
                raise TargetMoved
            checkout_updates.append(held.enter_context(checkout.prepared(before, after)))
            # This comes last, so that it sees the person's edits as late as it can.
            _refuse_busy_checkout(checkout, before, after, retry_command)

        try:
            git.move_branch(landing.target, old=before, new=after, reason=f"merge {names}")
        except WoodlotError:
            if git.tip(landing.target) not in (before, after):
                raise TargetMoved from None
            raise

        for update_checkout in checkout_updates:
            update_checkout()


def finish_interrupted_merges(fleet: Fleet, repository: Repository) -> None:
    """Finish or forget every merge in this repository that was killed. Needs the landing lock."""
    for feature in fleet.registry.read().unfinished():
        if feature.git_dir == str(repository.git_dir):
            _finish_or_forget(fleet, feature)


def _finish_or_forget(fleet: Fleet, feature: Feature) -> Feature:
    """Finish the feature's interrupted landing if the target has its commit, and otherwise forget that landing."""
    landing = feature.landing
    if landing is None or feature.phase is not Phase.REVIEW:
        return feature

    repository = fleet.repository(feature)
    git = repository.git
    before, after = landing.move
    tip = git.tip(landing.target)
    for checkout in _checkouts_of(repository, landing.target):
        if tip == after:
            _finish_checkout_update(fleet, checkout, before, after)
        checkout.unlock_index()

    # A commit that was made from a half-updated checkout takes the change out again.
    has_landed = tip is not None and git.is_ancestor(after, tip) and not git.has_reverted(tip, before, after)
    if has_landed:
        return _record_landed(fleet, feature)
    return fleet.update(feature, landings.forget_landing)


def _finish_checkout_update(fleet: Fleet, checkout: Checkout, before: str, after: str) -> None:
    """Bring a checkout's files up to its branch, which has moved, except for those that were edited meanwhile."""
    with checkout.index_locked():
        edited = checkout.in_the_way(before, after)
        checkout.move(before, after, keep=edited)
    if edited:
        fleet.warn(
            f"{listed(edited)} changed in {checkout.root} during the merge, and stayed as you had them"
        )


def _record_landed(fleet: Fleet, feature: Feature) -> Feature:
    """Record that the landing in the feature's record is complete."""
    return record_merged(fleet, feature, lambda current: landings.finish_landing(current, clock.now()))


def record_merged(fleet: Fleet, feature: Feature, mark_merged: Callable[[Feature], Feature]) -> Feature:
    """Mark a feature as merged and, in the same write, give its target to the features that are stacked on it."""
    children = [
        other
        for other in fleet.registry.read().unfinished()
        if other.git_dir == feature.git_dir and other.target == feature.branch
    ]
    fork_points = {}
    for child in children:
        if fleet.repository(child).git.tip(child.branch):
            fork_points[child.id] = Workspace(fleet, child).fork_point(f"refs/heads/{child.branch}")

    with fleet.registry.transaction() as registry:
        merged = registry.put(mark_merged(registry.current(feature)))
        fleet.note(registry, merged, "merge", anyway=bool(merged.landing and merged.landing.waived))
        for child in map(registry.current, children):
            fork_point = fork_points.get(child.id, child.base_commit)
            registry.put(landings.follow_parent(child, merged, fork_point))
    return merged


def _checkouts_of(repository: Repository, branch: str) -> list[Checkout]:
    """Return the existing worktrees that have this branch checked out."""
    paths = [worktree.path for worktree in repository.worktrees() if worktree.branch == branch]
    return [Checkout(repository.git.at(path)) for path in paths if (path / ".git").exists()]


def refuse_if_target_blocked(entry: MergeEntry, before: str, after: str) -> None:
    """Refuse, before the check, what `move_target` would refuse after it: a rebase, or a person's edits in the way."""
    repository = entry.workspace.repository
    _refuse_during_rebase(repository, entry.target, entry.retry_command)
    for checkout in _checkouts_of(repository, entry.target):
        _refuse_busy_checkout(checkout, before, after, entry.retry_command)


def _refuse_busy_checkout(checkout: Checkout, before: str, after: str, retry_command: str) -> None:
    """Refuse if the checkout is in the middle of a git operation, or has changes that the move would overwrite."""
    operation = checkout.operation_in_progress()
    if operation:
        abort = _abort_command(checkout, operation)
        raise Conflict(
            f"a git {operation} is in progress in {checkout.root}",
            hint=f"finish it, or end it with `{abort}`, then run `{retry_command}`",
        )

    staged = checkout.staged_paths_affected(before, after)
    deleted = checkout.deleted_files_affected(before, after)
    edited = checkout.in_the_way(before, after)
    paths = sorted({*staged, *deleted, *edited})
    if paths:
        stash = checkout.stash_command(paths)
        raise Conflict(
            f"the merge would overwrite your changes in {checkout.root}: {listed(paths)}",
            hint=f"commit them, or put them aside with `{stash}`, then run `{retry_command}`",
        )


def _abort_command(checkout: Checkout, operation: str) -> str:
    abort = "reset" if operation == "bisect" else "--abort"
    return shlex.join(["git", "-C", str(checkout.root), operation, abort])


def _refuse_during_rebase(repository: Repository, branch: str, retry_command: str) -> None:
    """Refuse while any worktree is rebasing the branch. It is detached meanwhile, and would fail to finish."""
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in files.matching(repository.git_dir, pattern):
            if files.read_bytes(file) == os.fsencode(f"refs/heads/{branch}\n"):
                raise Conflict(
                    f"a rebase of {branch} is in progress",
                    hint=f"finish or abort it, then run `{retry_command}`",
                )
