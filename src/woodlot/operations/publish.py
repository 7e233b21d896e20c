"""Moving the target branch, and the checkout that has it, so that a kill at any point can be made good."""

import os
from contextlib import ExitStack

from msgspec.structs import replace

from woodlot.model import transitions
from woodlot.model.feature import Feature, Landing
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.text import listed
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.workspace import Workspace
from woodlot.system import clock, files
from woodlot.system.checkout import Checkout
from woodlot.system.repository import Repository


class TargetMoved(Exception):
    """Someone else moved the target after the result was built."""


def publish(space: Workspace, landing: Landing) -> None:
    """Needs the repository's landing lock."""
    git, again = space.repository.git, command("merge", space.feature.name)
    _refuse_during_rebase(space.repository, landing.target, again)
    space.update(lambda feature: replace(feature, landing=landing))
    try:
        with ExitStack() as locked:
            for checkout in _checkouts(space.repository, landing.target):
                locked.enter_context(checkout.index_locked())
                if (
                    git.tip(landing.target) != landing.before
                    or checkout.git.current_branch() != landing.target
                ):
                    raise TargetMoved
                _refuse_overlap(checkout, landing, again)
            _swap(space, landing)
            space.feature = _settle(space.fleet, space.feature)
    except BaseException:
        # Whether the branch moved decides it, so Ctrl-C too ends in a merge that is whole or not made.
        space.feature = _settle(space.fleet, space.fleet.current(space.feature))
        raise


def finish_interrupted(fleet: Fleet, repository: Repository) -> None:
    """Settle any merge in this repository that was killed. Needs the repository's landing lock."""
    for feature in fleet.registry.read().unfinished():
        if feature.git_dir == str(repository.git_dir):
            _settle(fleet, feature)


def _swap(space: Workspace, landing: Landing) -> None:
    git = space.repository.git
    try:
        git.move_branch(
            landing.target, old=landing.before, new=landing.after, reason=f"merge {space.feature.name}"
        )
    except Problem:
        if git.tip(landing.target) not in (landing.before, landing.after):
            raise TargetMoved from None
        raise


def _settle(fleet: Fleet, feature: Feature) -> Feature:
    """Finish a recorded landing if the target has it, and forget it if not."""
    landing, repository = feature.landing, repository_of(feature)
    if landing is None or feature.phase is not Phase.REVIEW:
        return feature
    tip = repository.git.tip(landing.target)
    for checkout in _checkouts(repository, landing.target):
        if tip == landing.after:
            with checkout.index_locked():
                kept = checkout.in_the_way(landing.before, landing.after)
                checkout.move(landing.before, landing.after, keep=kept)
            if kept:
                fleet.report.warn(
                    f"{listed(kept)} changed in {checkout.root} during the merge, and stayed as you had them"
                )
        checkout.unlock_index()
    if tip is None or not repository.git.is_ancestor(landing.after, tip):
        return fleet.update(feature, lambda now: replace(now, landing=None))
    return fleet.update(
        feature, lambda now: transitions.merge(replace(now, target=landing.target), clock.now())
    )


def _checkouts(repository: Repository, branch: str) -> list[Checkout]:
    having = (worktree.path for worktree in repository.worktrees() if worktree.branch == branch)
    return [Checkout(path) for path in having if (path / ".git").exists()]


def _refuse_overlap(checkout: Checkout, landing: Landing, again: str) -> None:
    if operation := checkout.operation_in_progress():
        raise Problem(
            f"a {operation} is in progress in {checkout.root}", hint=f"finish or abort it, then run `{again}`"
        )
    moving = landing.before, landing.after
    if paths := sorted({*checkout.staged_among(*moving), *checkout.in_the_way(*moving)}):
        raise Problem(
            f"the merge would overwrite your changes in {checkout.root}: {listed(paths)}",
            hint=f"commit them or move them away, then run `{again}`",
        )


def _refuse_during_rebase(repository: Repository, branch: str, again: str) -> None:
    """A checkout that is rebasing the branch is detached from it, and would fail to finish."""
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in repository.git_dir.glob(pattern):
            if files.read_bytes(file) == os.fsencode(f"refs/heads/{branch}\n"):
                raise Problem(
                    f"a rebase of {branch} is in progress", hint=f"finish or abort it, then run `{again}`"
                )
