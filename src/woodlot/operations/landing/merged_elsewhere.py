"""Noticing a merge that woodlot did not make."""

from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.landed import commit_that_brought, merged_tree
from woodlot.system import clock


def notice_merge(fleet: Fleet, feature: Feature) -> Feature:
    """Record a feature as merged if its whole change is on its target, and return its record."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW) or not merged_tree(Workspace(fleet, feature)):
        return feature

    # Imported here to keep the merge code out of `clean`, which seldom gets this far.
    from woodlot.model.transitions import landings
    from woodlot.operations.landing.move_target import record_merged

    with fleet.working_on(feature, Purpose.MERGING) as feature, fleet.acting_as_woodlot():
        # The feature may have changed while this waited for its lock.
        if not feature.open or feature.landing:
            return feature
        workspace = Workspace(fleet, feature)
        tree = merged_tree(workspace)
        if not tree:
            return feature
        base = _base_of_merged(workspace, tree)
        commit = commit_that_brought(workspace, base, tree)
        return record_merged(
            fleet,
            feature,
            lambda current: landings.merge_elsewhere(current, tree, clock.now(), base=base, commit=commit),
        )


def _base_of_merged(workspace: Workspace, tree: str) -> str:
    """Return what a merged change is measured from. Its branch may have taken the target in since its review."""
    feature = workspace.feature
    if feature.host and feature.review:
        return feature.review.base

    # The target has the feature's own commits now, so look for the newest shared commit that has none of them.
    git = workspace.repository.git
    shared = workspace.fork_point(f"refs/heads/{feature.branch}")
    if git.tree_of(shared) != tree:
        return shared
    candidates = git.commits(shared, without=[feature.base_commit])
    own_commits = workspace.commits_made().intersection(candidates)
    if own_commits:
        for commit in candidates:
            if own_commits.isdisjoint(git.commits(commit, without=[feature.base_commit])):
                return commit
    return feature.base_commit
