"""Reading files that git stores through a filter, such as git-crypt's, as the text that a checkout has.

That text may be secret, so it is never written to the repository.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from woodlot.system.git import Git, null_terminated
from woodlot.system.snapshot import Entry, raw_diff, scratch_index, tree_with_entries

# Git LFS files are large and may have to be downloaded, so their pointers are shown instead.
_LFS = "lfs"
_REGULAR_FILE = ("100644", "100755")


class DecodedTrees(NamedTuple):
    """Two trees whose filtered files hold their decoded text. Only the `git` given here can read them."""

    git: Git
    old: str
    new: str
    remarks: dict[str, str]  # what a reader should know of a file's filter, by path


@contextmanager
def decoded_trees(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> Iterator[DecodedTrees]:
    """Yield the two trees, with the filtered files that differ between them decoded.

    If `paths` is given, only those files are decoded.
    """
    installed = _installed_filters(git)
    changes = raw_diff(git, "diff-tree", "-r", old, new) if installed else []
    if paths:
        changes = [entry for entry in changes if entry.path in paths]

    old_files = [entry.path for entry in changes if entry.old_mode in _REGULAR_FILE]
    new_files = [entry.path for entry in changes if entry.new_mode in _REGULAR_FILE]
    old_filters = _filters_in(git, old, old_files, installed)
    new_filters = _filters_in(git, new, new_files, installed)
    if not old_filters and not new_filters:
        yield DecodedTrees(git, old, new, {})
        return

    with _temporary_objects(git) as scratch:
        old_entries = []
        new_entries = []
        remarks = {}
        for entry in changes:
            path = entry.path
            old_filter = old_filters.get(path)
            new_filter = new_filters.get(path)
            old_text = _decoded(git, old_filter, path, entry.old_id) if old_filter else None
            new_text = _decoded(git, new_filter, path, entry.new_id) if new_filter else None
            old_id = entry.old_id if old_text is None else scratch.store_blob(old_text)
            new_id = entry.new_id if new_text is None else scratch.store_blob(new_text)

            # If only the stored form differs, that is the change, and decoding would hide it.
            shows_text = old_id != new_id or entry.old_id == entry.new_id
            if shows_text and old_text is not None:
                old_entries.append(_with_new_side(entry, entry.old_mode, old_id))
            if shows_text and new_text is not None:
                new_entries.append(_with_new_side(entry, entry.new_mode, new_id))

            if new_filter and (new_text is None or not shows_text):
                remarks[path] = f"not decoded by {new_filter}"
            elif new_filter and new_id != entry.new_id:
                remarks[path] = f"stored through {new_filter}"
            elif old_filter and not new_filter and entry.status != "D":
                remarks[path] = f"no longer stored through {old_filter}"

        old_tree = tree_with_entries(scratch, old, old_entries)
        new_tree = tree_with_entries(scratch, new, new_entries)
        yield DecodedTrees(scratch, old_tree, new_tree, remarks)


def text_of(git: Git, tree: str, path: str, blob: str) -> str:
    """Return a file's text: through its filter if that can be done, and otherwise as it is stored."""
    filter_name = _filter_of(git, tree, path)
    if filter_name:
        text = _decoded(git, filter_name, path, blob)
        if text is not None:
            return text
    return git.run("cat-file", "blob", blob).out


def store_text(git: Git, tree: str, path: str, text: str) -> str:
    """Store new text for a file, through the filter that `text_of` decodes it with. Return the blob's id."""
    filter_name = _filter_of(git, tree, path)
    if not filter_name or _decoded(git, filter_name, path, f"{tree}:{path}") is None:
        return git.store_blob(text)
    with _git_with_filter(git, filter_name) as (filter_git, settings):
        return filter_git.text(*settings, "hash-object", "-w", f"--path={path}", "--stdin", stdin=text)


def _decoded(git: Git, filter_name: str, path: str, blob: str) -> str | None:
    """Return a blob's text, decoded by a filter.

    Return None if the filter fails, as it does without its key, or if the text could hide part of the blob.
    """
    if filter_name == _LFS:
        return None
    with _git_with_filter(git, filter_name) as (filter_git, settings):
        decoded = filter_git.run(*settings, "cat-file", "--filters", f"--path={path}", blob, accept=(0, 128))
        if decoded.code != 0:
            return None
        encoded_again = filter_git.run(
            *settings, "hash-object", f"--path={path}", "--stdin", stdin=decoded.out, accept=(0, 128)
        )

    # The text stands for the blob only if storing it gives that blob again.
    if encoded_again.out.strip() != git.resolve(blob):
        return None
    return decoded.out


def _installed_filters(git: Git) -> set[str]:
    """Return the names of the filters that git's config has a decoding command for."""
    keys = git.run("config", "--name-only", "--get-regexp", r"^filter\.", accept=(0, 1)).out
    return set(re.findall(r"^filter\.(\S+)\.(?:smudge|process)$", keys, re.MULTILINE))


def _filter_of(git: Git, tree: str, path: str) -> str:
    """Return the name of the installed filter that applies to a file of the tree, or "" if none does."""
    return _filters_in(git, tree, [path], _installed_filters(git)).get(path, "")


def _filters_in(git: Git, tree: str, paths: list[str], installed: set[str]) -> dict[str, str]:
    """Map each of these paths to the installed filter that the tree's own attributes give it, if any."""
    if not (paths and installed):
        return {}
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", tree)
        rows = scratch.fields(
            "check-attr", "--cached", "-z", "--stdin", "filter", stdin=null_terminated(paths)
        )
    # Each path has three fields: the path, the attribute's name and its value.
    return {path: name for path, name in zip(rows[::3], rows[2::3], strict=True) if name in installed}


@contextmanager
def _git_with_filter(git: Git, name: str) -> Iterator[tuple[Git, list[str]]]:
    """Yield a git, and the options that make it either apply the named filter to every file or fail."""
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
    """Return the git directory that all of the repository's worktrees share."""
    return Path(git.text("rev-parse", "--path-format=absolute", "--git-common-dir"))


def _with_new_side(entry: Entry, mode: str, blob: str) -> Entry:
    return entry._replace(new_mode=mode, new_id=blob)
