"""Moving a checkout from one tree to another without touching anything else in it.

`git merge` and `git read-tree -u` overwrite ignored files, and cannot finish once they are killed.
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

_ABSENT, _SUBMODULE = "000000", "160000"
_OUR_LOCK = b"held by woodlot; if it was killed, run the same command again\n"
_IN_PROGRESS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class Checkout:
    def __init__(self, git: Git) -> None:
        self.root = git.folder
        self.git = git
        self._diffs: dict[tuple[str, str], list[Entry]] = {}
        self.git_dir = self.git.git_dir

    def operation_in_progress(self) -> str | None:
        return next((name for mark, name in _IN_PROGRESS.items() if self._has(mark)), None)

    def _has(self, mark: str) -> bool:
        in_table = mark.endswith("_HEAD") and (self.git_dir / "reftable").is_dir()
        return bool(self.git.resolve(mark)) if in_table else (self.git_dir / mark).exists()

    @contextmanager
    def index_locked(self) -> Iterator[None]:
        """Keep other git commands out. Callers take turns, so a lock with our text is a dead caller's."""
        lock, draft = self.git_dir / "index.lock", self.git_dir / "woodlot-index-lock"
        files.write_atomically(draft, _OUR_LOCK)
        deadline = time.monotonic() + 3
        try:
            while files.read_bytes(lock) != _OUR_LOCK:
                with suppress(FileExistsError):
                    os.link(draft, lock)  # appears whole or not at all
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
        if files.read_bytes(lock := self.git_dir / "index.lock") == _OUR_LOCK:
            lock.unlink()

    def staged_among(self, old: str, new: str) -> list[str]:
        """The paths that the move would change and that have staged changes."""
        moving = {entry.path for entry in self._changes(old, new)}
        staged = {entry.path for entry in raw_diff(self.git, "diff-index", "--cached", old)}
        folders = {str(parent) for path in moving for parent in Path(path).parents}
        return sorted(
            path
            for path in staged
            if path in moving or path in folders or not moving.isdisjoint(map(str, Path(path).parents))
        )

    def deleted_among(self, old: str, new: str) -> list[str]:
        """The files that have been deleted here, and that the move would bring back."""
        edited = _files(_files(self._changes(old, new), "old"), "new")
        missing = {entry.path for entry in edited if not os.path.lexists(self.root / entry.path)}
        # Only git can tell a deleted file from one that a sparse checkout leaves out.
        return sorted(missing.intersection(self.git.fields("ls-files", "-z", "--deleted"))) if missing else []

    def in_the_way(self, old: str, new: str) -> list[str]:
        """The paths where the move would destroy something that neither tree holds."""
        changes = self._changes(old, new)
        known = self._matching(changes, "old")
        known |= self._matching([entry for entry in changes if entry.path not in known], "new")
        leaving = {entry.path for entry in changes if entry.new_mode == _ABSENT and entry.path in known}
        # On a disk that ignores case, a file that is leaving also answers to its new spelling.
        known |= letter_case.other_spellings(self.root, leaving, [entry.path for entry in changes])
        return sorted({path for entry in changes for path in self._obstacles(entry, known, leaving)})

    def stash_command(self, paths: list[str]) -> str:
        """Return a command that puts the changes to these paths aside, and leaves others where it can."""
        git = ["git", "-C", str(self.root)]
        listed = self.git.fields("--literal-pathspecs", "ls-files", "-z", "-v", "--", *paths)
        tags = {row[2:]: row[0] for row in listed}
        commands = []
        for flag, flagged in (("--no-skip-worktree", "Ss"), ("--no-assume-unchanged", "hs")):
            hidden = [path for path, tag in tags.items() if tag in flagged]
            if hidden:
                commands.append([*git, "update-index", flag, "--", *hidden])
        # git cannot stash by path what `git rm` or `git mv` has taken out of the index.
        removed = self.git.fields("diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", "HEAD")
        if set(paths).isdisjoint(removed):
            commands.append([*git, "stash", "--all", "--", *paths])
        else:
            commands.append([*git, "stash"])
        return " && ".join(map(shlex.join, commands))

    def move(self, old: str, new: str, *, keep: Iterable[str] = (), index: bool = True) -> None:
        """Update the files, except those in `keep`. Safe to repeat. With `index`, it needs `index_locked`."""
        with self.prepared(old, new, keep=keep, index=index) as finish:
            finish()

    @contextmanager
    def prepared(
        self, old: str, new: str, *, keep: Iterable[str] = (), index: bool = True
    ) -> Iterator[Callable[[], None]]:
        """Write the new files aside, and yield the function that renames them in.

        A full disk then shows before anything has changed, and every file is always wholly old or wholly new.
        """
        changes, kept = self._changes(old, new), set(keep)
        free = [
            entry for entry in changes if kept.isdisjoint([entry.path, *map(str, Path(entry.path).parents)])
        ]
        arriving = [entry.path for entry in free if entry.new_mode != _ABSENT]
        self._require_writable(free)
        aside, draft = self.root / ".woodlot" / "incoming", self.git_dir / "woodlot-index"
        git = self.git.with_env(GIT_INDEX_FILE=str(draft))

        def finish() -> None:
            for entry in free:
                if entry.new_mode in (_ABSENT, _SUBMODULE):
                    self._remove(entry.path)
            for path in arriving:
                self._place(aside / path, self.root / path)
            removed = [entry.path for entry in free if entry.new_mode == _ABSENT]
            letter_case.rename_folders(self.root, removed, arriving)
            if index:
                # Only for speed.
                git.run("update-index", "-q", "--unmerged", "--refresh", accept=programs.ANY_EXIT)
                if git.is_sparse():
                    git.run("sparse-checkout", "reapply", accept=programs.ANY_EXIT)
                draft.replace(self.git_dir / "index")

        try:
            shutil.rmtree(aside, ignore_errors=True)
            draft.with_suffix(".lock").unlink(missing_ok=True)
            shutil.copy2(self.git_dir / "index", draft)
            git.run("update-index", "-z", "--index-info", stdin=_index_info(changes, "new"))
            git.run(
                "checkout-index",
                "--prefix=.woodlot/incoming/",
                "-z",
                "--stdin",
                stdin=null_terminated(arriving),
            )
            yield finish
        finally:
            draft.unlink(missing_ok=True)
            shutil.rmtree(aside, ignore_errors=True)
            with suppress(OSError):
                aside.parent.rmdir()

    def _require_writable(self, changes: list[Entry]) -> None:
        for parent in {(self.root / entry.path).parent for entry in changes}:
            folder = next(found for found in (parent, *parent.parents) if found.is_dir())
            if not os.access(folder, os.W_OK):
                raise External(f"{folder} is read-only", hint="make it writable, then run the command again")

    def _place(self, source: Path, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if _is_folder(source):
            path.mkdir(exist_ok=True)  # a submodule: its own checkout stays as it is
            return
        if _is_folder(path):
            for folder, _, _ in os.walk(path, topdown=False):
                with suppress(OSError):
                    os.rmdir(folder)
        if not _is_folder(path):
            source.replace(path)

    def _remove(self, name: str) -> None:
        path = self.root / name
        if self._file_above(name):
            return  # never delete through a symlink
        if not _is_folder(path):
            path.unlink(missing_ok=True)
        for folder in (Path(name), *Path(name).parents[:-1]):
            with suppress(OSError):
                (self.root / folder).rmdir()

    def _obstacles(self, entry: Entry, known: set[str], leaving: set[str]) -> Iterator[str]:
        path = self.root / entry.path
        if above := self._file_above(entry.path):
            if entry.new_mode != _ABSENT and above not in leaving:
                yield above
        elif not _is_folder(path):
            if os.path.lexists(path) and entry.path not in known:
                yield entry.path
        elif entry.new_mode not in (_ABSENT, _SUBMODULE):
            inside = (str(file.relative_to(self.root)) for file in path.rglob("*") if not _is_folder(file))
            yield from (file for file in inside if file not in leaving)

    def _file_above(self, name: str) -> str | None:
        """A file or symlink that stands where one of this path's folders should."""
        for parent in reversed(Path(name).parents[:-1]):
            if os.path.lexists(self.root / parent) and not _is_folder(self.root / parent):
                return str(parent)
        return None

    def _matching(self, changes: list[Entry], side: Side) -> set[str]:
        """Paths whose file is as that side has it. By content: assume-unchanged must not hide an edit."""
        present = [entry for entry in _files(changes, side) if os.path.lexists(self.root / entry.path)]
        if not present:
            return set()
        with scratch_index(self.git, copy=False) as scratch:
            scratch.run("update-index", "-z", "--index-info", stdin=_index_info(present, side))
            modified = set(scratch.fields("ls-files", "-z", "--modified"))
        return {
            entry.path for entry in present if entry.path not in modified or self._has_bytes_of(entry, side)
        }

    def _has_bytes_of(self, entry: Entry, side: Side) -> bool:
        """git calls a file modified that nobody has touched, if its attributes now ask for other line ends."""
        file = self.root / entry.path
        if file.is_symlink() or not file.is_file():
            return False
        mode = "100755" if file.stat().st_mode & 0o100 else "100644"
        blob = self.git.text("hash-object", "--no-filters", "--", str(file))
        return (mode, blob) == (getattr(entry, f"{side}_mode"), getattr(entry, f"{side}_id"))

    def _changes(self, old: str, new: str) -> list[Entry]:
        if (old, new) not in self._diffs:  # both are object ids, so it stays true
            self._diffs[old, new] = raw_diff(self.git, "diff-tree", "-r", old, new)
        return self._diffs[old, new]


def _files(changes: list[Entry], side: Side) -> list[Entry]:
    return [entry for entry in changes if getattr(entry, f"{side}_mode") not in (_ABSENT, _SUBMODULE)]


def _index_info(changes: list[Entry], side: Side) -> str:
    return null_terminated(
        f"{getattr(entry, f'{side}_mode')} {getattr(entry, f'{side}_id')}\t{entry.path}" for entry in changes
    )


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
