"""Taking what a person drops out of the branch's commits, which would otherwise land with it."""

from collections.abc import Iterable

from woodlot.model.features.record import Review
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.parts import Dropped
from woodlot.system import diffs
from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, overlaid, raw_diff


def unpublished_commits(workspace: Workspace, base: str, tips: Iterable[str]) -> list[str]:
    """The feature's commits that neither a remote nor its target has, parents first."""
    feature = workspace.feature
    published = ["--remotes", f"refs/heads/{feature.target}", *feature.pushed, *feature.found_pushed]
    flags = ["--ignore-missing", "--reverse", "--topo-order"]
    return workspace.repository.git.commits(*flags, *tips, without=[base, *published])


def in_published_commits(workspace: Workspace, base: str, tips: Iterable[str], paths: set[str]) -> list[str]:
    """Those of these paths that a commit of the feature changes, where it is too late to rewrite that commit."""
    if not paths:
        return []
    git, tips = workspace.repository.git, list(tips)
    unpublished = set(unpublished_commits(workspace, base, tips))
    published = [
        commit for commit in diffs.commits_between(git, [base], tips) if commit.id not in unpublished
    ]
    return sorted(paths & diffs.paths_touched(git, published))


def rewritten_head(workspace: Workspace, review: Review, dropped: Dropped) -> str:
    """Return the branch's tip as it would be without the dropped changes. No ref moves.

    Each commit keeps its author and message. One that is left empty is removed.
    """
    git, head = workspace.git, workspace.git.head()
    rewritten: dict[str, str] = {}
    for commit in unpublished_commits(workspace, review.base, [head]):
        old_parents = git.parents(commit)
        parents = list(dict.fromkeys(rewritten.get(parent, parent) for parent in old_parents))
        tree = _tree_without(git, commit, parents, review, dropped)
        if tree != git.tree_of(commit) or parents != old_parents:
            rewritten[commit] = _recommit(git, commit, tree, parents)
    return rewritten.get(head, head)


def move_to_rewritten(workspace: Workspace, old: str, new: str, checkpoint: int) -> None:
    """Move the branch. `checkpoint` has the old tip as its parent, and going back to it moves the branch back."""
    workspace.git.set_ref(workspace.feature.ref(f"rewritten/{checkpoint}"), new)
    # The reflog tells the feature's own commits from the base's, and all of its own may be gone.
    is_own = bool(unpublished_commits(workspace, workspace.feature.base_commit, [new]))
    workspace.git.move_branch(
        workspace.feature.branch, old=old, new=new, reason="drop" if is_own else "reset"
    )


def undo_rewrite(workspace: Workspace, checkpoint: int, old: str) -> None:
    """Move the branch back to `old`, if a drop rewrote it after that checkpoint and it has not moved since."""
    rewritten = workspace.git.resolve(workspace.feature.ref(f"rewritten/{checkpoint}"))
    if rewritten and rewritten == workspace.git.tip(workspace.feature.branch):
        workspace.git.move_branch(workspace.feature.branch, old=rewritten, new=old, reason="undo a drop")


def _tree_without(git: Git, commit: str, parents: list[str], review: Review, dropped: Dropped) -> str:
    """The commit's tree, less the dropped changes. `parents` have been rewritten already."""
    renames = diffs.renames(git, commit, review.tree)
    whole = dropped.whole | {old for old, new in renames if new in dropped.whole}
    in_part = dropped.in_part | {old for old, new in renames if new in dropped.in_part}

    entries: list[Entry] = []
    if in_part:
        undone = git.merge_trees(commit, dropped.tree, base=review.tree)
        # A conflict means an earlier version of the dropped lines, so that file's change waits for a later commit.
        conflicts = in_part.intersection(undone.conflicts)
        whole |= conflicts | {old for old, new in renames if new in conflicts}
        entries += _changes(git, commit, undone.tree, in_part - whole)
    entries += _inherited(git, commit, parents, whole)
    entries.sort(key=lambda entry: entry.status != "D")  # a file may take the place of a folder
    return overlaid(git, git.tree_of(commit), entries)


def _inherited(git: Git, commit: str, parents: list[str], paths: set[str]) -> list[Entry]:
    """The changes that leave these paths as the parents have them."""
    if not parents:
        return _changes(git, commit, git.text("mktree"), paths)
    if len(parents) != 2 or git.merge_base(*parents) is None:
        return _changes(git, commit, parents[0], paths)
    merged = git.merge_trees(parents[0], parents[1])
    conflicts = paths.intersection(merged.conflicts)
    return _changes(git, commit, merged.tree, paths - conflicts) + _changes(
        git, commit, parents[1], conflicts
    )


def _changes(git: Git, old: str, new: str, paths: set[str]) -> list[Entry]:
    if not paths:
        return []
    return [entry for entry in raw_diff(git, "diff-tree", "-r", old, new) if entry.path in paths]


def _recommit(git: Git, commit: str, tree: str, parents: list[str]) -> str:
    """Copy a commit onto another tree and parents, unless one of those parents has all that it would."""
    for parent in parents:
        if git.tree_of(parent) == tree and all(git.is_ancestor(other, parent) for other in parents):
            return parent
    fields = "--format=%an%x00%ae%x00%aI%x00%B"
    name, email, date, message = git.text(
        "log", "-1", "--no-show-signature", "--encoding=UTF-8", fields, commit, "--"
    ).split("\0")
    author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
    return author.commit(tree, parents, message)
