"""Putting names on conflict markers, where git's plumbing has put the ids of commits."""

import re

from woodlot.system.git import Git, MergedTree
from woodlot.system.snapshot import raw_diff, tree_with_entries


def with_named_sides(git: Git, merged: MergedTree, base: str, *, ours: str, theirs: str) -> MergedTree:
    """Return the result of a merge from `base`, with these names on the markers of its conflicts."""
    if merged.clean:
        return merged
    names = dict(zip(merged.sides, (ours, theirs), strict=True))
    marker = re.compile(rf"(?m)^(<{{7,}}|>{{7,}}) ({'|'.join(merged.sides)})")

    renamed = []
    for entry in raw_diff(git, "diff-tree", "-r", base, merged.tree):
        is_regular_file = entry.new_mode.startswith("100")
        if is_regular_file and entry.path in merged.conflicts:
            text = git.run("cat-file", "blob", entry.new_id).out
            text, count = marker.subn(lambda match: f"{match[1]} {names[match[2]]}", text)
            if count:
                renamed.append(entry._replace(new_id=git.store_blob(text)))
    return merged._replace(tree=tree_with_entries(git, merged.tree, renamed))
