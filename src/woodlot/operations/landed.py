"""How much of a feature's work is on its target, whoever put it there."""

from woodlot.model import transitions
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.operations.checkpoints import list_checkpoints
from woodlot.operations.fleet import Fleet
from woodlot.operations.publish import record_merged
from woodlot.operations.workspace import Workspace
from woodlot.system import clock
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Snapshot

# Nearby changes must not alter a patch id.
_DIFF = ("-r", "--patch", "--unified=0", "--full-index", "--no-renames", EVERY_SUBMODULE)
_OWN_WORK = ("commit", "cherry-pick", "revert", "am", "woodlot: approve")


def unlanded(space: Workspace) -> list[str]:
    """The paths, in files or in commits, where the feature differs from what has landed."""
    feature, git = space.feature, space.repository.git
    if feature.phase is None or not space.repository.git_dir.is_dir():
        return []
    commits = list(filter(None, [git.tip(feature.branch), space.git.head() if space.exists else None]))
    trees, nested = list(commits), []
    if space.exists:
        taken = space.snapshot()
        trees.append(taken.tree)
        nested = [
            path for path in taken.left_out if path.endswith("/") and not space.byproducts.unchanged(path)
        ]
    elif saved := list_checkpoints(feature)[-1:]:
        trees.append(saved[0].commit)
    landed = feature.landed_tree or space.fork_point(*commits)
    return sorted({*nested, *(path for tree in trees for path in git.changed_paths(landed, tree))})


def notice_merge(fleet: Fleet, feature: Feature) -> Feature:
    """Record it as merged if its whole change is on the target."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW) or not _merged_tree(Workspace(fleet, feature)):
        return feature
    with fleet.working_on(feature, "merging") as feature:
        if feature.open and not feature.landing and (tree := _merged_tree(Workspace(fleet, feature))):
            return record_merged(
                fleet, feature, lambda now: transitions.merge_elsewhere(now, tree, clock.now())
            )
        return feature


def _merged_tree(space: Workspace) -> str | None:
    feature, git = space.feature, space.repository.git
    tip = git.tip(feature.branch) if space.repository.git_dir.is_dir() else None
    if tip is None:
        return None
    taken = space.snapshot() if space.exists else Snapshot(git.tree_of(tip), [])
    if any(path.endswith("/") for path in taken.left_out):
        return None  # there is work inside a submodule or a nested repository
    targets = (git.resolve(f"refs/{place}/{feature.target}") for place in ("heads", "remotes/origin"))
    for target in dict.fromkeys(filter(None, targets)):
        if git.is_ancestor(tip, target) and taken.tree == git.tree_of(tip):
            return taken.tree if _has_own_commits(space, tip) else None
        if _contains(
            git,
            target,
            git.merge_base(tip, target, feature.base_commit) or feature.base_commit,
            tip,
            taken.tree,
        ):
            return taken.tree
    return None


def _has_own_commits(space: Workspace, tip: str) -> bool:
    """A branch that has only followed its base is an ancestor of it too."""
    feature = space.feature
    if tip == feature.base_commit:
        return False
    if feature.approval or not feature.own_branch:
        return True
    moves = space.repository.git.text(
        "log", "--walk-reflogs", "--format=%gs", f"refs/heads/{feature.branch}", "--"
    )
    return any(move.startswith(_OWN_WORK) for move in moves.split("\n"))


def _contains(git: Git, target: str, fork: str, tip: str, tree: str) -> bool:
    """Whether merging the change would add nothing: to the target now, or to a squash or rebase in its past."""
    if tree == git.tree_of(fork):
        return False
    patches = [git.run("diff-tree", *_DIFF, fork, tree).out, git.run("diff-tree", *_DIFF, tip).out]
    ours = {git.text("patch-id", "--stable", stdin=patch).partition(" ")[0] for patch in patches}
    recent = git.run("rev-list", "--no-merges", "--max-count=1000", f"{fork}..{target}").out
    theirs = git.text("patch-id", "--stable", stdin=git.run("diff-tree", "--stdin", *_DIFF, stdin=recent).out)
    alike = [
        commit
        for patch_id, _, commit in (row.partition(" ") for row in theirs.splitlines())
        if patch_id in ours
    ]
    results = ((git.merge_trees(commit, tree, base=fork), commit) for commit in (target, *alike))
    return any(merged.clean and merged.tree == git.tree_of(commit) for merged, commit in results)
