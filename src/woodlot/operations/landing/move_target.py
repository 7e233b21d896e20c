"""Moving the target branch, and any checkout that has it, in a way that survives a kill at any point.

The intended move is written to each feature's record first. The branch then moves by one compare-and-swap, and its
checkout follows. After a kill, whether the branch has moved decides whether the merge is finished or forgotten.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from woodlot.model.errors import Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature, Landing
from woodlot.model.text import listed
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.verify_approved import require_only_approved
from woodlot.operations.review.submitted import review_of
from woodlot.system import clock, files
from woodlot.system.checkout import Checkout
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository

MOST_ATTEMPTS = 5  # at a target that something other than woodlot keeps moving


class TargetMoved(Exception):
    """Someone else moved the target after the merged commit was built."""


class Move(NamedTuple):
    """A landing, and the repository whose branch it moves."""

    repository: Repository
    landing: Landing


def move_target(landings_by_entry: Mapping[MergeEntry, Landing]) -> None:
    """Move the target to the last landing's commit, and record each feature as merged. Needs the landing lock.

    Each landing begins where the one before it ends. Raise TargetMoved if the target is no longer where the first does.
    """
    first_entry, first_landing = next(iter(landings_by_entry.items()))
    fleet = first_entry.workspace.fleet
    begin_landings(landings_by_entry)

    has_moved = False
    try:
        names = " ".join(entry.workspace.feature.name for entry in landings_by_entry)
        move = Move(first_entry.workspace.repository, first_landing)
        move_branches_and_checkouts([move], names, first_entry.retry_command)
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


def begin_landings(landings_by_entry: Mapping[MergeEntry, Landing]) -> None:
    """Confirm that each landing brings only what was approved, and record them all in one write."""
    for entry, landing in landings_by_entry.items():
        workspace = entry.workspace
        if review_of(workspace.feature).is_empty and landing.before == landing.after:
            continue  # its target gains nothing
        require_only_approved(
            workspace.repository.git,
            workspace.feature,
            tip=landing.before,
            before=landing.before,
            after=landing.after,
            upstreams=partial(workspace.upstream_tips, landing.target),
        )

    fleet = next(iter(landings_by_entry)).workspace.fleet
    with fleet.registry.transaction() as registry:
        for entry, landing in landings_by_entry.items():
            feature = registry.current(entry.workspace.feature)
            entry.workspace.feature = registry.put(landings.begin_landing(feature, landing))


def move_branches_and_checkouts(moves: Sequence[Move], names: str, retry_command: str) -> None:
    """Lock and prepare each checkout of the targets, move the branches, and then update the checkouts."""
    with ExitStack() as held:
        checkout_updates = []
        for repository, landing in moves:
            before, after = landing.move
            _refuse_during_rebase(repository, landing.target, retry_command)
            for checkout in _checkouts_of(repository, landing.target):
                held.enter_context(checkout.index_locked())
                if (
                    repository.git.tip(landing.target) != before
                    or checkout.git.current_branch() != landing.target
                ):
                    raise TargetMoved
                checkout_updates.append(held.enter_context(checkout.prepared(before, after)))
                # This comes last, so that it sees the person's edits as late as it can.
                _refuse_busy_checkout(checkout, before, after, retry_command)

        _move_all_or_none(moves, names)
        for update_checkout in checkout_updates:
            update_checkout()


def _move_all_or_none(moves: Sequence[Move], names: str) -> None:
    """Move each branch by compare-and-swap. If one refuses, put back those before it."""
    for count, move in enumerate(moves):
        try:
            _move_branch(move, names)
        except Killed:
            raise  # it may have moved, so the landing is finished later, and not undone now
        except (WoodlotError, TargetMoved):
            for repository, landing in moves[:count]:
                reason = f"undo the merge of {names}"
                repository.git.move_branch(
                    landing.target, old=landing.after, new=landing.before, reason=reason
                )
            raise


def _move_branch(move: Move, names: str) -> None:
    git = move.repository.git
    target = move.landing.target
    before, after = move.landing.move
    try:
        git.move_branch(target, old=before, new=after, reason=f"merge {names}")
    except WoodlotError:
        if git.tip(target) not in (before, after):
            raise TargetMoved from None
        raise


def finish_interrupted_merges(fleet: Fleet, repository: Repository) -> None:
    """Finish or forget every merge in this repository that was killed. Needs the landing lock.

    For a feature across repositories it only repairs this one's checkouts, as the rest needs all of their locks.
    """
    for feature in fleet.registry.read().unfinished():
        if feature.git_dir != str(repository.git_dir):
            continue
        if not feature.group:
            _finish_or_forget(fleet, feature)
        elif feature.landing and feature.phase is Phase.REVIEW:
            settle_interrupted_move(fleet, feature)


def _finish_or_forget(fleet: Fleet, feature: Feature) -> Feature:
    """Finish the feature's interrupted landing if the target has its commit, and otherwise forget that landing."""
    if feature.landing is None or feature.phase is not Phase.REVIEW:
        return feature
    if settle_interrupted_move(fleet, feature):
        return _record_landed(fleet, feature)
    return fleet.update(feature, landings.forget_landing)


def settle_interrupted_move(fleet: Fleet, feature: Feature) -> bool:
    """Repair the checkouts of a target whose recorded move was cut short. Return whether the target has the change."""
    landing = feature.landing
    assert landing is not None
    repository = fleet.repository(feature)
    git = repository.git
    before, after = landing.move
    tip = git.tip(landing.target)
    for checkout in _checkouts_of(repository, landing.target):
        if tip == after:
            _finish_checkout_update(fleet, checkout, before, after)
        checkout.unlock_index()

    # A commit that was made from a half-updated checkout takes the change out again.
    return tip is not None and git.is_ancestor(after, tip) and not git.has_reverted(tip, before, after)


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
