"""`uninstall`: removing what `init` added. Worktrees, branches and whatever a person has edited stay."""

from contextlib import suppress
from pathlib import Path

from woodlot.clients.claude_settings import PROJECT_SETTINGS, user_settings
from woodlot.clients.hook_settings import set_hooks
from woodlot.model.results import Result
from woodlot.model.shared_names import LOCKS_FOLDER
from woodlot.model.text import counted, listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.store import record_copies
from woodlot.store.repository_state import RepositoryState, any_hooked, read_state, write_state
from woodlot.store.spares import delete_spares
from woodlot.system import files
from woodlot.system.object_backup import ObjectBackup
from woodlot.system.repository import Repository


class Uninstalled(Result, frozen=True):
    """What `uninstall` did."""

    removed: list[str]  # each file, or set of hooks, that it removed


@operation("uninstall")
def uninstall(fleet: Fleet, repository: Repository, *, user: bool) -> Uninstalled:
    """Remove a repository's spares, hooks and unedited woodlot files.

    The hooks in the user's own settings are removed too if this was the last repository, or with `user`.
    """
    root = repository.root
    removed = []
    spare_count = delete_spares(fleet.home, repository.git_dir)
    if spare_count:
        removed.append(counted(spare_count, "spare checkout"))
    ObjectBackup(repository).delete()

    with fleet.lock_repository(repository, "worktrees", "uninstalling"):
        state = read_state(fleet.home, repository.git_dir)
        if set_hooks(root / PROJECT_SETTINGS, fleet.home, {}):
            removed.append(f"the hooks in {root / PROJECT_SETTINGS}")
        removed += _delete_unedited(fleet, root, state.written)
        write_state(fleet.home, repository.git_dir, RepositoryState())

        live = [feature.name for feature in fleet.registry.read().unfinished() if feature.repo == str(root)]
        if live:
            fleet.warn(f"sessions started by hand are no longer guarded in: {listed(live)}")
        elif not record_copies.read_all(repository.git_dir):  # another fleet may still have features here
            repository.remove_exclusions()
        for name in (*state.written, PROJECT_SETTINGS, f"{LOCKS_FOLDER}/*", ".claude/worktrees/*"):
            _remove_empty_folders(root, Path(name))

    remove_user_hooks = user or not any_hooked(fleet.home)
    if remove_user_hooks and set_hooks(user_settings(fleet.env), fleet.home, {}):
        removed.append(f"the hooks in {user_settings(fleet.env)}")
    return Uninstalled(removed)


def _delete_unedited(fleet: Fleet, root: Path, written: dict[str, str]) -> list[str]:
    """Delete each file that still has the text that `init` wrote, and return their paths."""
    deleted = []
    for name, original in written.items():
        text = files.read_text(root / name)
        if text == original:
            (root / name).unlink()
            deleted.append(str(root / name))
        elif text is not None:
            fleet.report.step(f"Kept {name}, which has been edited")
    return deleted


def _remove_empty_folders(root: Path, name: Path) -> None:
    """Remove the folders between `root` and its file `name`, as far as they are empty."""
    for folder in name.parents[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()
