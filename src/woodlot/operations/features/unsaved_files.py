"""Keeping the files that no checkpoint holds while a clean-up script runs: large, ignored and nested ones."""

import filecmp
import os
import shutil
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.model.review.generated_files import is_tool_output
from woodlot.model.shared_names import REQUEST_FOLDER
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.checkpoints import savable_snapshot
from woodlot.system import clock, folders, programs
from woodlot.system.snapshot import ignored_entries
from woodlot.system.submodules import declared_submodules

# Folders in a worktree's git directory: for the worktree's files, and for those of its submodules' git directories.
UNSAVED_FILES_FOLDER = "woodlot-large"
_MODULES_FOLDER = "woodlot-modules"
_OLDER_VERSIONS = f"{REQUEST_FOLDER}/before-clean-up"  # in the worktree, where git and reviews overlook it


@contextmanager
def preserving_unsaved_files(workspace: Workspace) -> Iterator[None]:
    """Put back each such file that the block deletes or changes, and each submodule's HEAD, branches and index.

    A script may write an ignored file on purpose, such as a database's, so of that both versions stay.
    """
    worktree = workspace.feature.worktree
    modules = workspace.git.path("modules")
    kept_files = workspace.git.path(UNSAVED_FILES_FOLDER)
    kept_modules = workspace.git.path(_MODULES_FOLDER)
    # What differs from the files that a killed clean-up has left may be newer work.
    _put_back(workspace, kept_files, worktree, overwriting=())
    folders.delete(kept_modules)

    snapshot = savable_snapshot(workspace)
    nested = [*workspace.nested_work(snapshot), *declared_submodules(workspace.git).values()]
    unignored = set(_files_under(workspace, [*snapshot.large, *nested]))
    for path in unignored.union(_files_under(workspace, _ignored_paths(workspace))):
        _link(worktree / path, kept_files / path)
        # A script can write through a link. What set-up made can be made again, and is not worth copying.
        if _is_newer_than_set_up(workspace, path) and not workspace.is_large(str(path)):
            _copy(worktree / path, kept_files / path)
    git_files = set(_files_in(modules))
    for path in git_files:
        _link(modules / path, kept_modules / path)  # git replaces the files that it changes

    try:
        yield
    finally:
        # If the worktree is gone, these may be the only copies left. They stay, and a rebuild puts them back.
        if workspace.exists:
            _put_back(workspace, kept_modules, modules, overwriting=git_files)
            _put_back(workspace, kept_files, worktree, overwriting=unignored)


def _ignored_paths(workspace: Workspace) -> list[str]:
    """Return the files and folders that git ignores, less woodlot's own, and caches and builds."""
    entries = ignored_entries(workspace.git)
    return [entry for entry in entries if not (workspace.is_ours(entry) or is_tool_output(entry))]


def _files_under(workspace: Workspace, paths: list[str]) -> Iterator[Path]:
    """Yield each file at or under these paths of the worktree, less the caches and builds that git ignores."""
    worktree = workspace.feature.worktree
    for entry in {worktree / path for path in paths}:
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


def _link(file: Path, kept: Path) -> None:
    with suppress(OSError):  # as for another user's file
        kept.parent.mkdir(parents=True, exist_ok=True)
        os.link(file, kept, follow_symlinks=False)


def _copy(file: Path, kept: Path) -> None:
    """Put a copy of a file at `kept`. If that fails, as on a full disk, what is there stays."""
    draft = kept.with_name(f".copy-{os.urandom(4).hex()}")
    try:
        shutil.copy2(file, draft, follow_symlinks=False)
        draft.replace(kept)
    except OSError:
        draft.unlink(missing_ok=True)


def _put_back(workspace: Workspace, kept: Path, root: Path, *, overwriting: Container[Path]) -> None:
    """Move to `root` the files of the folder `kept` that it lacks, and delete that folder.

    One that has changed is replaced only if it is in `overwriting`. Otherwise its older version is set aside.
    """
    older_versions = workspace.feature.worktree / _OLDER_VERSIONS
    set_aside = []
    for path in _files_in(kept):
        if _are_alike(kept / path, root / path):
            continue  # a running program may have it open
        may_go_back = path in overwriting or not os.path.lexists(root / path)
        if not (may_go_back and _move(kept / path, root / path)):
            _move(kept / path, older_versions / path)
            set_aside.append(str(path))
    folders.delete(kept)
    if set_aside:
        workspace.fleet.warn(
            f"clean-up may have changed {listed(set_aside)}; the worktree's {_OLDER_VERSIONS} has what was there"
        )


def _are_alike(first: Path, second: Path) -> bool:
    with suppress(OSError):
        if first.is_symlink() or second.is_symlink():
            return first.readlink() == second.readlink()
        return first.samefile(second) or filecmp.cmp(first, second)
    return False


def _move(source: Path, destination: Path) -> bool:
    """Move a file, and return whether that worked."""
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.replace(destination)
    except OSError:
        return False
    return True


def _files_in(root: Path) -> list[Path]:
    return [Path(path).relative_to(root) for path, _ in folders.files_in(root)]
