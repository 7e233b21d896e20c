"""How a request compares with the earlier rounds, and which commit messages will land."""

import re

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature, Review
from woodlot.model.review.patch import FileChange
from woodlot.operations.core.workspace import Workspace
from woodlot.system.diffs import Commit
from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, overlaid, raw_diff

UNCHANGED = "The files are the same as at your last review"


def is_unchanged(feature: Feature, review: Review, since_last_review: list[FileChange]) -> bool:
    """Whether this is the change that a person last approved or sent back, submitted again."""
    if review.since:
        return review.since == feature.seen_tree and not since_last_review
    # On an older base, the same tree is a larger change.
    bases = {earlier.base for earlier in feature.earlier_requests if earlier.tree == review.tree}
    return review.tree == feature.seen_tree and bases == {review.base}


def message_lands(workspace: Workspace, review: Review, commits: list[Commit]) -> bool:
    """False if the branch's commits hold the whole change, so that an approval makes no commit."""
    if _will_squash(workspace) or workspace.feature.approval:
        return True
    if len(review.parents) > 1 or workspace.repository.git.tree_of(review.parents[0]) != review.tree:
        return True
    return any(commit.message == review.message.strip() for commit in commits)


def replaced_messages(workspace: Workspace, review: Review, commits: list[Commit]) -> list[str]:
    """The messages of earlier requests that no commit will carry, oldest first."""
    landing = {review.message.strip()}
    if not _will_squash(workspace):
        landing.update(commit.message for commit in commits)
    return [message for message in workspace.feature.earlier_messages if message.strip() not in landing]


def _will_squash(workspace: Workspace) -> bool:
    return workspace.config.merge_strategy == "squash" and landing_verb(workspace.feature) == "merge"


# FOLDED IN: What is new since a person last looked, without what merely came from the base.

_LABELS = {"<": "a conflict, now resolved: as you last reviewed it", ">": "as the base has it now"}


def on_present_base(git: Git, seen: str, base_then: str, base_now: str, present: str) -> str:
    """Return the tree that was seen as an update would have left it, to compare the tree `present` with.

    A conflict keeps its markers, which show how it was resolved. One that can have none, as in a deleted or a
    binary file, is given the side that `present` did not take.
    """
    if base_then in ("", base_now) or not git.resolve(f"{base_then}^{{commit}}"):
        return seen
    merged = git.merge_trees(seen, base_now, base=base_then)
    if not merged.conflicts:
        return merged.tree
    conflicts = set(merged.conflicts)
    unlike_the_base = set(git.changed_paths(base_now, present))
    replacements = {}
    for entry in raw_diff(git, "diff-tree", "-r", merged.tree, seen):
        if entry.path in conflicts and entry.path not in unlike_the_base:
            replacements[entry.path] = entry
    for entry in raw_diff(git, "diff-tree", "-r", merged.tree, base_now):
        if entry.path not in conflicts:
            continue
        with_markers = _with_labelled_markers(git, entry)
        if with_markers:
            replacements[entry.path] = with_markers
        elif entry.path in unlike_the_base:
            replacements[entry.path] = entry
    return overlaid(git, merged.tree, list(replacements.values()))


def _with_labelled_markers(git: Git, entry: Entry) -> Entry | None:
    """Return an entry for the old side of this one, with words on its conflict markers. None if it has none."""
    if not entry.old_mode.startswith("100"):
        return None
    text = git.run("cat-file", "blob", entry.old_id).out
    text, markers = re.subn(
        r"(?m)^(([<>])\2{6,}) [0-9a-f]{40,}[^\r\n]*", lambda found: f"{found[1]} {_LABELS[found[2]]}", text
    )
    if not markers:
        return None
    return entry._replace(new_mode=entry.old_mode, new_id=git.store_blob(text))
