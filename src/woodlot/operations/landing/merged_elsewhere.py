"""Noticing a merge that woodlot did not make."""

from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.landed import merged_tree
from woodlot.system import clock


def notice_merge(fleet: Fleet, feature: Feature) -> Feature:
    """Record it as merged if its whole change is on the target."""
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW) or not merged_tree(Workspace(fleet, feature)):
        return feature
    from woodlot.model.transitions import landings  # a removal seldom gets this far
    from woodlot.operations.landing.move_target import record_merged

    with fleet.working_on(feature, Purpose.MERGING) as feature, fleet.by_itself():
        if feature.open and not feature.landing and (tree := merged_tree(Workspace(fleet, feature))):
            return record_merged(fleet, feature, lambda now: landings.merge_elsewhere(now, tree, clock.now()))
        return feature
