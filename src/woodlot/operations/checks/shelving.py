"""Putting a checkout aside with its installs, and bringing it back as another worktree."""

import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.model.dependencies import may_have_dropped
from woodlot.model.patch import FileChange
from woodlot.model.problem import Problem
from woodlot.model.text import printable
from woodlot.operations.checks.scratch import Trial, vacate
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.copies import included
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.store.shelves import Kept, Shelf
from woodlot.system import diffs, files, folders, programs, tracked_files, worktrees
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository
from woodlot.system.snapshot import stop_passing_over

_FILES = "files"


def installs_in(space: Workspace, git: Git) -> set[str]:
    """Just after set-up. What was only copied there is copied afresh each time."""
    return {path for path in tracked_files.untracked(git) - set(included(space)) if printable(path) == path}


def shelve(space: Workspace, site: Site, shelf: Shelf, kept: Kept, set_up_at: int) -> None:
    """`set_up_at` is when set-up ended, in nanoseconds. It needs the shelf's lock.

    Where it cannot be done, the next taker starts cold.
    """
    repository, place = space.repository, Path(kept.place)
    vacate(repository, Trial(site.owner, site.folder))
    with suppress(OSError, Problem):
        shelf.clear()
        folders.delete(place)
        shelf.write(Kept(kept.place))
        admin_dir = repository.admin_dir(site.folder)
        if admin_dir and _keep_only(repository.git.at(site.folder), kept.installs):
            for path in declared_submodules(repository.git.at(site.folder)).values():
                folders.delete(site.folder / path)  # set-up clones it again, from the main checkout's copy
            later = (
                path for install in kept.installs for path in _written_since(site.folder / install, set_up_at)
            )
            for file in [*later, *(site.folder / name for name in included(space))]:
                file.unlink(missing_ok=True)
            stop_passing_over(repository.git.at(site.folder))
            place.mkdir(parents=True)
            (site.folder / ".git").unlink()
            shutil.move(site.folder, place / _FILES)
            shutil.move(admin_dir / "index", place / "index")
            shelf.write(kept)


def _written_since(install: Path, moment: int) -> Iterator[Path]:
    """What a check wrote among the installs. Python and cargo check their own caches against the source."""
    for path, found in folders.files_in(install) if not (install / ".rustc_info.json").exists() else ():
        if found.st_mtime_ns > moment and "/__pycache__/" not in path:
            yield Path(path)


def conversions(repository: Repository) -> str:
    query = ["config", "-z", "--get-regexp", r"^(core\.(autocrlf|eol|symlinks|attributesfile)|filter\..*)$"]
    settings = repository.git.run(*query, accept=(0, 1)).out
    return f"{zlib.crc32(os.fsencode(settings))} {files.modified_at(repository.git_dir / 'info/attributes')}"


def settle(repository: Repository, kept: Kept) -> None:
    """git reads again every file that is as new as its index. Done now, that is not left for the taker."""
    time.sleep(1.1)
    place = Path(kept.place)
    variables = {"GIT_WORK_TREE": str(place / _FILES), "GIT_INDEX_FILE": str(place / "index")}
    git = repository.git.in_folder(place / _FILES, GIT_DIR=str(repository.git_dir), **variables)
    git.run(
        "update-index",
        "-q",
        "--refresh",
        "--ignore-submodules",
        "--force-write-index",
        accept=programs.ANY_EXIT,
    )


def take(
    space: Workspace, shelf: Shelf, folder: Path, commit: str, made_with: str, setup: str, *, whole: bool
) -> Kept | None:
    """Fill an empty worktree from a shelf, whose lock it needs. With None, the worktree is still empty.

    Installs stay only if they can hold nothing that the worktree's tree has dropped.
    """
    repository, kept = space.repository, shelf.read()
    admin_dir = repository.admin_dir(folder)
    if not (kept and kept.whole and admin_dir):
        return None
    place, git = Path(kept.place), repository.git.at(folder)
    try:
        shelf.write(Kept(kept.place))
        changes = diffs.file_changes(git, kept.commit, commit, renames=False) if kept.commit != commit else []
        if kept.conversions != conversions(repository) or any(
            change.path.endswith(".gitattributes") for change in changes
        ):
            return None  # git would leave the files that it wrote by other rules as they are
        usable = (
            kept.installs if kept.made_with == made_with and not _dropped(git, kept, changes, setup) else ()
        )
        folders.delete(folder)
        (place / _FILES).rename(folder)
        worktrees.point(folder, admin_dir)
        shutil.move(place / "index", admin_dir / "index")
        worktrees.share_keys(repository, folder)
        if (
            changes
            or whole
            or git.run("diff-index", "--quiet", EVERY_SUBMODULE, "HEAD", "--", accept=(0, 1)).code
        ):
            worktrees.check_out(repository, folder, whole=whole)
        if _keep_only(git, usable):
            return Kept(kept.place, installs=tuple(usable))
    except Killed:
        raise
    except (OSError, Problem):
        pass
    finally:
        shelf.clear()
    folders.delete(folder)
    (admin_dir / "index").unlink(missing_ok=True)
    worktrees.point(folder, admin_dir)
    return None


def _keep_only(git: Git, installs: Iterable[str]) -> bool:
    """Returns whether all else that is untracked is gone."""
    return not [
        stuck
        for path in tracked_files.untracked(git).difference(installs)
        for stuck in folders.delete(git.folder / path)
    ]


def _dropped(git: Git, kept: Kept, changes: list[FileChange], setup: str) -> bool:
    if not kept.installs:
        return False
    shrunk = {
        change.path: change.status == "deleted"
        for change in changes
        if change.status != "added" and (change.deleted or not change.added)
    }
    # A build does not take away what it once made of a source that is gone.
    if stems := {Path(path).name.partition(".")[0] for path, gone in shrunk.items() if gone} - {""}:
        made = (
            path
            for install in kept.installs
            for path, _ in folders.files_in(Path(kept.place, _FILES, install))
        )
        if any(Path(path).name.partition(".")[0] in stems and "/node_modules/" not in path for path in made):
            return True
    present = set(git.fields("ls-tree", "-r", "-z", "--name-only", kept.commit)) if shrunk else set()
    return may_have_dropped(
        shrunk,
        setup,
        lambda path: git.text("cat-file", "blob", f"{kept.commit}:{path}") if path in present else "",
    )
