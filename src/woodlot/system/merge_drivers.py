"""Noticing where a custom merge driver, such as `merge=ours`, has thrown one side's change away."""

from woodlot.system.git import Git, null_terminated

# The values of the `merge` attribute for which git keeps both sides or reports a conflict.
_BUILT_IN_DRIVERS = ("unspecified", "set", "unset", "text", "binary", "union")


def one_sided_paths(git: Git, *, base: str, ours: str, theirs: str, merged: str) -> list[str]:
    """Return the files that both sides changed, and that a custom driver has left exactly as one side has them."""
    changed_by_both = set(git.changed_paths(base, theirs)).intersection(git.changed_paths(base, ours))
    if not changed_by_both:
        return []

    differing = changed_by_both.intersection(git.changed_paths(ours, theirs))
    combined = set(git.changed_paths(ours, merged)).intersection(git.changed_paths(theirs, merged))
    taken_whole = sorted(differing - combined)

    # For each path, git prints the path, the attribute's name and its value.
    fields = git.fields("check-attr", "-z", "--stdin", "merge", stdin=null_terminated(taken_whole))
    drivers = fields[2::3]
    return [
        path for path, driver in zip(taken_whole, drivers, strict=True) if driver not in _BUILT_IN_DRIVERS
    ]
