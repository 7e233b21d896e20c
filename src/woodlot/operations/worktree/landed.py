"""How much of a feature's work is on its target, whoever put it there."""

from collections.abc import Iterator
from itertools import chain

from woodlot.model.features.record import LandedChange
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.system.conflict_markers import with_named_sides
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.snapshot import Snapshot

# Nearby changes must not alter a patch id.
_DIFF = ("-r", "--patch", "--unified=0", "--full-index", "--no-renames", EVERY_SUBMODULE)
_COMMITS_SEARCHED = 50


def unlanded(workspace: Workspace) -> list[str]:
    """Return the paths, in files or in commits, where the feature differs from what has landed."""
    feature, git = workspace.feature, workspace.repository.git
    if feature.phase is None or feature.host or not workspace.repository.git_dir.is_dir():
        return []
    branch_tip = git.tip(feature.branch)
    head = workspace.git.head() if workspace.exists else None
    commits = [commit for commit in (branch_tip, head) if commit]

    trees = list(commits)
    unstored = []
    if workspace.exists:
        snapshot = workspace.snapshot()
        trees.append(snapshot.tree)
        unstored = [*snapshot.large, *workspace.nested_work(snapshot)]
    else:
        checkpoints = list_checkpoints(workspace)
        if checkpoints:
            trees.append(checkpoints[-1].commit)
    landed = feature.landed_tree or workspace.fork_point(*commits)
    paths = set(unstored)
    for tree in trees:
        paths.update(git.changed_paths(landed, tree))
    return sorted(paths)


def tree_without_change(workspace: Workspace) -> str:
    """Return the tree of a worktree that has nothing to land."""
    git = workspace.repository.git
    tip = git.tip(workspace.feature.branch)
    return git.tree_of(workspace.fork_point(tip) if tip else workspace.feature.base_commit)


def merged_tree(workspace: Workspace) -> str | None:
    """Return the feature's tree if all of its work is on the target, by a merge, squash or rebase, or else None."""
    feature, git = workspace.feature, workspace.repository.git
    if feature.host:
        return _merged_request_tree(workspace)

    tip = git.tip(feature.branch) if workspace.repository.git_dir.is_dir() else None
    if tip is None:
        return None

    snapshot = workspace.snapshot() if workspace.exists else Snapshot(git.tree_of(tip), [], [], [])
    if snapshot.large or workspace.nested_work(snapshot):
        return None

    for target in _target_tips(workspace):
        if git.is_ancestor(tip, target) and snapshot.tree == git.tree_of(tip):
            is_reverted = git.has_reverted(target, feature.base_commit, tip)
            return snapshot.tree if _has_own_commits(workspace, tip) and not is_reverted else None
        fork = git.merge_base(tip, target, feature.base_commit) or feature.base_commit
        if _contains(git, target, fork, tip, snapshot.tree):
            return snapshot.tree
    return None


def _merged_request_tree(workspace: Workspace) -> str | None:
    """Return the tree of a hosted feature's review request, if the target has that change."""
    review = workspace.feature.review
    if not review:
        return None
    for tip in _target_tips(workspace):
        if _contains(workspace.repository.git, tip, review.base, review.parents[0], review.tree):
            return review.tree
    return None


def _target_tips(workspace: Workspace) -> list[str]:
    """Return the distinct tips of the target branch and of its upstreams."""
    target = workspace.feature.target
    tips = [workspace.repository.git.tip(target), *workspace.upstream_tips(target)]
    return list(dict.fromkeys(tip for tip in tips if tip))


def _has_own_commits(workspace: Workspace, tip: str) -> bool:
    """Whether the branch has commits of its own. One that has only followed its base is an ancestor of it too."""
    feature = workspace.feature
    return tip != feature.base_commit and bool(
        feature.approval or not feature.own_branch or workspace.commits_made()
    )


def landed_change(workspace: Workspace) -> tuple[str, str] | None:
    """Return the base and the tree of a merged feature, if it had a change and git still has them."""
    feature = workspace.feature
    if feature.report or feature.landed_nothing:
        return None
    base = feature.review.base if feature.review else feature.base_commit
    if feature.merged_from and feature.landing is None:
        base = feature.merged_from
    change = (base, feature.landed_tree)
    if feature.early_landing:
        change = (feature.early_landing.base, feature.early_landing.tree)
    known = workspace.repository.git_dir.is_dir() and all(
        part and workspace.repository.git.resolve(f"{part}^{{tree}}") for part in change
    )
    return change if known else None


