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
from woodlot.operations.core.wake import replace_old_supervisor, wake_for_what_waits
from woodlot.store import record_copies, status_files
from woodlot.store.launchers import install_launchers
from woodlot.store.repository_state import read_state, write_state
from woodlot.system import folders
from woodlot.system.repository import Repository


def install(fleet: Fleet, repository: Repository, config: Config) -> bool:
    """Returns whether the agent's settings changed."""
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
    """Put back what a kill, `git clean -x` or an upgrade took away. The command at hand goes on regardless."""
    contents = fleet.registry.read()
    features = contents.unfinished()
    stale = {
        feature.key
        for feature in features
        if status_files.incomplete(feature) or record_copies.is_lacking(feature)
    }
    stale |= {event["feature"] for event in fleet.registry.log.unwritten(contents.last_events)}
    if stale:
        # Taking the registry's lock appends the events, and keeps a newer view from being overwritten.
        with suppress(OSError), fleet.registry.transaction() as registry:
            for name in registry.features.keys() & stale:
                status_files.refresh(registry.features[name])
                record_copies.refresh(fleet.home, registry.features[name])
    replace_old_supervisor(fleet)
    with suppress(WoodlotError):  # a damaged queue stops only the commands that need it
        wake_for_what_waits(fleet)
    if not features:
        return
    with suppress(OSError):
        install_launchers(fleet.home)
    for repository in {fleet.repository(feature) for feature in features}:
        with suppress(OSError, WoodlotError):
            if repository.git_dir.is_dir() and read_state(fleet.home, repository.git_dir).hooked:
                set_hooks(repository.root / PROJECT_SETTINGS, fleet.home, claude_hooks(fleet.home))


@operation(JOB)
def guard_index(fleet: Fleet) -> str:
    return fleet.registry.index_for_guard()
