"""The scripts that run before a removal. The removal can be undone, so what they take away of the work is put back."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.review.generated_files import is_tool_output
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.checkpoints import savable, save_checkpoint
from woodlot.operations.worktree.generated_files import ignored_work
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import raw_diff

KEPT_ASIDE = (
    "woodlot-large"  # in a worktree's git directory, second links to the files that no checkpoint holds
)


def run_pre_cleaned(workspace: Workspace) -> None:
    if workspace.config.hook("pre", Phase.CLEANED):
        with _work_put_back(workspace):
            scripts.before(workspace, Phase.CLEANED)


def run_clean_up(workspace: Workspace) -> None:
    """It never stops a removal. It does not run at all unless the work could be saved first."""
    try:
        if workspace.exists and workspace.config.cleanup_script:
            with _work_put_back(workspace):
                has_landed = workspace.feature.phase is Phase.MERGED
                scripts.run_if_present(
                    workspace, "clean-up", workspace.config.cleanup_script, confined=not has_landed
                )
    except WoodlotError as problem:
        workspace.fleet.warn(f"clean-up did not finish: {problem.report()}")


@contextmanager
def _work_put_back(workspace: Workspace) -> Iterator[None]:
    saved = save_checkpoint(workspace, "before clean-up", staged_too=True)
    if saved is None:
        yield
        return
    try:
        with _unsaved_files_kept(workspace):
            yield
    finally:
        if workspace.exists and (now := savable(workspace).tree) != saved.tree:
            made = [
                entry.path
                for entry in raw_diff(workspace.git, "diff-tree", "-r", saved.tree, now)
                if entry.status == "A"
            ]
            Checkout(workspace.git).move(now, saved.tree, keep=made, index=False)


@contextmanager
def _unsaved_files_kept(workspace: Workspace) -> Iterator[None]:
    """No checkpoint has what is large, ignored or in a nested repository, but a second link costs nothing."""
    worktree, aside = workspace.feature.worktree, workspace.git.path(KEPT_ASIDE)
    taken = savable(workspace)
    for path in _files_among(
        worktree, [*taken.large, *workspace.nested_work(taken), *ignored_work(workspace)]
    ):
        with suppress(OSError):
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            os.link(worktree / path, aside / path, follow_symlinks=False)
    try:
        yield
    finally:
        if workspace.exists:  # or else these may be the only links left, and a rebuild puts them back
            for link in list(_files_among(aside, ["."])):
                if not os.path.lexists(place := worktree / link):
                    place.parent.mkdir(parents=True, exist_ok=True)
                    (aside / link).rename(place)
            shutil.rmtree(aside, ignore_errors=True)


def _files_among(root: Path, paths: list[str]) -> Iterator[Path]:
    for path in paths:
        if (root / path).is_symlink() or not (root / path).is_dir():
            if os.path.lexists(root / path):
                yield Path(path)
            continue
        for folder, folders, names in os.walk(root / path):
            folders[:] = [name for name in folders if not is_tool_output(f"{name}/")]
            yield from (Path(folder, name).relative_to(root) for name in names)
