"""Taking back what `init` put in. Worktrees, branches and whatever a person has edited stay."""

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
from woodlot.system.repository import Repository


class Uninstalled(Result, frozen=True):
    """What `uninstall` did."""

    removed: list[str]  # each file, or set of hooks, that it took back


@operation("uninstall")
def uninstall(fleet: Fleet, repository: Repository, *, user: bool) -> Uninstalled:
    """The user-wide hooks go with the last repository, or with `user`."""
    root, removed = repository.root, []
    if dropped := delete_spares(fleet.home, repository.git_dir):
        removed.append(counted(dropped, "spare checkout"))
    with fleet.lock_repository(repository, "worktrees", "uninstalling"):
        state = read_state(fleet.home, repository.git_dir)
        if set_hooks(root / PROJECT_SETTINGS, fleet.home, {}):
            removed.append(f"the hooks in {root / PROJECT_SETTINGS}")
        for name, text in state.written.items():
            if (present := files.read_text(root / name)) == text:
                (root / name).unlink()
                removed.append(str(root / name))
            elif present is not None:
                fleet.report.step(f"Kept {name}, which has been edited")
        write_state(fleet.home, repository.git_dir, RepositoryState())
        if live := [
            feature.name for feature in fleet.registry.read().unfinished() if feature.repo == str(root)
        ]:
            fleet.warn(f"sessions started by hand are no longer guarded in: {listed(live)}")
        elif not record_copies.read_all(repository.git_dir):  # another fleet may still have features here
            repository.remove_exclusions()
        for name in (*state.written, PROJECT_SETTINGS, f"{LOCKS_FOLDER}/*", ".claude/worktrees/*"):
            _remove_empty_folders(root, Path(name))
    if (user or not any_hooked(fleet.home)) and set_hooks(user_settings(fleet.env), fleet.home, {}):
        removed.append(f"the hooks in {user_settings(fleet.env)}")
    return Uninstalled(removed)


def _remove_empty_folders(root: Path, name: Path) -> None:
    for folder in name.parents[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()
