"""Keeping the files that no checkpoint holds while a clean-up script runs: large, ignored and nested ones."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.model.review.generated_files import is_tool_output
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.checkpoints import savable_snapshot
from woodlot.system import clock, folders, programs
from woodlot.system.snapshot import ignored_entries
from woodlot.system.submodules import declared_submodules

# Folders in a worktree's git directory: for the worktree's files, and for those of its submodules' git directories.
UNSAVED_FILES_FOLDER = "woodlot-large"
_MODULES_FOLDER = "woodlot-modules"
_OLDER_VERSION = ".before-clean-up"  # added to a file's name


@contextmanager
def preserving_unsaved_files(workspace: Workspace) -> Iterator[None]:
    """Put back each such file that the block deletes or changes, and each submodule's HEAD, branches and index."""
    worktree = workspace.feature.worktree
    modules = workspace.git.path("modules")
    kept_files = workspace.git.path(UNSAVED_FILES_FOLDER)
    kept_modules = workspace.git.path(_MODULES_FOLDER)
    _recover_from_killed_script(workspace, kept_files)
    folders.delete(kept_modules)

    for path in _unsaved_files(workspace):
        # A script can write through a link. What set-up made can be made again, and is not worth copying.
        is_copied = _is_newer_than_set_up(workspace, path) and not workspace.is_large(str(path))
        _keep(worktree / path, kept_files / path, copy=is_copied)
    for path in _files_in(modules):
        _keep(modules / path, kept_modules / path, copy=False)  # git replaces the files that it changes

    try:
        yield
    finally:
        # If the worktree is gone, these may be the only copies left. They stay, and a rebuild puts them back.
        if workspace.exists:
            _put_back(kept_modules, modules)
            _put_back(kept_files, worktree)


def _recover_from_killed_script(workspace: Workspace, kept_files: Path) -> None:
    """Put back what was kept for a clean-up that was killed. A file that differs may be newer work, so both stay."""
    worktree = workspace.feature.worktree
    older_versions = []
    for path in _files_in(kept_files):
        kept, current = kept_files / path, worktree / path
        if not os.path.lexists(current):
            continue
        if kept.is_file() and not (current.is_file() and filecmp.cmp(kept, current, shallow=False)):
            kept.rename(f"{kept}{_OLDER_VERSION}")
            older_versions.append(f"{path}{_OLDER_VERSION}")
        else:
            kept.unlink()
    _put_back(kept_files, worktree)
    if older_versions:
        workspace.fleet.warn(f"an earlier clean-up was interrupted; it had kept {listed(older_versions)}")


def _unsaved_files(workspace: Workspace) -> Iterator[Path]:
    """Yield each file that no checkpoint holds, less the caches and builds that git ignores."""
    worktree = workspace.feature.worktree
    snapshot = savable_snapshot(workspace)
    ignored = [
        entry
        for entry in ignored_entries(workspace.git)
        if not (workspace.is_ours(entry) or is_tool_output(entry))
    ]
    nested = [*workspace.nested_work(snapshot), *declared_submodules(workspace.git).values()]

    for entry in {worktree / path for path in [*snapshot.large, *ignored, *nested]}:
        if entry.is_symlink() or entry.is_file():
            yield entry.relative_to(worktree)
            continue
        for folder, subfolders, names in os.walk(entry):
            subfolders[:] = [
                name for name in subfolders if not _is_ignored_output(workspace, Path(folder), name)
            ]
            yield from (Path(folder, name).relative_to(worktree) for name in names)


def _is_ignored_output(workspace: Workspace, folder: Path, name: str) -> bool:
    """Whether a subfolder is named like a tool's output, and the repository that it lies in ignores it."""
    if not is_tool_output(f"{name}/"):
        return False
    git = workspace.git.in_folder(folder)
    return git.run("check-ignore", "--quiet", "--no-index", f"./{name}/", accept=programs.ANY_EXIT).code == 0


def _is_newer_than_set_up(workspace: Workspace, path: Path) -> bool:
    set_up_at = workspace.feature.initialized_at
    with suppress(OSError):
        return not set_up_at or (workspace.feature.worktree / path).lstat().st_mtime >= clock.epoch(set_up_at)
    return False


def _keep(file: Path, kept: Path, *, copy: bool) -> None:
    """Make a copy of a file or, failing that or without `copy`, a hard link to it."""
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        os.link(file, kept, follow_symlinks=False)
    if copy:
        draft = kept.with_name(f".copy-{os.urandom(4).hex()}")
        try:
            shutil.copy2(file, draft, follow_symlinks=False)
            draft.replace(kept)
        except OSError:  # as when the disk is full
            draft.unlink(missing_ok=True)


def _put_back(kept: Path, root: Path) -> None:
    """Move each file in the folder `kept` to the same place under `root`, and delete that folder."""
    for path in _files_in(kept):
        original = root / path
        if original.is_symlink() or not original.is_dir():
            original.parent.mkdir(parents=True, exist_ok=True)
            (kept / path).replace(original)  # this does nothing if they are still one file
    folders.delete(kept)


def _files_in(root: Path) -> list[Path]:
    return [Path(path).relative_to(root) for path, _ in folders.files_in(root)]
