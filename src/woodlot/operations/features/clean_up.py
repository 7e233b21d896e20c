"""Running the user's scripts before a removal.

A removal can be undone, so any of the work that such a script changes or deletes is put back afterwards.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.review.generated_files import is_tool_output
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.checkpoints import savable_snapshot, save_checkpoint
from woodlot.operations.worktree.generated_files import ignored_work
from woodlot.operations.worktree.landed import holds_only_landed_work
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import raw_diff

# A folder in a worktree's git directory. It has hard links to the files that no checkpoint holds.
UNSAVED_FILES_FOLDER = "woodlot-large"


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
                has_landed = holds_only_landed_work(workspace)
                scripts.run_if_present(
                    workspace, "clean-up", workspace.config.cleanup_script, confined=not has_landed
                )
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
    checkpoint = save_checkpoint(workspace, "before clean-up", staged_too=True)
    if checkpoint is None:
        yield
        return
    try:
        with _preserving_unsaved_files(workspace):
            yield
    finally:
        if workspace.exists:
            _restore_tree(workspace, checkpoint.tree)


def _restore_tree(workspace: Workspace, saved_tree: str) -> None:
    """Put the files back as they are in `saved_tree`, without deleting any that were added since."""
    current_tree = savable_snapshot(workspace).tree
    if current_tree == saved_tree:
        return
    changes = raw_diff(workspace.git, "diff-tree", "-r", saved_tree, current_tree)
    added = [entry.path for entry in changes if entry.status == "A"]
    Checkout(workspace.git).move(current_tree, saved_tree, keep=added, index=False)


@contextmanager
def _preserving_unsaved_files(workspace: Workspace) -> Iterator[None]:
    """Put back the large and ignored files, and those of nested repositories, that the block deletes or replaces.

    No checkpoint holds those, so they are kept as hard links, which cost nothing.
    """
    worktree = workspace.feature.worktree
    links_folder = workspace.git.path(UNSAVED_FILES_FOLDER)
    snapshot = savable_snapshot(workspace)
    unsaved = [*snapshot.large, *workspace.nested_work(snapshot), *ignored_work(workspace)]
    unsaved += declared_submodules(workspace.git).values()
    for path in _walk_files(worktree, unsaved):
        with suppress(OSError):
            (links_folder / path).parent.mkdir(parents=True, exist_ok=True)
            os.link(worktree / path, links_folder / path, follow_symlinks=False)

    try:
        yield
    finally:
        # If the worktree is gone, these may be the only links left. They stay, and a rebuild puts them back.
        if workspace.exists:
            for path in list(_walk_files(links_folder, ["."])):
                original = worktree / path
                if original.is_symlink() or not original.is_dir():
                    original.parent.mkdir(parents=True, exist_ok=True)
                    (links_folder / path).replace(original)  # this does nothing if they are still one file
            shutil.rmtree(links_folder, ignore_errors=True)


def _walk_files(root: Path, paths: list[str]) -> Iterator[Path]:
    """Yield each file at or under `paths`, relative to `root`. Subfolders that hold a tool's output are skipped."""
    for path in paths:
        if (root / path).is_symlink() or not (root / path).is_dir():
            if os.path.lexists(root / path):
                yield Path(path)
            continue
        for folder, folders, names in os.walk(root / path):
            folders[:] = [name for name in folders if not is_tool_output(f"{name}/")]
            yield from (Path(folder, name).relative_to(root) for name in names)
