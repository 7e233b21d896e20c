"""Refusing a change that works only while its worktree exists."""

from woodlot.model.problem import Objection
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace


def refuse_own_path(space: Workspace, base: str, tree: str) -> None:
    """Such a change passes for as long as the worktree exists, even in a fresh checkout."""
    flags = ["-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", f"-S{space.feature.worktree}"]
    naming = space.git.fields("diff-tree", *flags, base, tree)
    if code := [path for path in naming if not path.endswith(".md")]:  # a plan may well mention it
        raise Objection(
            f"the path of this worktree, which is removed after the merge, is in {listed(code)}",
            hint="use a relative path there",
        )
