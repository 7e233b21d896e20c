"""A trial: validating a commit in a clean checkout, which has what set-up made and nothing else."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from woodlot.model.feature import Checks, Process
from woodlot.model.problem import Busy, Objection
from woodlot.model.text import listed
from woodlot.operations.checks.validation import Verdict, validate
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run_if_present
from woodlot.operations.worktree.set_up import set_up
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.system import environment, folders, locks, ports, processes, shared_hooks, worktrees
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.repository import Repository
from woodlot.system.snapshot import stop_passing_over

_OWNER = "trial "  # then the pid and start of the process that runs it, and the trial's own name
_EARLIER_OWNER = "merge trial"  # as an earlier release locked its one scratch worktree
_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "core.fileMode=true")


class Trial(NamedTuple):
    owner: str
    folder: Path


def try_cleanly(
    space: Workspace, what: str, commit: str, checks: Checks, variables: Environment | None = None
) -> Verdict:
    """It passes only if the very tree of `commit` did. Any other verdict has a failure."""
    with _clean_checkout(space, commit, cleans_up=bool(checks.setup)) as site:
        git = space.repository.git.at(site.folder)
        try:
            set_up(space, site, checks.setup)
        except Objection as failure:
            failure.message = f"{what} could not run: {failure.message}"
            return Verdict(None, "not run: set-up failed", failure)
        unlike = _put_back(git, commit)
        verdict = validate(space, what, checks.validation, site, variables)
        if verdict.passed is None:
            return verdict._replace(
                failure=Objection(f"{what} could not run: a clean checkout lacks its script")
            )
        stop_passing_over(git)
        if verdict.passed and (rewritten := sorted(_changed(git, commit) - unlike)):
            stale = Objection(f"{what} rewrites {listed(rewritten)}, so what passed is not what would land")
            return Verdict(False, "it rewrites tracked files", stale)
        return verdict


def _put_back(git: Git, commit: str) -> set[str]:
    """Undo what set-up did to tracked files. Returns those that git shows as changed even so, as a filter can."""
    stop_passing_over(git)
    if not _changed(git, commit):
        return set()
    git.run(*_WHOLE, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    if moved := _changed(git, commit).intersection(declared_submodules(git).values()):
        git.in_folder(git.folder).run(
            "submodule", "update", "--checkout", "--no-fetch", "--recursive", "--", *moved
        )
    return _changed(git, commit)


def _changed(git: Git, commit: str) -> set[str]:
    flags = [
        "--name-only",
        "-z",
        "--no-renames",
        "--ignore-submodules=dirty",
        "--no-ext-diff",
        "--no-textconv",
    ]
    return set(git.fields(*_WHOLE, "-c", "diff.autoRefreshIndex=true", "diff", *flags, commit, "--"))


@contextmanager
def _clean_checkout(space: Workspace, commit: str, *, cleans_up: bool) -> Iterator[Site]:
    fleet, repository = space.fleet, space.repository
    remove_dead_trials(fleet, repository)
    name, process = f"woodlot-trial-{os.urandom(4).hex()}", processes.myself()
    trial = Trial(f"{_OWNER}{process.pid} {process.started} {name}", _place(space, name))
    with ExitStack() as held:
        site = Site(trial.folder, _lease_ports(space, held), trial.owner, name)
        held.callback(remove_trial, fleet, repository, trial)
        with fleet.lock_repository(repository, "worktrees", "making a clean checkout"):
            worktrees.register(repository, trial.folder, None, commit, trial.owner)
        worktrees.check_out(repository, trial.folder, whole=True)
        yield site
        if cleans_up:
            _clean_up(space, site)


def _place(space: Workspace, name: str) -> Path:
    """Never inside the main checkout, where tools that look upward would find its packages and settings."""
    beside_the_others = space.feature.worktree.parent
    if beside_the_others.is_relative_to(space.repository.root) and not space.repository.bare:
        return space.fleet.home.trials / name
    return beside_the_others / f".{name}"  # so that `../lib` leads where it does from the worktree


def _lease_ports(space: Workspace, held: ExitStack) -> dict[str, int]:
    def leases(port: int) -> bool:
        return bool(held.enter_context(locks.try_lock(space.fleet.home.lock(f"port-{port}"), "checking")))

    names = list(space.feature.ports)
    leased = list(islice(filter(leases, ports.trial_ports()), len(names)))
    if len(leased) < len(names):
        raise Busy("no port is free for a clean checkout", hint="try again once other checks have ended")
    return dict(zip(names, leased, strict=True))


def _clean_up(space: Workspace, site: Site) -> None:
    """For what set-up started through a daemon, such as containers. What it named after the branch is the feature's."""
    variables = {"WORKTREE_BRANCH": site.compose_project}
    with suppress(Objection):
        run_if_present(space, "clean-up", space.config.cleanup_script, site=site, variables=variables)


def dead_trials(repository: Repository) -> list[Trial]:
    """Those whose command was killed, or that could not be emptied."""
    found = []
    for admin_dir, owner in worktrees.locked_for(repository).items():
        if owner.startswith(_OWNER):
            _, pid, started, _ = owner.split(" ")
            dead = not processes.alive(Process(int(pid), started))
        else:
            dead = owner == _EARLIER_OWNER
        if dead:
            found.append(Trial(owner, worktrees.folder_of(admin_dir) or admin_dir))
    return found


def remove_dead_trials(fleet: Fleet, repository: Repository) -> None:
    for trial in dead_trials(repository):
        remove_trial(fleet, repository, trial)


def remove_trial(fleet: Fleet, repository: Repository, trial: Trial, *, give_up: bool = False) -> list[str]:
    """Returns what could not be deleted. git keeps such a trial, for the next to try again, unless we `give_up`."""
    processes.end(processes.with_descendants(processes.tagged(environment.OWNER, trial.owner)), grace=2)
    shared_hooks.release(repository, trial.folder, drop=True)
    if stuck := folders.delete(trial.folder):
        fleet.warn(f"could not delete {listed(stuck, 3)} from a scratch worktree; see `woodlot doctor`")
    if give_up or not stuck:
        with fleet.lock_repository(repository, "worktrees", "removing a clean checkout"):
            worktrees.delete(repository, trial.folder, trial.owner)
    return stuck
