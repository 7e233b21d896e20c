"""Noticing a merge that woodlot did not make."""

from functools import partial

from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.worktree.landed import (
    commit_that_brought,
    has_lost_early_landing,
    merged_tree,
    tree_without_change,
    unlanded,
)
from woodlot.system import clock


def notice_merge(fleet: Fleet, feature: Feature) -> Feature:
    """Record a feature as merged if its whole change is on its target, and return its record."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        return feature
    if feature.group:
        return _notice_merge_of_group(fleet, feature)
    if not merged_tree(Workspace(fleet, feature)):
        return feature

    # Imported here to keep the merge code out of `clean`, which seldom gets this far.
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
        git = workspace.repository.git
        local_tip = git.tip(feature.target)
        is_only_upstream = bool(commit and local_tip and not git.is_ancestor(commit, local_tip))

        def mark_merged(current: Feature) -> Feature:
            merged = landings.merge_elsewhere(current, tree, clock.now(), base=base, commit=commit)
            return landings.follow_remote(merged) if is_only_upstream else merged

        return record_merged(fleet, feature, mark_merged)


def _notice_merge_of_group(fleet: Fleet, feature: Feature) -> Feature:
    """Do the same for a feature across repositories. It is merged once each member is, or has no change."""
    # Imported here because most features have one repository.
    from woodlot.operations.landing.group_record import record_group_merged

    if not _marks_of_merged(Workspace(fleet, feature)):
        return feature
    with fleet.working_on(feature, Purpose.MERGING) as feature, fleet.acting_as_woodlot():
        workspace = Workspace(fleet, feature)
        marks = _marks_of_merged(workspace) if feature.open and not feature.landing else {}
        if marks:
            record_group_merged(workspace, marks)
        return workspace.feature


def _marks_of_merged(workspace: Workspace) -> dict[Workspace, Change]:
    """Return the change that marks each member as merged, or nothing unless all of the group's work has landed."""
    marks: dict[Workspace, Change] = {}
    has_landed_any = False
    for member in workspace.members:
        if not member.repository.git_dir.is_dir():
            return {}
        tree = merged_tree(member)
        if tree is None and (unlanded(member) or has_lost_early_landing(member)):
            return {}
        has_landed_any |= bool(tree or member.feature.early_landing)

        base = _base_of_merged(member, tree) if tree else ""
        commit = commit_that_brought(member, base, tree) if tree else ""
        marks[member] = partial(
            landings.merge_elsewhere,
            tree=tree or tree_without_change(member),
            now=clock.now(),
            base=base,
            commit=commit,
            flags=member.feature.flags,
        )
    return marks if has_landed_any else {}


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
