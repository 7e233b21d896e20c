"""What `show` says of a feature beyond its row in `list`."""

from contextlib import suppress

from msgspec.structs import asdict

from woodlot.model.feature import Feature
from woodlot.model.feature_view import Attempt, FeatureDetail, FeatureView
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.details import refused_writes_of
from woodlot.operations.queries.diff import change_of, changed_files
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree.dev import dev_url
from woodlot.operations.worktree.strays import left_running
from woodlot.system import clock


def with_particulars(fleet: Fleet, feature: Feature, view: FeatureView) -> FeatureDetail:
    is_attempt = feature.attempt_of and feature.phase and not feature.finished
    return FeatureDetail(
        **asdict(view),
        tokens=token_use(fleet, feature),
        attempt=_as_an_attempt(fleet, feature) if is_attempt else None,
        dev_url=dev_url(fleet, feature),
        processes=() if fleet.caller.sandboxed or feature.host else tuple(left_running(feature)),
        refused_writes=refused_writes_of(fleet, feature),
    )


def _as_an_attempt(fleet: Fleet, feature: Feature) -> Attempt:
    changed = []
    with suppress(Problem):  # its worktree is damaged, which its state says
        changed = changed_files(fleet, feature, *change_of(fleet, feature)[:2])
    took = (
        round(feature.submitted_at - clock.epoch(feature.started_at))
        if feature.review and feature.submitted_at
        else None
    )
    said = next((turn.said for turn in reversed(fleet.files(feature).turns()) if turn.said), "")
    offer = fleet.files(feature).last_offer() if feature.host else None
    return Attempt(changed, took, offer.agent_said if offer else said)
