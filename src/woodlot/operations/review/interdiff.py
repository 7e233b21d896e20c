"""What is new since a person last looked, without what merely came from the base."""

import re

from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, overlaid

_LABELS = {"<": "as you last reviewed it", ">": "as the base has it now"}


def on_present_base(git: Git, seen: str, base_then: str, base_now: str) -> str:
    """The tree that was seen, as an update would have left it. A conflict keeps its markers, to show its resolution."""
    if base_then in ("", base_now) or not git.resolve(f"{base_then}^{{commit}}"):
        return seen
    merged = git.merge_trees(seen, base_now, base=base_then)
    rows = git.fields("--literal-pathspecs", "ls-tree", "-z", merged.tree, "--", *merged.conflicts)
    relabelled = []
    for row in rows if merged.conflicts else ():
        entry, _, path = row.partition("\t")
        mode, kind, blob = entry.split()
        if kind == "blob":
            text = re.sub(
                r"(?m)^(([<>])\2{6,}) [0-9a-f]{40,}[^\r\n]*",
                lambda marker: f"{marker[1]} {_LABELS[marker[2]]}",
                git.run("cat-file", "blob", blob).out,
            )
            relabelled.append(Entry(path, mode, mode, blob, git.store_blob(text), "M"))
    return overlaid(git, merged.tree, relabelled)
