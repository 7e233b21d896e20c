"""Taking what a person drops out of the branch's commits too, since those would otherwise land with it."""

from collections.abc import Iterable

from woodlot.model.features.record import Review
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.parts import Dropped
from woodlot.system import diffs
from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, raw_diff, tree_with_entries


def unpublished_commits(workspace: Workspace, base: str, tips: Iterable[str]) -> list[str]:
    """Return the commits from `base` to `tips` that neither a remote nor the target has, parents first."""
    feature = workspace.feature
    published = ["--remotes", f"refs/heads/{feature.target}", *feature.pushed, *feature.found_pushed]
    flags = ["--ignore-missing", "--reverse", "--topo-order"]
    return workspace.repository.git.commits(*flags, *tips, without=[base, *published])


def in_published_commits(workspace: Workspace, base: str, tips: Iterable[str], paths: set[str]) -> list[str]:
    """Return those of `paths` that a published commit of the feature changes. Such a commit is never rewritten."""
    if not paths:
        return []
    git = workspace.repository.git
    tips = list(tips)
    unpublished = set(unpublished_commits(workspace, base, tips))
    commits = diffs.commits_between(git, [base], tips)
    published = [commit for commit in commits if commit.id not in unpublished]
    return sorted(paths & diffs.paths_touched(git, published))


def rewritten_head(workspace: Workspace, review: Review, dropped: Dropped) -> str:
    """Return the branch's tip as it would be without the dropped changes. No ref moves.

    Each commit keeps its author and message. One that is left empty is removed.
    """
    git = workspace.git
    head = git.head()
    rewritten: dict[str, str] = {}
    for commit in unpublished_commits(workspace, review.base, [head]):
        old_parents = git.parents(commit)
        parents = list(dict.fromkeys(rewritten.get(parent, parent) for parent in old_parents))
        tree = _tree_without_dropped(git, commit, parents, review, dropped)
        if tree != git.tree_of(commit) or parents != old_parents:
            rewritten[commit] = _recommit(git, commit, tree, parents)
    return rewritten.get(head, head)


def move_to_rewritten(workspace: Workspace, old: str, new: str, checkpoint: int) -> None:
    """Move the branch to its rewritten tip, in a way that going back to `checkpoint` undoes.

    That checkpoint has the old tip as its parent.
    """
    workspace.git.set_ref(workspace.feature.ref(f"rewritten/{checkpoint}"), new)
    # The reflog tells the feature's own commits from the base's, and all of its own may be gone.
    has_own_commits = bool(unpublished_commits(workspace, workspace.feature.base_commit, [new]))
    reason = "drop" if has_own_commits else "reset"
    workspace.git.move_branch(workspace.feature.branch, old=old, new=new, reason=reason)


def undo_rewrite(workspace: Workspace, checkpoint: int, old: str) -> None:
    """Move the branch back to `old`, if a drop rewrote it after that checkpoint and it has not moved since."""
    rewritten = workspace.git.resolve(workspace.feature.ref(f"rewritten/{checkpoint}"))
    if rewritten and rewritten == workspace.git.tip(workspace.feature.branch):
        workspace.git.move_branch(workspace.feature.branch, old=rewritten, new=old, reason="undo a drop")


def _tree_without_dropped(git: Git, commit: str, parents: list[str], review: Review, dropped: Dropped) -> str:
    """Return a commit's tree without the dropped changes. `parents` have been rewritten already."""
    renames = diffs.renames(git, commit, review.tree)

    def with_earlier_names(paths: set[str]) -> set[str]:
        return paths | {old for old, new in renames if new in paths}

    whole = with_earlier_names(dropped.whole)
    in_part = with_earlier_names(dropped.in_part)

    entries: list[Entry] = []
    if in_part:
        merged = git.merge_trees(commit, dropped.tree, base=review.tree)
        # A conflict means an earlier version of the dropped lines, so that file's change waits for a later commit.
        whole |= with_earlier_names(in_part.intersection(merged.conflicts))
        # So does one that has those lines somewhere else, from where a later commit moved them.
        for path in dropped.in_part:
            names = with_earlier_names({path})
            dropped_lines = _lines(git, review.tree, path) - _lines(git, dropped.tree, path)
            if any(dropped_lines & _lines(git, merged.tree, name) for name in names):
                whole |= names
        entries += _diff_entries(git, commit, merged.tree, in_part - whole)
    entries += _entries_from_parents(git, commit, parents, whole)

    entries.sort(key=lambda entry: entry.status != "D")  # removals first, as a file may take a folder's place
    return tree_with_entries(git, git.tree_of(commit), entries)


def _lines(git: Git, tree: str, path: str) -> set[str]:
    """Return the distinct lines of a file in a tree without their indentation, or none if the tree lacks it."""
    text = git.run("cat-file", "blob", f"{tree}:{path}", accept=(0, 128)).out
    return {line.strip() for line in text.splitlines()}


def _entries_from_parents(git: Git, commit: str, parents: list[str], paths: set[str]) -> list[Entry]:
    """Return the changes to a commit's tree that leave these paths as its parents have them."""
    if not parents:
        empty_tree = git.text("mktree")
        return _diff_entries(git, commit, empty_tree, paths)
    if len(parents) != 2 or git.merge_base(*parents) is None:
        return _diff_entries(git, commit, parents[0], paths)

    merged = git.merge_trees(parents[0], parents[1])
    conflicts = paths.intersection(merged.conflicts)
    merged_cleanly = _diff_entries(git, commit, merged.tree, paths - conflicts)
    from_second_parent = _diff_entries(git, commit, parents[1], conflicts)
    return merged_cleanly + from_second_parent


def _diff_entries(git: Git, old: str, new: str, paths: set[str]) -> list[Entry]:
    """Return the entries of the diff from `old` to `new` that are for these paths."""
    if not paths:
        return []
    return [entry for entry in raw_diff(git, "diff-tree", "-r", old, new) if entry.path in paths]


def _recommit(git: Git, commit: str, tree: str, parents: list[str]) -> str:
    """Copy a commit with another tree and other parents. If the copy would add nothing to a parent, return that."""
    for parent in parents:
        if git.tree_of(parent) == tree and all(git.is_ancestor(other, parent) for other in parents):
            return parent

    flags = ["-1", "--no-show-signature", "--encoding=UTF-8", "--format=%an%x00%ae%x00%aI%x00%B"]
    name, email, date, message = git.text("log", *flags, commit, "--").split("\0")
    as_author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
    return as_author.commit(tree, parents, message)
