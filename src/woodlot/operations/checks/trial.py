"""A trial: validating a commit in a clean checkout, which has what set-up made and nothing else.

Each repository has one warm checkout for this, in which set-up finds its installs from the last time.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from woodlot.model.feature import Checks
from woodlot.model.problem import Objection
from woodlot.operations.checks import shelving
from woodlot.operations.checks.memory import ALONE, Memory, digest, reused, trial_place
from woodlot.operations.checks.scratch import clean_up_after, scratch_worktree
from woodlot.operations.checks.validation import Verdict, could_not_run, lacks_its_script, rewrote, validate
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.check_slots import AHEAD, end_check_ahead
from woodlot.operations.worktree.set_up import set_up
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.store.shelves import WARM, Kept, Shelf, shelf_of
from woodlot.system import locks, tracked_files, worktrees
from woodlot.system.git import Git

_SETTING_UP_AHEAD = "setting up ahead"


def try_cleanly(space: Workspace, what: str, commit: str, checks: Checks, *, target: str = "") -> Verdict:
    """It passes only if the very tree of `commit` did. Any other verdict has a failure, which a cold checkout had."""
    return _remembering(space, what, commit, checks, target, lambda run: _confirmed(run, run(False)))


def try_quickly(space: Workspace, what: str, commit: str, checks: Checks, *, target: str) -> Verdict:
    """A failure may be the warm checkout's, or a flaky test's, so nothing may be blamed on it."""
    return _remembering(space, what, commit, checks, target, lambda run: run(False))


def try_again(
    space: Workspace, what: str, commit: str, checks: Checks, *, target: str, flaky: bool
) -> Verdict:
    """After a failure, in a cold checkout. `flaky`: it was the check that failed, and not set-up."""
    return _remembering(space, what, commit, checks, target, lambda run: run(True)._replace(flaky=flaky))


def try_alone(space: Workspace, tip: str, checks: Checks, target: str) -> Verdict:
    """Whether the target passes now. Blame rests on it, so only a result from within this command counts."""
    if failed := failed_alone(space, tip, checks):
        return failed
    what = f"validation of {target} alone"
    verdict = _remembering(
        space, what, tip, checks, target, lambda run: _confirmed(run, run(False)), space.fleet.began
    )
    if verdict.failure:
        Memory(space, space.repository.git.tree_of(tip), checks).remember(ALONE, verdict)
    return verdict


def failed_alone(space: Workspace, tip: str, checks: Checks) -> Verdict | None:
    known = Memory(space, space.repository.git.tree_of(tip), checks).recall(ALONE, since=space.fleet.began)
    return Verdict(False, known.summary, Objection(known.message, output=known.output)) if known else None


def _confirmed(run: Callable[[bool], Verdict], verdict: Verdict) -> Verdict:
    return run(True) if verdict.failure and verdict.warm else verdict


def _remembering(
    space: Workspace,
    what: str,
    commit: str,
    checks: Checks,
    target: str,
    decide: Callable[[Callable[[bool], Verdict]], Verdict],
    since: float = 0,
) -> Verdict:
    memory, place = Memory(space, space.repository.git.tree_of(commit), checks), trial_place(target)
    with memory.turn(place):
        if known := memory.recall(place, since=since):
            return reused(space, what, known)
        trial = _Trial(space, what, commit, checks, target, digest(checks.setup, memory.surroundings))
        memory.remember(place, verdict := decide(trial.run))
        return verdict


class _Trial(NamedTuple):
    space: Workspace
    what: str
    commit: str
    checks: Checks
    target: str
    made_with: str

    def run(self, cold: bool) -> Verdict:
        space, name = self.space, warm_name(self.space)
        if space.config.check_runner:
            from woodlot.operations.checks.runner import try_on_runner  # most repositories have none

            return try_on_runner(space, self.what, self.commit, self.checks, self.target)
        with (
            _warm_shelf(space) as (shelf, once_set_up),
            scratch_worktree(space, self.commit, name if shelf else "") as site,
        ):
            # Installs hold absolute paths, so they are of use only where they were made.
            shelf = shelf if site.compose_project == name else None
            kept = None
            if shelf and not cold:
                kept = shelving.take(
                    space, shelf, site.folder, self.commit, self.made_with, self.checks.setup, whole=True
                )
            if kept is None:
                worktrees.check_out(space.repository, site.folder, whole=True)
            verdict = self._set_up_and_judge(site, shelf, once_set_up)
            return verdict._replace(warm=kept is not None and bool(kept.installs))

    def _set_up_and_judge(self, site: Site, shelf: Shelf | None, once_set_up: Callable[[], None]) -> Verdict:
        space, git = self.space, self.space.repository.git.at(site.folder)
        with ExitStack() as afterwards:
            try:
                set_up(space, site, self.checks.setup)
            except Objection as failure:
                clean_up_after(space, site)
                return could_not_run(self.what, failure)
            if shelf:
                installs = tuple(sorted(shelving.installs_in(space, git))) if self.checks.setup else ()
                kept = Kept(
                    str(_shelf_place(space, shelf, site)),
                    True,
                    self.commit,
                    installs,
                    self.made_with,
                    shelving.conversions(space.repository),
                )
                afterwards.callback(shelving.shelve, space, site, shelf, kept, time.time_ns())
            if self.checks.setup:
                afterwards.callback(clean_up_after, space, site)
            once_set_up()
            return self._judge(site, git)

    def _judge(self, site: Site, git: Git) -> Verdict:
        unlike = tracked_files.put_back(git, self.commit, declared_submodules(git).values())
        variables = {"MERGE_TARGET": self.target} if self.target else {}
        verdict = validate(self.space, self.what, self.checks.validation, site, variables)
        if verdict.passed is None:
            return lacks_its_script(self.what)
        if verdict.passed and (rewritten := sorted(tracked_files.changed(git, self.commit) - unlike)):
            return rewrote(self.what, rewritten)
        return verdict


def warm_name(space: Workspace) -> str:
    return f"woodlot-trial-{digest(str(space.fleet.home.path), str(space.repository.git_dir))[:8]}"


def _shelf_place(space: Workspace, shelf: Shelf, site: Site) -> Path:
    """On the checkout's own file system."""
    if site.folder.parent == space.fleet.home.trials:
        return shelf.own_place
    return site.folder.with_name(site.folder.name.replace("woodlot-trial-", "woodlot-shelf-"))


@contextmanager
def _warm_shelf(space: Workspace) -> Iterator[tuple[Shelf | None, Callable[[], None]]]:
    """None if another trial is using it. Also yields what to call when set-up is over.

    A check ahead is ended for it, but not before then: the rest of its set-up is quicker than a cold one.
    """
    shelf = shelf_of(space.fleet.home, space.repository.git_dir, WARM)
    if not space.ahead:
        while (holder := locks.holder(shelf.lock)) and holder.purpose == _SETTING_UP_AHEAD:
            time.sleep(0.1)
        end_check_ahead(shelf.lock)
    with locks.try_lock(shelf.lock, _SETTING_UP_AHEAD if space.ahead else "checking") as held:
        yield shelf if held else None, lambda: held.describe(AHEAD) if held and space.ahead else None
