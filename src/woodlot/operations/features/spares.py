"""Spare checkouts, which are made ahead so that a new feature need not wait for one."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from woodlot.model.config import Config
from woodlot.model.problem import BadInput, Objection, WrongState
from woodlot.model.results import Result
from woodlot.model.transitions import origins
from woodlot.operations.checks import shelving
from woodlot.operations.checks.memory import digest, surroundings
from woodlot.operations.checks.scratch import clean_up_after, scratch_worktree
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.features.new_record import Order, draft_feature, port_names
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree.set_up import set_up
from woodlot.store.launchers import background_command
from woodlot.store.settings import CONFIG_FILE, read_settings
from woodlot.store.shelves import Kept, Shelf, shelf_of
from woodlot.system import folders, locks, programs, worktrees
from woodlot.system.repository import Repository

_SPARE = "spare-"


class Warmed(Result, frozen=True):
    """What `warm` did."""

    spares: int  # how many are ready
    made: int  # how many of them it made


@operation("warm")
def warm(fleet: Fleet, repository: Repository) -> Warmed:
    settings = read_settings(fleet.home, repository)
    if not settings.config.spares:
        raise BadInput("this repository keeps no spares", hint=f"set `spares = 2` or so in {CONFIG_FILE}")
    if repository.git.is_sparse():
        raise WrongState(
            "spares do not work with a sparse checkout",
            hint="`git sparse-checkout disable`, or set `spares = 0`",
        )
    require_trust(fleet, repository, settings)
    ready = made = 0
    for shelf in _shelves(fleet, repository, settings.config.spares):
        with fleet.lock(shelf.lock, repository, "making a spare"):
            if not _holds_one(shelf):
                _make(_stand_in(fleet, repository, settings.config), shelf)
                made += _holds_one(shelf)
            ready += _holds_one(shelf)
    return Warmed(ready, made)


def fill_from_spare(space: Workspace) -> bool:
    """Into the feature's empty worktree. Returns whether there was one to take."""
    if space.repository.git.is_sparse():
        return False
    commit = (
        space.feature.base_commit
        if space.feature.own_branch
        else space.repository.git.at(space.feature.worktree).head()
    )
    for shelf in _shelves(space.fleet, space.repository, space.config.spares):
        with locks.try_lock(shelf.lock, "taking a spare") as held:
            if held and (kept := shelf.read()) and kept.whole:
                setup = space.setup_script if kept.installs else ""
                made_with = digest(setup, surroundings(space)) if kept.installs else ""
                if taken := shelving.take(
                    space, shelf, space.feature.worktree, commit, made_with, setup, whole=False
                ):
                    space.files.add_made_by_scripts(set(taken.installs))
                    return True
    return False


def refill(space: Workspace) -> None:
    """In the background, with the environment that the feature's own set-up has."""
    fleet = space.fleet
    if not fleet.caller.sandboxed and not space.repository.git.is_sparse():
        with suppress(OSError):
            args = background_command(fleet.home, "warm", str(space.repository.git_dir))
            programs.detach(["nice", *args], env=fleet.env, log=fleet.home.supervisor_log)


def _shelves(fleet: Fleet, repository: Repository, count: int) -> list[Shelf]:
    return [shelf_of(fleet.home, repository.git_dir, f"{_SPARE}{number}") for number in range(count)]


def _holds_one(shelf: Shelf) -> bool:
    kept = shelf.read()
    return kept is not None and kept.whole and Path(kept.place, "index").exists()


def _stand_in(fleet: Fleet, repository: Repository, config: Config) -> Workspace:
    """Scripts are run for a feature. This one has no record."""
    draft = draft_feature(repository, Order("woodlot-spare"), config, resolve_base(repository, "", config))
    ports = dict.fromkeys(port_names(config), 0)
    space = Workspace(
        fleet, origins.stand_in(draft, f"spares-{fleet.home.repository(repository.git_dir).name}", ports)
    )
    space.files.create()
    return space


def _make(space: Workspace, shelf: Shelf) -> None:
    repository, commit = space.repository, space.feature.base_commit
    with scratch_worktree(space, commit) as site:
        worktrees.check_out(repository, site.folder)
        installs = _install(space, site) if space.setup_script else ()
        made_with = digest(space.setup_script, surroundings(space))
        kept = Kept(
            str(_place(space, shelf)), True, commit, installs, made_with, shelving.conversions(repository)
        )
        shelving.shelve(space, site, shelf, kept, time.time_ns())
    if _holds_one(shelf):
        shelving.settle(repository, kept)


def _install(space: Workspace, site: Site) -> tuple[str, ...]:
    """What set-up made, if it can be moved. The feature's own set-up runs in any case, and finds it there."""
    git = space.repository.git.at(site.folder)
    try:
        set_up(space, site, space.setup_script)
    except Objection as failure:
        space.fleet.warn(f"a spare has no installs: {failure.message}")
        return ()
    finally:
        clean_up_after(space, site)
    made = shelving.installs_in(space, git)
    # A virtual environment has its path all through it. Part of an install could pass for the whole, so none is kept.
    own = [site.compose_project, space.feature.branch]
    ports = [str(port) for port in site.ports.values()]
    movable = not any(
        folders.mentions(site.folder / path, own if path.endswith("/") else own + ports) for path in made
    )
    # What git does not ignore would pass for work.
    all_ignored = not git.fields("ls-files", "-z", "--others", "--exclude-standard")
    return tuple(sorted(made)) if movable and all_ignored else ()


def _place(space: Workspace, shelf: Shelf) -> Path:
    """On the worktrees' file system, and where no tool crawls it."""
    repository, beside = space.repository, space.feature.worktree.parent
    owner = zlib.crc32(os.fsencode(shelf.lock))
    name = f"woodlot-shelf-{shelf.name}-{owner:08x}"
    return repository.own_folder / name if beside.is_relative_to(repository.root) else beside / f".{name}"
