"""How much of a feature's work is on its target, whoever put it there."""

from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Snapshot

# Nearby changes must not alter a patch id.
_DIFF = ("-r", "--patch", "--unified=0", "--full-index", "--no-renames", EVERY_SUBMODULE)


def unlanded(workspace: Workspace) -> list[str]:
    """The paths, in files or in commits, where the feature differs from what has landed."""
    feature, git = workspace.feature, workspace.repository.git
    if feature.phase is None or feature.host or not workspace.repository.git_dir.is_dir():
        return []
    commits = list(
        filter(None, [git.tip(feature.branch), workspace.git.head() if workspace.exists else None])
    )
    trees, unstored = list(commits), []
    if workspace.exists:
        taken = workspace.snapshot()
        trees.append(taken.tree)
        unstored = [*taken.large, *workspace.nested_work(taken)]
    elif saved := list_checkpoints(workspace)[-1:]:
        trees.append(saved[0].commit)
    landed = feature.landed_tree or workspace.fork_point(*commits)
    return sorted({*unstored, *(path for tree in trees for path in git.changed_paths(landed, tree))})


def merged_tree(workspace: Workspace) -> str | None:
    feature, git = workspace.feature, workspace.repository.git
    if feature.host:
        review = feature.review
        tips = _target_tips(workspace) if review else []
        landed = review and any(
            _contains(git, tip, review.base, review.parents[0], review.tree) for tip in tips
        )
        return review.tree if review and landed else None
    tip = git.tip(feature.branch) if workspace.repository.git_dir.is_dir() else None
    if tip is None:
        return None
    taken = workspace.snapshot() if workspace.exists else Snapshot(git.tree_of(tip), [], [], [])
    if taken.large or workspace.nested_work(taken):
        return None
    for target in _target_tips(workspace):
        if git.is_ancestor(tip, target) and taken.tree == git.tree_of(tip):
            is_reverted = git.undid(target, feature.base_commit, tip)
            return taken.tree if _has_own_commits(workspace, tip) and not is_reverted else None
        if _contains(
            git,
            target,
            git.merge_base(tip, target, feature.base_commit) or feature.base_commit,
            tip,
            taken.tree,
        ):
            return taken.tree
    return None


def _target_tips(workspace: Workspace) -> list[str]:
    target = workspace.feature.target
    return list(
        dict.fromkeys(filter(None, [workspace.repository.git.tip(target), *workspace.upstream_tips(target)]))
    )


def _has_own_commits(workspace: Workspace, tip: str) -> bool:
    """A branch that has only followed its base is an ancestor of it too."""
    feature = workspace.feature
    return tip != feature.base_commit and bool(
        feature.approval or not feature.own_branch or workspace.commits_made()
    )


def _landed_change(workspace: Workspace) -> tuple[str, str] | None:
    """The base and the tree of a merged feature, if git still has them."""
    feature = workspace.feature
    change = feature.review.base if feature.review else feature.base_commit, feature.landed_tree
    known = workspace.repository.git_dir.is_dir() and all(
        part and workspace.repository.git.resolve(f"{part}^{{tree}}") for part in change
    )
    return change if known else None


def was_dropped(workspace: Workspace, *, upstream_too: bool = True) -> bool:
    """Whether woodlot merged it, and the target's history no longer has that, as after a reset."""
    landing, git, change = workspace.feature.landing, workspace.repository.git, _landed_change(workspace)
    if landing is None or change is None or (local := git.tip(landing.target)) is None:
        return False
    merged = git.resolve(f"{landing.after}^{{commit}}")
    last = workspace.feature.approval.commit if merged and workspace.feature.approval else change[0]
    return not any(
        (merged and git.is_ancestor(merged, tip)) or _contains(git, tip, change[0], last, change[1])
        for tip in (_target_tips(workspace) if upstream_too else [local])
    )


def is_part_of(workspace: Workspace, commit: str) -> bool:
    """Whether that commit has the change of this feature, which has landed somewhere."""
    feature, git = workspace.feature, workspace.repository.git
    landed = feature.landing and git.resolve(f"{feature.landing.after}^{{commit}}")
    if (change := _landed_change(workspace)) is None:
        return not landed or git.is_ancestor(landed, commit)  # long ago; git has no more to go by
    last = feature.approval and git.resolve(f"{feature.approval.commit}^{{commit}}")
    if any(tip and git.is_ancestor(tip, commit) for tip in (landed, last)):
        return not git.undid(commit, *change)
    return _contains(git, commit, change[0], last or change[0], change[1])


def has_left_target(workspace: Workspace) -> bool:
    """Whether a merged feature has since been dropped or reverted."""
    feature, git = workspace.feature, workspace.repository.git
    if (change := _landed_change(workspace)) is None:
        return False
    tips = list(filter(None, [git.tip(feature.target)])) if feature.landing else _target_tips(workspace)
    return was_dropped(workspace, upstream_too=False) or (
        bool(tips) and all(git.undid(tip, *change) for tip in tips)
    )


def base_for_more_work(workspace: Workspace, tip: str | None) -> str:
    """What landed, unless the target has lost it, when it is the feature's change once more. `tip` is its branch's."""
    feature, git = workspace.feature, workspace.repository.git
    if not feature.merged_at or _landed_change(workspace) is None or has_left_target(workspace):
        return feature.base_commit
    approval, pr = feature.approval, feature.pr
    commits = filter(None, [approval.commit if approval else None, pr.pushed if pr else None, tip])
    return next(
        (commit for commit in commits if git.resolve(f"{commit}^{{tree}}") == feature.landed_tree),
        feature.base_commit,
    )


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
    was_there = any(merged.clean and merged.tree == git.tree_of(commit) for merged, commit in results)
    return was_there and not git.undid(target, fork, tree)
