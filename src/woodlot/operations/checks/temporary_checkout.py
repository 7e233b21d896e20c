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
from woodlot.operations.checks.peers import Peers
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Site, Workspace, as_group
from woodlot.operations.worktree.scripts import run_if_present
from woodlot.system import environment, folders, locks, ports, processes, shared_hooks, worktrees
from woodlot.system.repository import Repository

_NAME = "woodlot-trial-"  # then some random digits
_OWNER = "trial "  # then the pid and start of the process that runs it, and the trial's own name


class Trial(NamedTuple):
    """A temporary checkout, and the tag that marks its worktree and its processes."""

    owner: str
    folder: Path


@contextmanager
def temporary_checkouts(
    workspace: Workspace, commit: str, peers: Peers, place: Path | None = None
) -> Iterator[dict[Workspace, Site]]:
    """Check a commit and its peers out whole, and yield their sites. Afterwards, remove them and end their processes.

    They go in `place` or a folder of their own, and lie relative to each other as the worktrees do.
    """
    commits = {workspace: commit} | {peer.workspace: peer.commit for peer in peers}
    name = f"{_NAME}{os.urandom(4).hex()}"
    outer_folder = place or trial_folder(workspace, name)
    with ExitStack() as held:
        if peers:
            held.callback(folders.delete, outer_folder)
        sites = {}
        for member in workspace.members:
            folder = folder_in(member, outer_folder)
            sites[member] = _check_out(member, commits[member], folder, name, held)
        yield as_group(sites)


@contextmanager
def temporary_checkout(workspace: Workspace, commit: str) -> Iterator[Site]:
    """Do what `temporary_checkouts` does, for a feature that is known to have one repository."""
    with temporary_checkouts(workspace, commit, peers=()) as sites:
        yield sites[workspace]


def _check_out(workspace: Workspace, commit: str, folder: Path, name: str, held: ExitStack) -> Site:
    """Make one checkout of the trial called `name`, which lasts until `held` is closed."""
    fleet, repository = workspace.fleet, workspace.repository
    process = processes.myself()
    remove_dead_trials(fleet, repository)
    trial = Trial(f"{_OWNER}{process.pid} {process.started} {name}", folder)
    compose_project = name if workspace.feature.is_lead else f"{name}-{workspace.members.index(workspace)}"
    site = Site(folder, _lease_ports(workspace, held), trial.owner, compose_project)
    held.callback(_remove, fleet, repository, trial)
    with fleet.lock_repository(repository, "worktrees", "making a fresh checkout"):
        worktrees.register(repository, folder, None, commit, trial.owner)
    worktrees.check_out(repository, folder, whole=True)
    return site


def trial_folder(workspace: Workspace, name: str) -> Path:
    """Return the folder for the temporary checkouts of this name."""
    lead = workspace.lead
    beside_the_others = lead.feature.outer_folder(lead.feature.worktree).parent
    # Inside a main checkout, tools that look upward would find its packages and settings.
    for member in workspace.members:
        if beside_the_others.is_relative_to(member.repository.root) and not member.repository.bare:
            return workspace.fleet.home.trials / name
    # There, `../lib` leads where it does from the worktree. Its name has no dot: some tools skip hidden paths.
    return beside_the_others / name


def folder_in(workspace: Workspace, outer_folder: Path) -> Path:
    """Return where a member's checkout goes in a trial's folder. With one repository, it is that folder."""
    feature = workspace.feature
    return outer_folder / feature.member.path if feature.group else outer_folder


def _lease_ports(workspace: Workspace, held: ExitStack) -> dict[str, int]:
    """Reserve a free port for each of the feature's port names, until `held` is closed."""

    def try_lease(port: int) -> bool:
        return bool(held.enter_context(locks.try_lock(workspace.fleet.home.lock(f"port-{port}"), "checking")))

    names = list(workspace.feature.ports)
    leased = list(islice(filter(try_lease, ports.trial_ports()), len(names)))
    if len(leased) < len(names):
        raise Busy("no port is free for a fresh checkout", hint="try again once other checks have ended")
    return dict(zip(names, leased, strict=True))


def clean_up_after(workspace: Workspace, site: Site) -> None:
    """Run the clean-up script for a temporary checkout, to stop what set-up started, such as containers."""
    # Whatever is named after the real branch belongs to the feature, and must stay.
    variables = {"WORKTREE_BRANCH": site.compose_project}
    with suppress(CheckError):
        run_if_present(workspace, "clean-up", workspace.config.cleanup_script, site=site, variables=variables)


def dead_trials(repository: Repository) -> list[Trial]:
    """Return the temporary checkouts whose command was killed, or that could not be deleted."""
    trials = []
    for admin_dir, owner in worktrees.lock_owners(repository).items():
        if not owner.startswith(_OWNER):
            continue
        _, pid, started, _ = owner.split(" ")
        if not processes.alive(Process(int(pid), started)):
            trials.append(Trial(owner, worktrees.folder_of(admin_dir) or admin_dir))
    return trials


def remove_dead_trials(fleet: Fleet, repository: Repository) -> None:
    for trial in dead_trials(repository):
        remove_dead_trial(fleet, repository, trial)


def remove_dead_trial(
    fleet: Fleet, repository: Repository, trial: Trial, *, give_up: bool = False
) -> list[str]:
    """Remove a dead trial, unless another command has done so meanwhile. Return what could not be deleted."""
    with fleet.lock_repository(repository, "dead-trials", "clearing up after a killed check"):
        if trial not in dead_trials(repository):
            return []
        stuck = _remove(fleet, repository, trial, give_up=give_up)
    for parent in trial.folder.parents:
        if parent.name.startswith(_NAME):  # it held the checkouts of several repositories
            folders.delete_empty_parents(trial.folder, up_to=parent)
    return stuck


def _remove(fleet: Fleet, repository: Repository, trial: Trial, *, give_up: bool = False) -> list[str]:
    """End a trial's processes, delete its checkout, and return the paths that could not be deleted.

    If any are left, the worktree stays registered for a later attempt, unless `give_up` is set.
    """
    tagged = set(processes.tagged(environment.OWNER, trial.owner))
    processes.end(processes.without_fleet_services(processes.with_descendants(tagged), tagged), grace=2)
    shared_hooks.repoint_hooks(repository, trial.folder, drop=True)
    stuck = folders.delete(trial.folder)
    if stuck:
        fleet.warn(f"could not delete {listed(stuck, 3)} from a scratch worktree; see `woodlot doctor`")
    if give_up or not stuck:
        with fleet.lock_repository(repository, "worktrees", "removing a fresh checkout"):
            worktrees.delete(repository, trial.folder, trial.owner)
    return stuck
