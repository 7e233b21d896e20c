"""Recording that a feature across repositories has landed, in part or in whole.

Its members are all recorded as merged in one write, once none of them has work that has not landed.
"""

from collections.abc import Mapping
from functools import partial

from woodlot.model.features.record import EarlyLanding
from woodlot.model.landing.pull_requests import UNPUSHED_CHANGES, awaits_merge
from woodlot.model.transitions import groups, landings
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.worktree.landed import tree_without_change, unlanded
from woodlot.system import clock


def record_group_merged(workspace: Workspace, mark_merged: Mapping[Workspace, Change]) -> None:
    """Apply to each member the change that marks it as merged, and add what each has landed now to the history."""
    fleet = workspace.fleet
    with fleet.registry.transaction() as registry:
        for member, change in mark_merged.items():
            merged = groups.without_superseded_early_landing(change(registry.current(member.feature)))
            merged = registry.put(merged)
            if not (merged.landed_nothing or merged.early_landing):
                fleet.note(registry, merged, "merge", anyway=bool(merged.landing and merged.landing.waived))
    workspace.reload()


def record_member_merged(
    workspace: Workspace, landed: EarlyLanding, own_commit: str, notes: list[str]
) -> None:
    """Record that one member's pull request was merged, and the whole feature if nothing else is left to land.

    `own_commit` is the commit that was pushed, and `notes` say what was irregular. Needs the feature's lock.
    """
    # This is asked first, so that one write decides all. After it, nothing would ask again.
    is_last = not any(map(_has_more_to_land, workspace.others))
    trees = {other: tree_without_change(other) for other in workspace.others} | {workspace: landed.tree}
    edited = [other for other in workspace.others if is_last and unlanded(other)]
    land_early = partial(groups.land_early, landed=landed, own_commit=own_commit, flags=tuple(notes))

    with workspace.fleet.registry.transaction() as registry:
        feature = registry.put(land_early(registry.current(workspace.feature)))
        workspace.fleet.note(registry, feature, "merge")
        if is_last:
            for member, tree in trees.items():
                record = registry.current(member.feature)
                flags = (*record.flags, UNPUSHED_CHANGES) if member in edited else record.flags
                registry.put(
                    landings.merge_elsewhere(record, tree, clock.now(), flags=tuple(dict.fromkeys(flags)))
                )
    workspace.reload()


def _has_more_to_land(workspace: Workspace) -> bool:
    """Whether a member has an open pull request, or a change that still needs one."""
    feature = workspace.feature
    if awaits_merge(feature):
        return True
    if feature.early_landing:  # a stray edit since then does not hold the feature open
        return feature.review is not None and not feature.review.is_empty
    return bool(unlanded(workspace))
