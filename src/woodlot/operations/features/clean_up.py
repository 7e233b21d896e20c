"""Running the user's scripts before a removal.

A removal can be undone, so any of the work that such a script changes or deletes is put back afterwards.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.unsaved_files import preserving_unsaved_files
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.checkpoints import list_checkpoints, savable_snapshot, save_checkpoint
from woodlot.system import files
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import Entry, raw_diff

# A file in a worktree's git directory. While a script runs, it has the number of the checkpoint from before.
_RUNNING_MARKER = "woodlot-clean-up"


def run_pre_cleaned_hook(workspace: Workspace) -> None:
    """Run the hook that is configured to run before the `cleaned` phase, if there is one."""
    if workspace.config.hook("pre", Phase.CLEANED):
        with _preserving_work(workspace):
            scripts.run_pre_hook(workspace, Phase.CLEANED)


def run_clean_up(workspace: Workspace) -> None:
    """Run `cleanup_script`, once the work has been saved. A failure is a warning, so the removal goes on."""
    try:
        if workspace.exists and workspace.config.cleanup_script:
            with _preserving_work(workspace):
                scripts.run_if_present(workspace, "clean-up", workspace.config.cleanup_script)
    except WoodlotError as error:
        workspace.fleet.warn(f"clean-up did not finish: {error.report()}")


@contextmanager
def _preserving_work(workspace: Workspace) -> Iterator[None]:
    """Undo the block's changes to the files of each of the feature's worktrees. Files that it adds stay."""
    with ExitStack() as during:
        for member in workspace.members:
            if member.exists:
                during.enter_context(_preserving_worktree(member))
        yield


@contextmanager
def _preserving_worktree(workspace: Workspace) -> Iterator[None]:
    """Save a checkpoint, and put one worktree's files back after the block."""
    marker = workspace.git.path(_RUNNING_MARKER)
    _undo_deletions_of_killed_script(workspace, marker)
    checkpoint = save_checkpoint(workspace, "before clean-up", staged_too=True)
    assert checkpoint is not None  # the worktree exists
    files.write_atomically(marker, str(checkpoint.number).encode())
    try:
        with preserving_unsaved_files(workspace):
            yield
    finally:
        if workspace.exists:
            current_tree, changes = _changes_since(workspace, checkpoint)
            added = [entry.path for entry in changes if entry.status == "A"]
            if changes:
                Checkout(workspace.git).move(current_tree, checkpoint.tree, keep=added, index=False)
        marker.unlink(missing_ok=True)


def _undo_deletions_of_killed_script(workspace: Workspace, marker: Path) -> None:
    """Bring back the files that are missing since a clean-up was killed. Those that differ may be newer work."""
    number = files.read_text(marker)
    checkpoint = next((saved for saved in list_checkpoints(workspace) if str(saved.number) == number), None)
    if checkpoint is None:
        return

    current_tree, changes = _changes_since(workspace, checkpoint)
    present = [entry.path for entry in changes if entry.status != "D"]
    Checkout(workspace.git).move(current_tree, checkpoint.tree, keep=present, index=False)
    edited = [entry.path for entry in changes if entry.status not in ("A", "D")]
    if edited:
        workspace.fleet.warn(
            f"an earlier clean-up was interrupted; checkpoint {number} has {listed(edited)} from before it"
        )


def _changes_since(workspace: Workspace, checkpoint: Checkpoint) -> tuple[str, list[Entry]]:
    """Return the tree of the worktree's files, and how that differs from a checkpoint."""
    current_tree = savable_snapshot(workspace).tree
    return current_tree, raw_diff(workspace.git, "diff-tree", "-r", checkpoint.tree, current_tree)
