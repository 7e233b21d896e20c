"""How a request compares with the earlier rounds of review, and which commit messages will land."""

import re
from itertools import dropwhile

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import EarlierRequest, Feature, Review
from woodlot.model.review.patch import FileChange
from woodlot.model.transitions import reviews
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs
from woodlot.system.diffs import Commit
from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, raw_diff, tree_with_entries

UNCHANGED = "The files are the same as at your last review"
_MARKER_LABELS = {"<": "a conflict, now resolved: as you last reviewed it", ">": "as the base has it now"}


def is_unchanged(feature: Feature, review: Review, since_last_review: list[FileChange]) -> bool:
    """Whether this is the change that a person last approved or sent back, submitted again."""
    if review.since:
        return review.since == feature.seen_tree and not since_last_review
    # On an older base, the same tree is a larger change.
    bases = {earlier.base for earlier in feature.earlier_requests if earlier.tree == review.tree}
    return review.tree == feature.seen_tree and bases == {review.base}


def tree_to_compare_with(git: Git, feature: Feature, seen_tree: str, base: str, tree: str) -> str:
    """Return the tree whose diff to `tree` is what is new to a person who has seen `seen_tree`.

    Some files are given as the base has them, so that their whole change shows: those in which something could
    otherwise come back unnoticed.
    """
    seen_base = reviews.base_of(feature, seen_tree)
    compared = seen_tree_on_new_base(git, seen_tree, seen_base, base, tree)
    whole = _paths_changed_twice(git, feature, seen_tree, compared, base, tree)
    if seen_base not in ("", base) and git.resolve(f"{seen_base}^{{commit}}"):
        whole |= _paths_with_unshown_lines(git, seen_base, seen_tree, compared, base, tree)
    if not whole:
        return compared
    to_base = raw_diff(git, "diff-tree", "-r", compared, base)
    return tree_with_entries(git, compared, [entry for entry in to_base if entry.path in whole])


def _paths_changed_twice(
    git: Git, feature: Feature, seen_tree: str, compared: str, base: str, tree: str
) -> set[str]:
    """Return the files that a request between the seen one and this one had in yet another version.

    The person may have seen something removed from them, or have dropped it.
    """
    changed_meanwhile: set[str] = set()
    changed_twice: set[str] = set()
    for request in _requests_after(feature, seen_tree):
        if not git.resolve(f"{request.tree}^{{tree}}"):
            continue
        between = seen_tree_on_new_base(git, request.tree, request.base, base, tree)
        changed = set(git.changed_paths(compared, between))
        changed_meanwhile |= changed
        changed_twice |= changed.intersection(git.changed_paths(between, tree))
    if not changed_meanwhile:
        return set()

    # A file that is no longer part of the change goes on showing as put back.
    paths = changed_twice.intersection(git.changed_paths(base, tree))
    for change in diffs.file_changes(git, compared, tree):
        if change.status == "renamed" and changed_meanwhile.intersection(change.paths):
            paths.update(change.paths)
    return paths


def _paths_with_unshown_lines(
    git: Git, seen_base: str, seen_tree: str, compared: str, base: str, tree: str
) -> set[str]:
    """Return the files whose change has lines that neither the seen request nor the diff from `compared` shows.

    They are lines of the old base which the new one has dropped, and which the resolution of a conflict has kept.
    """
    in_both_changes = set(git.changed_paths(seen_base, seen_tree)).intersection(git.changed_paths(base, tree))
    followed = in_both_changes.intersection(git.changed_paths(seen_base, base))
    paths = set()
    for path in followed:
        shown_before = diffs.changed_lines(git, seen_base, seen_tree, path)
        shown_now = diffs.changed_lines(git, compared, tree, path)
        if diffs.changed_lines(git, base, tree, path) - shown_before - shown_now:
            paths.add(path)

    # Lines cannot be matched up by path in a file that was renamed, so after a conflict it shows whole.
    renamed = set(git.merge_trees(seen_tree, base, base=seen_base).conflicts) - followed
    if renamed:
        for change in diffs.file_changes(git, base, tree):
            if renamed.intersection(change.paths):
                paths.update(change.paths)
    return paths


def _requests_after(feature: Feature, tree: str) -> list[EarlierRequest]:
    """Return the earlier requests that came after the first one with this tree, and have another."""
    from_there = dropwhile(lambda request: request.tree != tree, feature.earlier_requests)
    return [request for request in from_there if request.tree != tree]


def seen_tree_on_new_base(git: Git, seen_tree: str, old_base: str, new_base: str, new_tree: str) -> str:
    """Return a tree that a person saw, as an update to `new_base` would have left it.

    The diff from there to `new_tree` shows what is new since they looked, without what merely came from the base.
    A conflict keeps its markers, so the diff shows how it was resolved. One that can have none, as in a deleted or a
    binary file, is given the side that `new_tree` did not take.
    """
    if old_base in ("", new_base) or not git.resolve(f"{old_base}^{{commit}}"):
        return seen_tree
    merged = git.merge_trees(seen_tree, new_base, base=old_base)
    if not merged.conflicts:
        return merged.tree

    conflicts = set(merged.conflicts)
    differing_from_base = set(git.changed_paths(new_base, new_tree))
    replacements = {}
    for entry in raw_diff(git, "diff-tree", "-r", merged.tree, seen_tree):
        if entry.path in conflicts and entry.path not in differing_from_base:
            replacements[entry.path] = entry

    for entry in raw_diff(git, "diff-tree", "-r", merged.tree, new_base):
        if entry.path not in conflicts:
            continue
        with_markers = _with_labelled_markers(git, entry)
        if with_markers:
            replacements[entry.path] = with_markers
        elif entry.path in differing_from_base:
            replacements[entry.path] = entry
    return tree_with_entries(git, merged.tree, list(replacements.values()))


def _with_labelled_markers(git: Git, entry: Entry) -> Entry | None:
    """Return an entry for this one's old file, with words in place of the ids on its conflict markers.

    Return None if that file has no markers.
    """
    is_regular_file = entry.old_mode.startswith("100")
    if not is_regular_file:
        return None

    def labelled(match: re.Match[str]) -> str:
        marker, character = match.groups()
        return f"{marker} {_MARKER_LABELS[character]}"

    text = git.run("cat-file", "blob", entry.old_id).out
    text, count = re.subn(r"(?m)^(([<>])\2{6,}) [0-9a-f]{40,}[^\r\n]*", labelled, text)
    if count == 0:
        return None
    return entry._replace(new_mode=entry.old_mode, new_id=git.store_blob(text))


def message_lands(workspace: Workspace, review: Review, commits: list[Commit]) -> bool:
    """Whether a commit will carry the request's message.

    None may if the branch's commits hold the whole change, since an approval then makes no commit.
    """
    if _will_squash(workspace) or workspace.feature.approval:
        return True
    if len(review.parents) > 1 or workspace.repository.git.tree_of(review.parents[0]) != review.tree:
        return True
    return any(commit.message == review.message.strip() for commit in commits)


def replaced_messages(workspace: Workspace, review: Review, commits: list[Commit]) -> list[str]:
    """Return the messages of earlier requests that no commit will carry, oldest first."""
    landing = {review.message.strip()}
    if not _will_squash(workspace):
        landing.update(commit.message for commit in commits)
    return [message for message in workspace.feature.earlier_messages if message.strip() not in landing]


def _will_squash(workspace: Workspace) -> bool:
    return workspace.config.merge_strategy == "squash" and landing_verb(workspace.feature) == "merge"
