"""Noticing where a merge driver has reported no conflict, although its result is not the change on a new base.

`merge=ours` throws one side's change away. `merge=union` also keeps the neighbouring lines of the change's old base.
"""

from woodlot.system.diffs import changed_lines
from woodlot.system.git import Git, null_terminated

# The values of the `merge` attribute for which git merges the changes, or reports a conflict.
_PLAIN_DRIVERS = ("unspecified", "set", "unset", "text", "binary")


def wrongly_merged_paths(git: Git, *, base: str, change: str, new_base: str, merged: str) -> list[str]:
    """Return the files in which `merged` is not what the change from `base` to `change` makes of `new_base`."""
    changed_by_both = set(git.changed_paths(base, change)).intersection(git.changed_paths(base, new_base))
    if not changed_by_both:
        return []

    differing = sorted(changed_by_both.intersection(git.changed_paths(change, new_base)))
    if not differing:
        return []

    # For each path, git prints the path, the attribute's name and its value.
    fields = git.fields("check-attr", "-z", "--stdin", "merge", stdin=null_terminated(differing))

    wrong = []
    for path, driver in zip(differing, fields[2::3], strict=True):
        if driver in _PLAIN_DRIVERS:
            continue
        if driver == "union":
            is_right = changed_lines(git, new_base, merged, path) <= changed_lines(git, base, change, path)
        else:
            is_right = all(path in git.changed_paths(side, merged) for side in (change, new_base))
        if not is_right:
            wrong.append(path)
    return wrong
