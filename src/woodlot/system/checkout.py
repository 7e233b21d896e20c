"""Moving a checkout from one tree to another without touching anything else in it.

`git merge` and `git read-tree -u` cannot be used for this: they overwrite ignored files, and cannot be resumed
after a kill.
"""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from woodlot.model.errors import Busy, External
from woodlot.system import files, letter_case, programs
from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import Entry, raw_diff, scratch_index

Side = Literal["old", "new"]

# The modes that git reports for a path.
_ABSENT = "000000"
_SUBMODULE = "160000"
_OUR_LOCK_TEXT = b"held by woodlot; if it was killed, run the same command again\n"
# A file or folder in the git directory -> the unfinished operation that it marks.
_IN_PROGRESS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class Checkout:
    """A working tree and its index. Its methods take the tree it is moving from (`old`) and to (`new`)."""

    def __init__(self, git: Git) -> None:
        self.root = git.folder
        self.git = git
        self._diffs: dict[tuple[str, str], list[Entry]] = {}
        self.git_dir = self.git.git_dir

    def operation_in_progress(self) -> str | None:
        """Return the name of the git operation that is unfinished here, such as "rebase", or None."""
        for marker, operation in _IN_PROGRESS.items():
            if self._has_marker(marker):
                return operation
        return None

    def _has_marker(self, marker: str) -> bool:
        """Whether a marker such as MERGE_HEAD exists, as a file or in the reftable."""
        if marker.endswith("_HEAD") and (self.git_dir / "reftable").is_dir():
            return bool(self.git.resolve(marker))
        return (self.git_dir / marker).exists()

    @contextmanager
    def index_locked(self) -> Iterator[None]:
        """Hold git's index.lock, to keep other git commands out.

        Callers run one at a time. A lock that has woodlot's text was therefore left by one that was killed, and
        is taken over.
        """
        lock = self.git_dir / "index.lock"
        draft = self.git_dir / "woodlot-index-lock"
        files.write_atomically(draft, _OUR_LOCK_TEXT)
        deadline = time.monotonic() + 3
        try:
            while files.read_bytes(lock) != _OUR_LOCK_TEXT:
                with suppress(FileExistsError):
                    os.link(draft, lock)  # with a link, the lock never exists without its text
                    break
                if time.monotonic() > deadline:
                    raise Busy(
                        f"another git command is at work in {self.root}",
                        hint=f"let it finish; if none is running, delete {lock}",
                    )
                time.sleep(0.05)
            yield
        finally:
            draft.unlink(missing_ok=True)
            self.unlock_index()

    def unlock_index(self) -> None:
        """Remove git's index.lock if woodlot made it."""
        lock = self.git_dir / "index.lock"
        if files.read_bytes(lock) == _OUR_LOCK_TEXT:
            lock.unlink()

    def staged_paths_affected(self, old: str, new: str) -> list[str]:
        """Return the staged paths that the move would change, or that lie above or below one that it would."""
        moving = {entry.path for entry in self._changes(old, new)}
        staged = {entry.path for entry in raw_diff(self.git, "diff-index", "--cached", old)}
        moving_folders = {folder for path in moving for folder in _parents(path)}

        affected = []
        for path in sorted(staged):
            if path in moving or path in moving_folders or not moving.isdisjoint(_parents(path)):
                affected.append(path)
        return affected

    def deleted_files_affected(self, old: str, new: str) -> list[str]:
        """Return the files that have been deleted here, and that the move would bring back."""
        files_in_old = _only_files(self._changes(old, new), "old")
        files_in_both = _only_files(files_in_old, "new")
        missing = {entry.path for entry in files_in_both if not os.path.lexists(self.root / entry.path)}
        if not missing:
            return []
        # Only git can tell a deleted file from one that a sparse checkout leaves out.
        return sorted(missing.intersection(self.git.fields("ls-files", "-z", "--deleted")))

    def in_the_way(self, old: str, new: str) -> list[str]:
        """Return the paths where the move would destroy something that neither tree holds."""
        changes = self._changes(old, new)
        replaceable = self._paths_matching(changes, "old")
        unlike_old = [entry for entry in changes if entry.path not in replaceable]
        replaceable |= self._paths_matching(unlike_old, "new")

        removed = {entry.path for entry in changes if entry.new_mode == _ABSENT and entry.path in replaceable}
        # On a disk that ignores case, a file that is being removed is also found under its new spelling.
        replaceable |= letter_case.other_spellings(self.root, removed, [entry.path for entry in changes])

        blocking: set[str] = set()
        for entry in changes:
            blocking.update(self._blocking_paths(entry, replaceable, removed))
        return sorted(blocking)

    def stash_command(self, paths: list[str]) -> str:
        """Return a command that puts the changes to these paths aside, and leaves others where it can."""
        git = ["git", "-C", str(self.root)]
        # A stash does not reach into a submodule. `deinit` refuses one that has changes.
        folders = {str(folder) for path in paths for folder in Path(path).parents[:-1]}
        submodules = [folder for folder in sorted(folders) if (self.root / folder / ".git").exists()]
        if submodules and not self.git.fields("--literal-pathspecs", "ls-files", "-z", "--", *submodules):
            nested = str(self.root / submodules[0])  # a repository that git does not track
            return shlex.join(["mv", nested, f"{nested}.aside"])
        if submodules:
            return shlex.join([*git, "submodule", "deinit", "--", *submodules])

        listed = self.git.fields("--literal-pathspecs", "ls-files", "-z", "-v", "--", *paths)
        tags = {row[2:]: row[0] for row in listed}
        commands = []

        # git does not stash the changes that these two index flags hide, so they are cleared first.
        for flag, tags_with_flag in (("--no-skip-worktree", "Ss"), ("--no-assume-unchanged", "hs")):
            hidden = [path for path, tag in tags.items() if tag in tags_with_flag]
            if hidden:
                commands.append([*git, "update-index", flag, "--", *hidden])

        # git stashes nothing while any file is marked by `git add -N`. Unmarked, that file is untracked again.
        intended = self.git.fields("diff-files", "-z", "--name-only", "--diff-filter=A")
        if intended:
            commands.append([*git, "reset", "-q", "--", *intended])

        # git cannot stash by path what `git rm` or `git mv` has taken out of the index.
        removed = self.git.fields("diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", "HEAD")
        if set(paths).isdisjoint(removed):
            commands.append([*git, "stash", "--all", "--", *paths])
        else:
            commands.append([*git, "stash"])
        return " && ".join(map(shlex.join, commands))

    def move(self, old: str, new: str, *, keep: Iterable[str] = (), index: bool = True) -> None:
        """Change the files from tree `old` to tree `new`, except those in `keep`. This is safe to repeat.

        With `index`, the index is updated too, and the caller must be inside `index_locked`.
        """
        with self.prepared(old, new, keep=keep, index=index) as finish:
            finish()

    @contextmanager
    def prepared(
        self, old: str, new: str, *, keep: Iterable[str] = (), index: bool = True
    ) -> Iterator[Callable[[], None]]:
        """Prepare a `move` in a temporary folder, and yield the function that renames the files into place.

        A full disk then shows before anything has changed, and every file is always wholly old or wholly new.
        """
        changes = self._changes(old, new)
        kept = set(keep)
        to_apply = [entry for entry in changes if kept.isdisjoint([entry.path, *_parents(entry.path)])]
        to_write = [entry.path for entry in to_apply if entry.new_mode != _ABSENT]
        self._require_writable(to_apply)

        incoming = self.root / ".woodlot" / "incoming"
        draft_index = self.git_dir / "woodlot-index"
        git = self.git.with_env(GIT_INDEX_FILE=str(draft_index))

        def finish() -> None:
            for entry in to_apply:
                if entry.new_mode in (_ABSENT, _SUBMODULE):
                    self._remove(entry.path)
            for path in to_write:
                self._move_into_place(incoming / path, self.root / path)
            removed = [entry.path for entry in to_apply if entry.new_mode == _ABSENT]
            letter_case.rename_folders(self.root, removed, to_write)

            if index:
                # The refresh only makes later git commands faster, so it may fail.
                git.run("update-index", "-q", "--unmerged", "--refresh", accept=programs.ANY_EXIT)
                if git.is_sparse():
                    git.run("sparse-checkout", "reapply", accept=programs.ANY_EXIT)
                draft_index.replace(self.git_dir / "index")

        try:
            shutil.rmtree(incoming, ignore_errors=True)
            draft_index.with_suffix(".lock").unlink(missing_ok=True)

            shutil.copy2(self.git_dir / "index", draft_index)
            git.run("update-index", "-z", "--index-info", stdin=_index_info(changes, "new"))
            git.run(
                "checkout-index",
                "--prefix=.woodlot/incoming/",
                "-z",
                "--stdin",
                stdin=null_terminated(to_write),
            )
            yield finish
        finally:
            draft_index.unlink(missing_ok=True)
            shutil.rmtree(incoming, ignore_errors=True)
            with suppress(OSError):
                incoming.parent.rmdir()

    def _require_writable(self, changes: list[Entry]) -> None:
        """Raise if the nearest existing folder above any of these paths is read-only."""
        for parent in {(self.root / entry.path).parent for entry in changes}:
            folder = next(candidate for candidate in (parent, *parent.parents) if candidate.is_dir())
            if not os.access(folder, os.W_OK):
                raise External(f"{folder} is read-only", hint="make it writable, then run the command again")

    def _move_into_place(self, source: Path, path: Path) -> None:
        """Rename `source` to `path`. A folder at `path` gives way only if it holds no files."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if _is_real_folder(source):
            path.mkdir(exist_ok=True)  # a submodule: its own checkout stays as it is
            return
        if _is_real_folder(path):
            for folder, _, _ in os.walk(path, topdown=False):
                with suppress(OSError):
                    os.rmdir(folder)
        if not _is_real_folder(path):
            source.replace(path)

    def _remove(self, name: str) -> None:
        """Delete a file of the checkout, and each folder above it that is then empty."""
        path = self.root / name
        if self._non_folder_parent(name):
            return  # never delete through a symlink
        if not _is_real_folder(path):
            path.unlink(missing_ok=True)
        for folder in (Path(name), *Path(name).parents[:-1]):
            with suppress(OSError):
                (self.root / folder).rmdir()

    def _blocking_paths(self, entry: Entry, replaceable: set[str], removed: set[str]) -> Iterator[str]:
        """Yield the paths on disk that applying one change would destroy.

        `replaceable` are the files whose content one of the trees holds. `removed` are those of them that the move
        deletes.
        """
        path = self.root / entry.path
        parent = self._non_folder_parent(entry.path)
        if parent:
            if entry.new_mode != _ABSENT and parent not in removed:
                yield parent
        elif not _is_real_folder(path):
            if os.path.lexists(path) and entry.path not in replaceable:
                yield entry.path
        elif entry.new_mode not in (_ABSENT, _SUBMODULE):  # a file will replace this folder
            for file in path.rglob("*"):
                name = str(file.relative_to(self.root))
                if not _is_real_folder(file) and name not in removed:
                    yield name

    def _non_folder_parent(self, name: str) -> str | None:
        """Return the file or symlink that stands where one of a path's folders should be, if any."""
        for parent in reversed(Path(name).parents[:-1]):
            if os.path.lexists(self.root / parent) and not _is_real_folder(self.root / parent):
                return str(parent)
        return None

    def _paths_matching(self, changes: list[Entry], side: Side) -> set[str]:
        """Return the paths whose file on disk is the same as on that side of the change."""
        present = [entry for entry in _only_files(changes, side) if os.path.lexists(self.root / entry.path)]
        if not present:
            return set()

        # A fresh index makes git compare the content, so assume-unchanged cannot hide an edit.
        with scratch_index(self.git, copy=False) as scratch:
            scratch.run("update-index", "-z", "--index-info", stdin=_index_info(present, side))
            modified = set(scratch.fields("ls-files", "-z", "--modified"))

        # git calls an untouched file modified if its attributes now ask for other line ends.
        return {
            entry.path for entry in present if entry.path not in modified or self._has_bytes_of(entry, side)
        }

    def _has_bytes_of(self, entry: Entry, side: Side) -> bool:
        """Whether the file on disk has exactly the mode and bytes of that side of the change."""
        file = self.root / entry.path
        if file.is_symlink() or not file.is_file():
            return False
        mode = "100755" if file.stat().st_mode & 0o100 else "100644"
        blob = self.git.text("hash-object", "--no-filters", "--", str(file))
        return (mode, blob) == (_mode(entry, side), _object_id(entry, side))

    def _changes(self, old: str, new: str) -> list[Entry]:
        """Return the entries that differ between two trees."""
        if (old, new) not in self._diffs:  # both are object ids, so a cached diff cannot go stale
            self._diffs[old, new] = raw_diff(self.git, "diff-tree", "-r", old, new)
        return self._diffs[old, new]


def _mode(entry: Entry, side: Side) -> str:
    return entry.old_mode if side == "old" else entry.new_mode


def _object_id(entry: Entry, side: Side) -> str:
    return entry.old_id if side == "old" else entry.new_id


def _parents(path: str) -> list[str]:
    return [str(parent) for parent in Path(path).parents]


def _only_files(changes: list[Entry], side: Side) -> list[Entry]:
    """Return the entries that are a file or a symlink on that side."""
    return [entry for entry in changes if _mode(entry, side) not in (_ABSENT, _SUBMODULE)]


def _index_info(changes: list[Entry], side: Side) -> str:
    """Return the input for `git update-index -z --index-info` that sets each path as that side has it."""
    return null_terminated(
        f"{_mode(entry, side)} {_object_id(entry, side)}\t{entry.path}" for entry in changes
    )


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