def was_dropped(workspace: Workspace, *, upstream_too: bool = True) -> bool:
    """Whether woodlot merged the feature, and the target's history no longer has it, as after a reset."""
    feature, git = workspace.feature, workspace.repository.git
    change = landed_change(workspace)
    if feature.landing is None or change is None:
        return False
    local_tip = git.tip(feature.landing.target)
    if local_tip is None:
        return False

    base, tree = change
    merged = git.resolve(f"{feature.landed_commit}^{{commit}}")
    last = feature.approval.commit if merged and feature.approval else base
    tips = _target_tips(workspace) if upstream_too else [local_tip]
    for tip in tips:
        if merged and git.is_ancestor(merged, tip):
            return False
        if _contains(git, tip, base, last, tree):
            return False
    return True


def is_part_of(workspace: Workspace, commit: str) -> bool:
    """Whether that commit has the change of this feature, which has landed somewhere."""
    feature, git = workspace.feature, workspace.repository.git
    landed = git.resolve(f"{feature.landing.after}^{{commit}}") if feature.landing else None
    change = landed_change(workspace)
    if change is None:
        return not landed or git.is_ancestor(landed, commit)  # long ago; git has no more to go by

    base, tree = change
    approved = git.resolve(f"{feature.approval.commit}^{{commit}}") if feature.approval else None
    if any(tip and git.is_ancestor(tip, commit) for tip in (landed, approved)):
        return not git.has_reverted(commit, base, tree)
    return _contains(git, commit, base, approved or base, tree)


def was_reverted(workspace: Workspace) -> bool:
    """Whether a merged feature is in its target's history, and a later commit has taken its whole change out."""
    feature, git = workspace.feature, workspace.repository.git
    change = landed_change(workspace)
    tips = _tips_it_landed_on(workspace) if change else []
    if change is None or not tips:
        return False

    # Most landed files stay as they are, which is quick to see.
    paths = set(git.changed_paths(*change))
    if any(paths - set(git.changed_paths(feature.landed_tree, tip)) for tip in tips):
        return False
    return not was_dropped(workspace) and all(git.has_reverted(tip, *change) for tip in tips)


def _tips_it_landed_on(workspace: Workspace) -> list[str]:
    """Return the local target's tip if woodlot merged the feature there, and otherwise its upstreams' too."""
    if workspace.feature.landing is None:
        return _target_tips(workspace)
    local_tip = workspace.repository.git.tip(workspace.feature.target)
    return [local_tip] if local_tip else []


def commit_that_brought(workspace: Workspace, base: str, tree: str) -> str:
    """Return the oldest commit on the target's own line that has the change from `base` to `tree`, or ""."""
    git = workspace.repository.git
    paths = "".join(f"{path}\n" for path in git.changed_paths(base, tree) if "\n" not in path)
    for tip in _target_tips(workspace):
        flags = ["--first-parent", "--reverse", f"--max-count={_COMMITS_SEARCHED}", "--stdin"]
        touching = git.text("--literal-pathspecs", "rev-list", *flags, stdin=f"{tip}\n^{base}\n--\n{paths}")
        for commit in touching.split():
            merged = git.merge_trees(commit, tree, base=base)
            if merged.clean and merged.tree == git.tree_of(commit):
                return commit
    return ""


def has_left_target(workspace: Workspace) -> bool:
    """Whether a merged feature has since been dropped or reverted."""
    git = workspace.repository.git
    change = landed_change(workspace)
    if change is None:
        return False

    tips = _tips_it_landed_on(workspace)
    if was_dropped(workspace, upstream_too=False):
        return True
    return bool(tips) and all(git.has_reverted(tip, *change) for tip in tips)


def base_for_more_work(workspace: Workspace, tip: str | None) -> str:
    """Return the commit that further work on a merged feature is measured from.

    That is the commit whose tree landed or, if the target has lost the change, the old base. `tip` is the tip of
    the feature's branch.
    """
    feature, git = workspace.feature, workspace.repository.git
    if not feature.merged_at or landed_change(workspace) is None or has_left_target(workspace):
        return feature.base_commit
    approved = feature.approval.commit if feature.approval else None
    pushed = feature.pr.pushed if feature.pr else None
    for commit in (approved, pushed, tip):
        if commit and git.resolve(f"{commit}^{{tree}}") == feature.landed_tree:
            return commit
    return feature.base_commit


