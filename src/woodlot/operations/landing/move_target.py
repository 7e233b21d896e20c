"""Moving the target branch, and the checkout that has it, so that a kill at any point can be made good."""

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
from woodlot.operations.landing.last_check import admit
from woodlot.system import clock, files
from woodlot.system.checkout import Checkout
from woodlot.system.repository import Repository


class TargetMoved(Exception):
    """Someone else moved the target after the result was built."""


def publish(landings_of: Mapping[MergeEntry, Landing]) -> None:
    """One compare-and-swap, for landings that each begin where the last ended. Needs the repository's landing lock."""
    first, landing = next(iter(landings_of.items()))
    fleet, repository, target = first.workspace.fleet, first.workspace.repository, landing.target
    again = first.retry_command
    _refuse_during_rebase(repository, target, again)
    for entry, own in landings_of.items():
        upstreams = partial(entry.workspace.upstream_tips, target)
        admit(
            repository.git,
            entry.workspace.feature,
            tip=own.before,
            before=own.before,
            after=own.after,
            upstreams=upstreams,
        )
    with fleet.registry.transaction() as registry:
        for entry, own in landings_of.items():
            entry.workspace.feature = registry.put(
                landings.begin_landing(registry.current(entry.workspace.feature), own)
            )
    finish = _settle  # whether the branch moved decides it, so Ctrl-C too ends in a merge that is whole or not made
    try:
        _move(repository, landing, " ".join(entry.workspace.feature.name for entry in landings_of), again)
        finish = _record
    finally:
        for entry in landings_of:
            with fleet.acting_for(entry.actor):
                entry.workspace.feature = finish(fleet, fleet.current(entry.workspace.feature))


def _move(repository: Repository, landing: Landing, names: str, again: str) -> None:
    git, (before, after) = repository.git, landing.move
    with ExitStack() as held:
        finishers = []
        for checkout in _checkouts(repository, landing.target):
            held.enter_context(checkout.index_locked())
            if git.tip(landing.target) != before or checkout.git.current_branch() != landing.target:
                raise TargetMoved
            finishers.append(held.enter_context(checkout.prepared(before, after)))
            _refuse_overlap(checkout, before, after, again)  # last, so that the look is as fresh as can be
        try:
            git.move_branch(landing.target, old=before, new=after, reason=f"merge {names}")
        except WoodlotError:
            if git.tip(landing.target) not in (before, after):
                raise TargetMoved from None
            raise
        for finish in finishers:
            finish()


def finish_interrupted(fleet: Fleet, repository: Repository) -> None:
    """Settle any merge in this repository that was killed. Needs the repository's landing lock."""
    for feature in fleet.registry.read().unfinished():
        if feature.git_dir == str(repository.git_dir):
            _settle(fleet, feature)


def _settle(fleet: Fleet, feature: Feature) -> Feature:
    """Finish a recorded landing if the target has it, and forget it if not."""
    landing, repository = feature.landing, fleet.repository(feature)
    if landing is None or feature.phase is not Phase.REVIEW:
        return feature
    tip = repository.git.tip(landing.target)
    for checkout in _checkouts(repository, landing.target):
        if tip == landing.move[1]:
            with checkout.index_locked():
                kept = checkout.in_the_way(*landing.move)
                checkout.move(*landing.move, keep=kept)
            if kept:
                fleet.warn(
                    f"{listed(kept)} changed in {checkout.root} during the merge, and stayed as you had them"
                )
        checkout.unlock_index()
    # A commit made from a half-updated checkout takes the change out again.
    git = repository.git
    if tip is None or not git.is_ancestor(landing.move[1], tip) or git.undid(tip, *landing.move):
        return fleet.update(feature, landings.forget_landing)
    return _record(fleet, feature)


def _record(fleet: Fleet, feature: Feature) -> Feature:
    return record_merged(fleet, feature, lambda now: landings.finish_landing(now, clock.now()))


def record_merged(fleet: Fleet, feature: Feature, change: Callable[[Feature], Feature]) -> Feature:
    """In the same write, the features that were built on this one move to its target."""
    built_on_it = [
        other
        for other in fleet.registry.read().unfinished()
        if (other.git_dir, other.target) == (feature.git_dir, feature.branch)
    ]
    forks = {
        other.id: Workspace(fleet, other).fork_point(f"refs/heads/{other.branch}")
        for other in built_on_it
        if fleet.repository(other).git.tip(other.branch)
    }
    with fleet.registry.transaction() as registry:
        merged = registry.put(change(registry.current(feature)))
        fleet.note(registry, merged, "merge", anyway=bool(merged.landing and merged.landing.waived))
        for other in map(registry.current, built_on_it):
            registry.put(landings.follow_parent(other, merged, forks.get(other.id, other.base_commit)))
    return merged


def _checkouts(repository: Repository, branch: str) -> list[Checkout]:
    having = (worktree.path for worktree in repository.worktrees() if worktree.branch == branch)
    return [Checkout(repository.git.at(path)) for path in having if (path / ".git").exists()]


def refuse_obstacles(entry: MergeEntry, before: str, after: str) -> None:
    """Refuse now what `publish` would refuse after the check: a rebase, or the person's edits in the way."""
    repository = entry.workspace.repository
    _refuse_during_rebase(repository, entry.target, entry.retry_command)
    for checkout in _checkouts(repository, entry.target):
        _refuse_overlap(checkout, before, after, entry.retry_command)


def _refuse_overlap(checkout: Checkout, before: str, after: str, again: str) -> None:
    if operation := checkout.operation_in_progress():
        raise Conflict(
            f"a {operation} is in progress in {checkout.root}",
            hint=f"finish it, or end it with `{_abort_command(checkout, operation)}`, then run `{again}`",
        )
    moving = (before, after)
    if paths := sorted(
        {*checkout.staged_among(*moving), *checkout.deleted_among(*moving), *checkout.in_the_way(*moving)}
    ):
        stash = checkout.stash_command(paths)
        raise Conflict(
            f"the merge would overwrite your changes in {checkout.root}: {listed(paths)}",
            hint=f"commit them, or put them aside with `{stash}`, then run `{again}`",
        )


def _abort_command(checkout: Checkout, operation: str) -> str:
    abort = "reset" if operation == "bisect" else "--abort"
    return shlex.join(["git", "-C", str(checkout.root), operation, abort])


def _refuse_during_rebase(repository: Repository, branch: str, again: str) -> None:
    """A checkout that is rebasing the branch is detached from it, and would fail to finish."""
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in files.matching(repository.git_dir, pattern):
            if files.read_bytes(file) == os.fsencode(f"refs/heads/{branch}\n"):
                raise Conflict(
                    f"a rebase of {branch} is in progress", hint=f"finish or abort it, then run `{again}`"
                )
