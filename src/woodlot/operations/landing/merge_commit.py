"""Building the commit that the target will move to, without touching any checkout."""

from woodlot.model.errors import MergeConflict
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import incoming_commits, review_of
from woodlot.system.git import Git, Merged


def combine(workspace: Workspace, approved: str, target: str, tip: str, *, signed: bool = True) -> str:
    """The target gains the reviewed change, and no commit that merely lay under it."""
    git = workspace.landing_git if signed else workspace.landing_git.unsigned()
    review, strategy = review_of(workspace.feature), workspace.config.merge_strategy
    fork = review.base
    in_history = git.is_ancestor(approved, tip)
    # Without attributes: a union merge would add the lines again, and pass for proof that they are gone.
    if in_history and not workspace.repository.git.undid(tip, fork, approved):
        return tip
    upstream_commits = incoming_commits(workspace, review, target)
    if upstream_commits and not git.is_ancestor(
        fork, tip
    ):  # the features ahead in a train may have brought them
        subjects = listed(f"{commit.id[:10]} {commit.subject}" for commit in upstream_commits)
        workspace.fleet.report.step(f"{target} also gains these from its upstream: {subjects}")
        tip = (
            fork
            if git.is_ancestor(tip, fork)
            else join(git, tip, fork, workspace.feature.base_branch, target)
        )
    shared = git.merge_base(approved, tip)
    rooted = shared is not None and git.is_ancestor(fork, tip) and not in_history
    if (
        rooted
        and strategy == "merge"
        and fork == tip
        and tip in git.commits("--first-parent", approved, without=git.parents(tip))
    ):
        return approved  # unless that would take the target's old tip off its line of first parents
    merged = git.merge_trees(tip, approved, base="" if shared == fork else fork)
    if rooted and not merged.clean:  # the target may have some of its commits already
        merged = git.merge_trees(tip, approved)
    tree = _resolved(merged, target)
    if rooted and strategy == "merge":
        return git.commit(tree, [tip, approved], f"Merge branch '{workspace.feature.branch}' into {target}")
    if tree == git.tree_of(tip):
        return tip
    if strategy != "squash" and not in_history:
        if replayed := replay(git, fork, approved, tip, tree):
            return replayed
        workspace.fleet.report.step(
            f"The commits of {workspace.feature.name} do not apply one by one, so they land as one"
        )
    return git.commit(tree, [tip], review.message)


def join(git: Git, tip: str, upstream: str, source: str, target: str) -> str:
    """A branch and its upstream, which have each moved on."""
    tree = _resolved(git.merge_trees(tip, upstream), target)
    return git.commit(tree, [tip, upstream], f"Merge branch '{source}' into {target}")


def _resolved(merged: Merged, target: str) -> str:
    if not merged.clean:
        raise MergeConflict(f"it conflicts with {target} in {listed(merged.conflicts)}")
    return merged.tree


def replay(git: Git, fork: str, approved: str, onto: str, expected_tree: str) -> str | None:
    """The feature's commits on top of `onto`, unless that conflicts or ends in another tree than a merge would."""
    for commit in git.text(
        "rev-list", "--reverse", "--topo-order", "--no-merges", approved, f"^{fork}", f"^{onto}"
    ).split():
        parents = git.parents(commit)
        if parents == [onto]:
            onto = commit
            continue
        merged = git.merge_trees(onto, commit, base=parents[0]) if parents else None
        if merged is None or not merged.clean:
            return None
        if merged.tree != git.tree_of(onto):
            name, email, date, message = git.text(
                "log",
                "-1",
                "--no-show-signature",
                "--encoding=UTF-8",
                "--format=%an%x00%ae%x00%aI%x00%B",
                commit,
            ).split("\0")
            author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
            onto = author.commit(merged.tree, [onto], message)
    return onto if git.tree_of(onto) == expected_tree else None
