"""Reading files that git stores through a filter, such as git-crypt's, as the text that a checkout has.

That text may be secret, so it is never written to the repository.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import Entry, overlaid, raw_diff, scratch_index

# Its files are large and may have to be downloaded, so its pointers are shown instead.
_LFS = "lfs"
_REGULAR_FILE = ("100644", "100755")


class Readable(NamedTuple):
    """Two trees whose filtered files hold their text. Only `git` can read them."""

    git: Git
    old: str
    new: str
    remarks: dict[str, str]  # what a reader should know of a file's filter, by path


@contextmanager
def readable(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> Iterator[Readable]:
    """Decode the filtered files that differ between two trees. With `paths`, only those."""
    installed = _installed_filters(git)
    changes = raw_diff(git, "diff-tree", "-r", old, new) if installed else []
    changes = [entry for entry in changes if not paths or entry.path in paths]
    had = _filters_in(
        git, old, [entry.path for entry in changes if entry.old_mode in _REGULAR_FILE], installed
    )
    has = _filters_in(
        git, new, [entry.path for entry in changes if entry.new_mode in _REGULAR_FILE], installed
    )
    if not (had or has):
        yield Readable(git, old, new, {})
        return

    with _temporary_objects(git) as scratch:
        old_side, new_side, remarks = [], [], {}
        for entry in changes:
            path = entry.path
            before = _decoded(git, had[path], path, entry.old_id) if path in had else None
            after = _decoded(git, has[path], path, entry.new_id) if path in has else None
            old_id = entry.old_id if before is None else scratch.store_blob(before)
            new_id = entry.new_id if after is None else scratch.store_blob(after)
            # If only the stored form differs, that is the change, and decoding would hide it.
            shows_text = old_id != new_id or entry.old_id == entry.new_id
            if shows_text and before is not None:
                old_side.append(_holding(entry, entry.old_mode, old_id))
            if shows_text and after is not None:
                new_side.append(_holding(entry, entry.new_mode, new_id))

            if path in has and (after is None or not shows_text):
                remarks[path] = f"not decoded by {has[path]}"
            elif path in has and new_id != entry.new_id:
                remarks[path] = f"stored through {has[path]}"
            elif path in had and path not in has and entry.status != "D":
                remarks[path] = f"no longer stored through {had[path]}"
        yield Readable(scratch, overlaid(scratch, old, old_side), overlaid(scratch, new, new_side), remarks)


def text_of(git: Git, tree: str, path: str, blob: str) -> str:
    """Return a file's text: through its filter if that can be done, and otherwise as it is stored."""
    name = _filter_of(git, tree, path)
    decoded = _decoded(git, name, path, blob) if name else None
    return git.run("cat-file", "blob", blob).out if decoded is None else decoded


def store_text(git: Git, tree: str, path: str, text: str) -> str:
    """Store a changed `text_of` a file in the form that the tree has it in, and return the blob's id."""
    name = _filter_of(git, tree, path)
    if not name or _decoded(git, name, path, f"{tree}:{path}") is None:
        return git.store_blob(text)
    with _filtering(git, name) as (filtering, settings):
        return filtering.text(*settings, "hash-object", "-w", f"--path={path}", "--stdin", stdin=text)


def _decoded(git: Git, name: str, path: str, blob: str) -> str | None:
    """Return a blob's text. None if the filter fails, as without its key, or if the text could hide something."""
    if name == _LFS:
        return None
    with _filtering(git, name) as (filtering, settings):
        text = filtering.run(*settings, "cat-file", "--filters", f"--path={path}", blob, accept=(0, 128))
        if text.code != 0:
            return None
        again = filtering.run(
            *settings, "hash-object", f"--path={path}", "--stdin", stdin=text.out, accept=(0, 128)
        )
    # The text stands for the blob only if storing it gives that blob again.
    return text.out if again.out.strip() == git.resolve(blob) else None


def _installed_filters(git: Git) -> set[str]:
    keys = git.run("config", "--name-only", "--get-regexp", r"^filter\.", accept=(0, 1)).out
    return set(re.findall(r"^filter\.(\S+)\.(?:smudge|process)$", keys, re.MULTILINE))


def _filter_of(git: Git, tree: str, path: str) -> str:
    return _filters_in(git, tree, [path], _installed_filters(git)).get(path, "")


def _filters_in(git: Git, tree: str, paths: list[str], installed: set[str]) -> dict[str, str]:
    """The filter that the tree's own attributes give to each of these paths, if it is installed."""
    if not (paths and installed):
        return {}
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", tree)
        rows = scratch.fields(
            "check-attr", "--cached", "-z", "--stdin", "filter", stdin=null_terminated(paths)
        )
    return {path: name for path, name in zip(rows[::3], rows[2::3], strict=True) if name in installed}


@contextmanager
def _filtering(git: Git, name: str) -> Iterator[tuple[Git, list[str]]]:
    """Yield a git, and the options that make it apply this filter or fail."""
    import tempfile  # slow to import

    # A filter may be a script in the repository. The main checkout's copy is one that no agent has changed.
    git_dir = _common_dir(git)
    root = git_dir.parent if git_dir.name == ".git" else git_dir
    with tempfile.NamedTemporaryFile("w", prefix="woodlot-", encoding="utf-8") as attributes:
        attributes.write(f"* filter={name}\n")
        attributes.flush()
        settings = ["-c", f"core.attributesFile={attributes.name}", "-c", f"filter.{name}.required=true"]
        yield git.in_folder(root, GIT_DIR=str(git_dir)), settings


@contextmanager
def _temporary_objects(git: Git) -> Iterator[Git]:
    """Yield a git that reads the repository's objects, and writes new ones to a private folder."""
    import tempfile  # slow to import

    with tempfile.TemporaryDirectory(prefix="woodlot-") as folder:
        alternates = Path(folder, "info", "alternates")
        alternates.parent.mkdir()
        alternates.write_bytes(bytes(_common_dir(git) / "objects") + b"\n")
        yield git.with_env(GIT_OBJECT_DIRECTORY=folder)


def _common_dir(git: Git) -> Path:
    return Path(git.text("rev-parse", "--path-format=absolute", "--git-common-dir"))


def _holding(entry: Entry, mode: str, blob: str) -> Entry:
    return entry._replace(new_mode=mode, new_id=blob)
