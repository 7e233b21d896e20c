"""Validating a merged result in a worktree of its own, before the target moves."""

from pathlib import Path

from woodlot.operations.check_slots import check_slot
from woodlot.operations.run_scripts import run_if_present
from woodlot.operations.set_up import set_up
from woodlot.operations.workspace import Workspace
from woodlot.system import worktrees

_OWNER = "merge trial"


def validate_aside(space: Workspace, commit: str, target: str) -> None:
    """Needs the repository's landing lock, which makes the trial folder ours."""
    script = space.validation_command
    if not script:
        return
    fleet, repository = space.fleet, space.repository
    fleet.report.step(f"{target} has moved, so the merged result is checked first")
    folder = _folder(space)
    try:
        with fleet.lock_repository(repository, "worktrees", "making a merge trial"):
            worktrees.register(repository, folder, None, commit, _OWNER)
        worktrees.check_out(folder)
        set_up(space, folder)
        with check_slot(space):
            run_if_present(
                space,
                "validation of the merged result",
                script,
                folder=folder,
                variables={"MERGE_TARGET": target},
            )
    finally:
        remove_trial(space)


def remove_trial(space: Workspace) -> None:
    with space.fleet.lock_repository(space.repository, "worktrees", "removing a merge trial"):
        worktrees.delete(space.repository, _folder(space), _OWNER)


def _folder(space: Workspace) -> Path:
    # No feature's folder starts with a dot, and repositories may share a worktree_dir.
    name = space.fleet.home.repository(space.repository.git_dir).name
    return space.repository.worktree_folder(space.config.worktree_dir) / f".woodlot-trial-{name}"
