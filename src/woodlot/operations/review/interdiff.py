"""What is new since a person last looked, without what merely came from the base."""

import re

from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, overlaid, raw_diff

_LABELS = {"<": "a conflict, now resolved: as you last reviewed it", ">": "as the base has it now"}


def on_present_base(git: Git, seen: str, base_then: str, base_now: str) -> str:
    """The tree that was seen, as an update would have left it.

    A conflict keeps its markers, to show how it was resolved. One that can have none is as the base has it.
    """
    if base_then in ("", base_now) or not git.resolve(f"{base_then}^{{commit}}"):
        return seen
    merged = git.merge_trees(seen, base_now, base=base_then)
    conflicts = set(merged.conflicts)
    to_the_base = raw_diff(git, "diff-tree", "-r", merged.tree, base_now) if conflicts else []
    return overlaid(
        git, merged.tree, [_shown(git, entry) for entry in to_the_base if entry.path in conflicts]
    )


def _shown(git: Git, to_the_base: Entry) -> Entry:
    text = (
        git.run("cat-file", "blob", to_the_base.old_id).out if to_the_base.old_mode.startswith("100") else ""
    )
    text, markers = re.subn(
        r"(?m)^(([<>])\2{6,}) [0-9a-f]{40,}[^\r\n]*", lambda found: f"{found[1]} {_LABELS[found[2]]}", text
    )
    if not markers:
        return to_the_base
    return to_the_base._replace(new_mode=to_the_base.old_mode, new_id=git.store_blob(text))
