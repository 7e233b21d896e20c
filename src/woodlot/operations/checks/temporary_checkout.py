"""A checkout that belongs to no feature, with ports and processes of its own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import Busy, CheckError
from woodlot.model.features.record import Process
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run_if_present
from woodlot.system import environment, folders, locks, ports, processes, shared_hooks, worktrees
from woodlot.system.repository import Repository

_OWNER = "trial "  # then the pid and start of the process that runs it, and the trial's own name


class Trial(NamedTuple):
    owner: str
    folder: Path


@contextmanager
def temporary_checkout(workspace: Workspace, commit: str, place: Path | None = None) -> Iterator[Site]:
    """Check a commit out whole, in `place` or a folder of its own. Afterwards, remove that and end its processes."""
    fleet, repository, process = workspace.fleet, workspace.repository, processes.myself()
    remove_dead_trials(fleet, repository)
    name = f"woodlot-trial-{os.urandom(4).hex()}"
    trial = Trial(f"{_OWNER}{process.pid} {process.started} {name}", place or place_for(workspace, name))
    with ExitStack() as held:
        site = Site(trial.folder, _lease_ports(workspace, held), trial.owner, name)
        held.callback(_remove, fleet, repository, trial)
        with fleet.lock_repository(repository, "worktrees", "making a fresh checkout"):
            worktrees.register(repository, trial.folder, None, commit, trial.owner)
        worktrees.check_out(repository, trial.folder, whole=True)
        yield site


def place_for(workspace: Workspace, name: str) -> Path:
    """Never inside the main checkout, where tools that look upward would find its packages and settings."""
    beside_the_others = workspace.feature.worktree.parent
    if beside_the_others.is_relative_to(workspace.repository.root) and not workspace.repository.bare:
        return workspace.fleet.home.trials / name
    # There, `../lib` leads where it does from the worktree. Its name has no dot: some tools skip hidden paths.
    return beside_the_others / name


def _lease_ports(workspace: Workspace, held: ExitStack) -> dict[str, int]:
    def leases(port: int) -> bool:
        return bool(held.enter_context(locks.try_lock(workspace.fleet.home.lock(f"port-{port}"), "checking")))

    names = list(workspace.feature.ports)
    leased = list(islice(filter(leases, ports.trial_ports()), len(names)))
    if len(leased) < len(names):
        raise Busy("no port is free for a fresh checkout", hint="try again once other checks have ended")
    return dict(zip(names, leased, strict=True))


def clean_up_after(workspace: Workspace, site: Site) -> None:
    """For what set-up started through a daemon, such as containers. What it named after the branch is the feature's."""
    variables = {"WORKTREE_BRANCH": site.compose_project}
    with suppress(CheckError):
        run_if_present(workspace, "clean-up", workspace.config.cleanup_script, site=site, variables=variables)


def dead_trials(repository: Repository) -> list[Trial]:
    """Those whose command was killed, or that could not be emptied."""
    found = []
    for admin_dir, owner in worktrees.locked_for(repository).items():
        if not owner.startswith(_OWNER):
            continue
        _, pid, started, _ = owner.split(" ")
        if not processes.alive(Process(int(pid), started)):
            found.append(Trial(owner, worktrees.folder_of(admin_dir) or admin_dir))
    return found


def remove_dead_trials(fleet: Fleet, repository: Repository) -> None:
    for trial in dead_trials(repository):
        remove_dead_trial(fleet, repository, trial)


def remove_dead_trial(
    fleet: Fleet, repository: Repository, trial: Trial, *, give_up: bool = False
) -> list[str]:
    """Since it was found, another command may have removed it."""
    with fleet.lock_repository(repository, "dead-trials", "clearing up after a killed check"):
        return _remove(fleet, repository, trial, give_up=give_up) if trial in dead_trials(repository) else []


def _remove(fleet: Fleet, repository: Repository, trial: Trial, *, give_up: bool = False) -> list[str]:
    """Returns what could not be deleted. git keeps such a trial, for the next to try again, unless we `give_up`."""
    processes.end(processes.with_descendants(processes.tagged(environment.OWNER, trial.owner)), grace=2)
    shared_hooks.release(repository, trial.folder, drop=True)
    if stuck := folders.delete(trial.folder):
        fleet.warn(f"could not delete {listed(stuck, 3)} from a scratch worktree; see `woodlot doctor`")
    if give_up or not stuck:
        with fleet.lock_repository(repository, "worktrees", "removing a fresh checkout"):
            worktrees.delete(repository, trial.folder, trial.owner)
    return stuck