def base_with_lost_work(workspace: Workspace, base: str, target: str) -> str:
    """Return `base` or, if it holds the feature's own merged work and `target` has lost that, the commit before it.

    A feature that is reopened after a merge is measured from what landed, and the target may be reset afterwards.
    """
    git = workspace.repository.git
    if git.is_ancestor(base, target) or base not in workspace.commits_made():
        return base
    fork = git.merge_base(base, target)
    if fork is None or _contains(git, target, fork, base, git.tree_of(base)):
        return base
    return fork


def with_lost_landings(workspace: Workspace, old_base: str, new_base: str) -> tuple[str, tuple[str, ...]]:
    """Return `new_base` or, if it has lost changes that the feature landed and `old_base` has, a tree with them.

    Also return the index entries of that tree's conflicts. After an update, a feature's own landed work lies among
    other people's commits, which may be gone on purpose.
    """
    feature, git = workspace.feature, workspace.repository.git
    changes = list(feature.landed_before)
    if feature.early_landing:
        changes.append(LandedChange(feature.early_landing.base, feature.early_landing.tree))

    result = new_base
    unmerged: tuple[str, ...] = ()
    for change in changes:
        if _has_lost(git, change, old_base, new_base):
            merged = git.merge_trees(result, change.tree, base=change.base)
            merged = with_named_sides(git, merged, change.base, ours=feature.target, theirs="your change")
            result = merged.tree
            unmerged += merged.unmerged
    return result, unmerged


def has_lost_early_landing(workspace: Workspace) -> bool:
    """Whether a request leaves out a change that landed ahead of its group's others, and that the target has lost."""
    return bool(workspace.feature.early_landing) and all(
        lacks_early_landing(workspace, tip) for tip in _target_tips(workspace)
    )


def lacks_early_landing(workspace: Workspace, commit: str) -> bool:
    """Whether a request is built on a change that landed ahead of its group's others, and that commit lacks it."""
    early, review = workspace.feature.early_landing, workspace.feature.review
    if not early or not review:
        return False
    return _has_lost(workspace.repository.git, LandedChange(early.base, early.tree), review.base, commit)


def _has_lost(git: Git, change: LandedChange, earlier: str, later: str) -> bool:
    """Whether one commit has a change and a later one does not, as after a reset or a revert."""
    base, tree = change.base, change.tree
    if not (git.resolve(f"{base}^{{commit}}") and git.resolve(f"{tree}^{{tree}}")):
        return False
    if not _contains(git, earlier, base, base, tree):
        return False
    if git.is_ancestor(earlier, later):
        return git.has_reverted(later, base, tree)
    return not _contains(git, later, base, base, tree)


def _contains(git: Git, target: str, fork: str, tip: str, tree: str) -> bool:
    """Whether `target` has the change from `fork` to `tree`, and has not reverted it.

    It has if merging the change would add nothing to `target`, or to a squash or rebase in its past. `tip` is the
    change's last commit.
    """
    if target == fork or tree == git.tree_of(fork):
        return False
    for commit in chain([target], _commits_with_same_patch(git, target, fork, tip, tree)):
        merged = git.merge_trees(commit, tree, base=fork)
        if merged.clean and merged.tree == git.tree_of(commit):
            return not git.has_reverted(target, fork, tree)
    return False


def _commits_with_same_patch(git: Git, target: str, fork: str, tip: str, tree: str) -> Iterator[str]:
    """Yield the target's recent commits whose patch is the whole change, or that of its last commit."""
    patches = [git.run("diff-tree", *_DIFF, fork, tree).out, git.run("diff-tree", *_DIFF, tip).out]
    wanted_ids = {git.text("patch-id", "--stable", stdin=patch).partition(" ")[0] for patch in patches}

    recent = git.run("rev-list", "--no-merges", "--max-count=1000", f"{fork}..{target}").out
    recent_patches = git.run("diff-tree", "--stdin", *_DIFF, stdin=recent).out
    for row in git.text("patch-id", "--stable", stdin=recent_patches).splitlines():
        patch_id, _, commit = row.partition(" ")
        if patch_id in wanted_ids:
            yield commit
