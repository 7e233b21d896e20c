"""Why `merge` would refuse an approved feature now, found cheaply enough for every `list`."""

import shlex
import threading

from woodlot.model.features.display_state import Obstacle, landing_verb
from woodlot.model.features.names import command
from woodlot.model.review.patch import with_folders
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.operations.review.conflicts import conflicts_with_target
from woodlot.system.checkout import Checkout
from woodlot.system.repository import Repository


class _TargetCheckout:
    """A checkout that has the target branch, and the paths in it that differ from its commit."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        entries = checkout.git.status("--ignored=matching")
        self.uncommitted = {entry[3:].removesuffix("/") for entry in entries}

    def may_overlap(self, paths: set[str]) -> bool:
        """Whether any of `paths` is, contains or lies inside an uncommitted path. This needs no call to git."""
        return bool(with_folders(paths) & self.uncommitted or paths & with_folders(self.uncommitted))

    def in_the_way(self, old: str, new: str) -> list[str]:
        """Return the local changes that would stop this checkout from moving from the tree `old` to `new`."""
        staged = self.checkout.staged_paths_affected(old, new)
        deleted = self.checkout.deleted_files_affected(old, new)
        return sorted({*staged, *deleted, *self.checkout.in_the_way(old, new)})


class ObstacleFinder:
    """Finds why features cannot merge. It reads each target's checkouts once, however many features land there."""

    def __init__(self) -> None:
        self._checkouts: dict[tuple[str, str], list[_TargetCheckout]] = {}
        self._lock = threading.Lock()  # `list` asks about features in parallel

    def obstacle(self, workspace: Workspace, tip: str | None) -> Obstacle | None:
        """Return why `merge` would refuse an approved feature, or None.

        `tip` is the target's commit, or None if that branch is gone.
        """
        feature = workspace.feature
        review = feature.review
        approval = feature.approval
        if review is None or approval is None or not feature.open or landing_verb(feature) != "merge":
            return None

        if review.is_empty and tip:
            return None
        parent = open_parent(workspace.fleet, feature)
        if parent:
            step = "woodlot merge --all" if parent.approval else command("show", parent.name)
            return Obstacle(f"it is built on {parent.name}, which has to land first", step)
        update = command("update", feature.name)
        if tip is None:
            return Obstacle(f"its target {feature.target} no longer exists", update, "update")

        merged_tree = review.tree
        if tip != review.base:
            merged = workspace.landing_git.merge_trees(tip, approval.commit)
            merged_tree = merged.tree
            # The second merge is slower, but also right where the target's history has been rewritten.
            conflicts = set() if merged.clean else conflicts_with_target(workspace, review)
            if conflicts:
                reason = f"it conflicts with {feature.target} in {listed(sorted(conflicts))}"
                return Obstacle(reason, update, "update")
        return self._obstacle_in_checkouts(workspace, tip, merged_tree)

    def _obstacle_in_checkouts(self, workspace: Workspace, tip: str, merged_tree: str) -> Obstacle | None:
        """Return what stops a checkout of the target from moving from `tip` to `merged_tree`, or None."""
        for target in self._checkouts_of_target(workspace):
            root = target.checkout.root
            operation = target.checkout.operation_in_progress()
            if operation:
                reason = f"a {operation} is in progress in {root}; finish or abort it"
                return Obstacle(reason, shlex.join(["git", "-C", str(root), "status"]))

            changed = set(workspace.repository.git.changed_paths(tip, merged_tree))
            paths = target.in_the_way(tip, merged_tree) if target.may_overlap(changed) else []
            if paths:
                reason = f"your changes to {listed(paths)} in {root} are in the way; commit or stash them"
                return Obstacle(reason, target.checkout.stash_command(paths))
        return None

    def _checkouts_of_target(self, workspace: Workspace) -> list[_TargetCheckout]:
        key = workspace.feature.git_dir, workspace.feature.target
        with self._lock:
            if key not in self._checkouts:
                self._checkouts[key] = _checkouts_of(workspace.repository, workspace.feature.target)
            return self._checkouts[key]


def _checkouts_of(repository: Repository, branch: str) -> list[_TargetCheckout]:
    """Return the existing checkouts that have `branch` checked out."""
    folders = [worktree.path for worktree in repository.worktrees() if worktree.branch == branch]
    present = [folder for folder in folders if (folder / ".git").exists()]
    return [_TargetCheckout(Checkout(repository.git.at(folder))) for folder in present]
