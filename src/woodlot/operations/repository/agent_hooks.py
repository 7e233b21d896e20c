"""Putting woodlot's hooks into a repository, and keeping them there."""

from contextlib import suppress

from woodlot.clients.claude_settings import PROJECT_SETTINGS, claude_hooks
from woodlot.clients.hook_settings import set_hooks
from woodlot.model.errors import WoodlotError
from woodlot.model.guard.permissions import JOB
from woodlot.model.settings.config import Config
from woodlot.model.shared_names import LOCKS_FOLDER, REQUEST_FOLDER
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.wake import replace_old_supervisor, wake_if_work_waits
from woodlot.store import record_copies, status_files
from woodlot.store.launchers import install_launchers, repair_python_link
from woodlot.store.registry import Contents
from woodlot.store.repository_state import read_state, write_state
from woodlot.system import folders
from woodlot.system.repository import Repository


def install_hooks(fleet: Fleet, repository: Repository, config: Config) -> bool:
    """Install the launchers and the repository's hooks, and hide woodlot's files from git.

    Return whether the agent's settings file changed.
    """
    install_launchers(fleet.home)
    hidden = [
        PROJECT_SETTINGS,
        f"{LOCKS_FOLDER}/",
        f"{REQUEST_FOLDER}/",
        config.status_file_path,
    ]
    worktrees = repository.worktree_folder(config.worktree_dir)
    if worktrees.is_relative_to(repository.root) and worktrees != repository.root:
        hidden.append(f"{worktrees.relative_to(repository.root)}/")
    with fleet.lock_repository(repository, "worktrees", "installing hooks"):
        folders.make_private(repository.own_folder)
        record_copies.note_git_dir(fleet.home, repository.git_dir)
        repository.exclude(hidden)
        changed = set_hooks(repository.root / PROJECT_SETTINGS, fleet.home, claude_hooks(fleet.home))
        state = read_state(fleet.home, repository.git_dir)
        write_state(fleet.home, repository.git_dir, state.with_hooks())
    return changed


@query
def repair(fleet: Fleet) -> None:
    """Put back the derived files, hooks and supervisor that a kill, `git clean -x` or an upgrade took away.

    This runs before a command, which goes on even if something cannot be put back.
    """
    contents = fleet.registry.read()
    features = contents.unfinished()
    _refresh_derived_files(fleet, contents)
    replace_old_supervisor(fleet)
    with suppress(WoodlotError):  # a damaged queue stops only the commands that need it
        wake_if_work_waits(fleet)
    if not features:
        with suppress(OSError):
            repair_python_link(fleet.home)
        return

    with suppress(OSError):
        install_launchers(fleet.home)
    for repository in {fleet.repository(feature) for feature in features}:
        with suppress(OSError, WoodlotError):
            if repository.git_dir.is_dir() and read_state(fleet.home, repository.git_dir).hooked:
                set_hooks(repository.root / PROJECT_SETTINGS, fleet.home, claude_hooks(fleet.home))


def _refresh_derived_files(fleet: Fleet, contents: Contents) -> None:
    """Write the status files, record copies and events that are missing, or that a killed command did not finish."""
    stale_keys = {
        feature.key
        for feature in contents.unfinished()
        if status_files.any_missing(feature) or record_copies.needs_copy(feature)
    }
    stale_keys |= {event["feature"] for event in fleet.registry.log.unwritten(contents.last_events)}
    if not stale_keys:
        return

    # Taking the registry's lock appends the events, and keeps a newer file from being overwritten.
    with suppress(OSError), fleet.registry.transaction() as registry:
        for key in registry.features.keys() & stale_keys:
            status_files.refresh(registry.features[key])
            record_copies.refresh(fleet.home, registry.features[key])


@operation(JOB)
def guard_index(fleet: Fleet) -> str:
    """Return an up-to-date index of the registry, for a hook that found its own to be stale."""
    return fleet.registry.index_for_guard()
