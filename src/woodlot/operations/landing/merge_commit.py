"""Building the commit that the target will move to, without touching any checkout."""

from woodlot.model.errors import MergeConflict
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.submitted import incoming_commits, review_of
from woodlot.system.git import Git, MergedTree
from woodlot.system.merge_drivers import wrongly_merged_paths


def combine(workspace: Workspace, approved: str, target: str, tip: str, *, signed: bool = True) -> str:
    """Return the commit that lands `approved` on the target's `tip`, by the `merge_strategy` setting.

    The target gains the reviewed change, and no commit that merely lay under it. If the target has the change already,
    the result is `tip`. Raise MergeConflict if they conflict.
    """
    git = workspace.landing_git if signed else workspace.landing_git.unsigned()
    feature = workspace.feature
    review = review_of(feature)
    if review.is_empty:
        return tip
    strategy = workspace.config.merge_strategy
    base = review.base

    merge_base = git.merge_base(approved, tip)
    is_in_history = merge_base == approved
    # This is asked without attributes: a union merge would add the lines again, and pass for proof that they are gone.
    if is_in_history and not workspace.repository.git.has_reverted(tip, base, approved):
        return tip

    extended_tip = _with_upstream_commits(workspace, git, target, tip)
    if extended_tip != tip:
        tip = extended_tip
        merge_base = git.merge_base(approved, tip)

    # The approved commit can itself join the target's history only if that brings in nothing from under the change.
    can_join_history = merge_base is not None and git.is_ancestor(base, tip) and not is_in_history
    keeps_commits = can_join_history and strategy == "merge"
    if keeps_commits and base == tip and _is_first_parent_ancestor(git, tip, approved):
        return approved  # a fast-forward, which keeps the target's old tip on its line of first parents

    merged = git.merge_trees(tip, approved, base="" if merge_base == base else base)
    if can_join_history and not merged.clean:  # the target may have some of the feature's commits already
        merged = git.merge_trees(tip, approved)
    tree = _tree_if_clean(merged, target)
    wrongly_merged = wrongly_merged_paths(git, base=base, change=approved, new_base=tip, merged=tree)
    if wrongly_merged:
        raise MergeConflict(
            f"it conflicts with {target} in {listed(wrongly_merged)},"
            " where the merge driver would keep only one side, or bring back lines from under the change"
        )

    if keeps_commits:
        return git.commit(tree, [tip, approved], f"Merge branch '{feature.branch}' into {target}")
    if tree == git.tree_of(tip):
        return tip
    if strategy != "squash" and not is_in_history:
        replayed = replay_commits(git, base, approved, tip, tree)
        if replayed:
            return replayed
        workspace.fleet.report.step(
            f"The commits of {feature.name} do not apply one by one, so they land as one"
        )
    return git.commit(tree, [tip], review.message)


def _with_upstream_commits(workspace: Workspace, git: Git, target: str, tip: str) -> str:
    """Return `tip` with any commits of the target's upstream that the feature is built on and `tip` lacks."""
    review = review_of(workspace.feature)
    if review.base == tip:
        return tip
    upstream_commits = incoming_commits(workspace, review, target)
    # In a train, the features ahead may have brought them already.
    if not upstream_commits or git.is_ancestor(review.base, tip):
        return tip

    subjects = listed(f"{commit.id[:10]} {commit.subject}" for commit in upstream_commits)
    workspace.fleet.report.step(f"{target} also gains these from its upstream: {subjects}")
    if git.is_ancestor(tip, review.base):
        return review.base
    return merge_with_upstream(git, tip, review.base, workspace.feature.base_branch, target)


def _is_first_parent_ancestor(git: Git, ancestor: str, commit: str) -> bool:
    """Whether following first parents from `commit` leads to `ancestor`."""
    return ancestor in git.commits(
        "--first-parent", commit, without=[f"{ancestor}^@"]
    )  # ^@ means its parents


def merge_with_upstream(git: Git, tip: str, upstream_tip: str, upstream_name: str, target: str) -> str:
    """Return a merge commit of the target and its upstream, which have each moved on."""
    tree = _tree_if_clean(git.merge_trees(tip, upstream_tip), target)
    return git.commit(tree, [tip, upstream_tip], f"Merge branch '{upstream_name}' into {target}")


def _tree_if_clean(merged: MergedTree, target: str) -> str:
    """Return the tree of a merge, or raise MergeConflict."""
    if not merged.clean:
        raise MergeConflict(f"it conflicts with {target} in {listed(merged.conflicts)}")
    return merged.tree


def replay_commits(git: Git, base: str, head: str, onto: str, expected_tree: str) -> str | None:
    """Rebase the commits from `base` to `head` onto `onto`, and return the last. No ref moves.

    Return None if one of them conflicts, or they end in another tree than `expected_tree`.
    """
    commits = git.text(
        "rev-list", "--reverse", "--topo-order", "--no-merges", head, f"^{base}", f"^{onto}"
    ).split()
    tip = onto
    for commit in commits:
        parents = git.parents(commit)
        if parents == [tip]:  # it is in place already
            tip = commit
            continue
        if not parents:
            return None

        merged = git.merge_trees(tip, commit, base=parents[0])
        if not merged.clean:
            return None
        if merged.tree != git.tree_of(tip):  # one that has become empty is left out
            tip = _copy_commit(git, commit, merged.tree, tip)
    return tip if git.tree_of(tip) == expected_tree else None


def _copy_commit(git: Git, commit: str, tree: str, parent: str) -> str:
    """Make a commit with the author and message of `commit`, and another tree and parent."""
    flags = ["-1", "--no-show-signature", "--encoding=UTF-8", "--format=%an%x00%ae%x00%aI%x00%B"]
    name, email, date, message = git.text("log", *flags, commit).split("\0")
    as_author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
    return as_author.commit(tree, [parent], message)
