"""Building the commit that the target will move to, without touching any checkout."""

from woodlot.model.text import listed
from woodlot.operations.run_scripts import CheckFailed
from woodlot.operations.workspace import Workspace


def combine(space: Workspace, approved: str, target: str, tip: str) -> str:
    git = space.repository.git
    if git.is_ancestor(approved, tip):
        return tip
    if git.is_ancestor(tip, approved):
        return approved
    tree, conflicts = git.merge_trees(tip, approved)
    if conflicts:
        raise CheckFailed(f"it conflicts with {target} in {listed(conflicts)}")
    return git.commit(tree, [tip, approved], f"Merge branch '{space.feature.branch}' into {target}")
