"""Asking for a request's check ahead. The supervisor then runs it, in `landing.check_ahead`."""

from collections.abc import Mapping

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature, Review
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.store.check_results import REUSED_SECONDS
from woodlot.system import clock


def can_check_ahead(requests: Mapping[Workspace, Review]) -> bool:
    """Whether what a feature's requests would land as is worth checking while they wait for a person."""
    lead = next(iter(requests)).lead
    if not lead.config.check_ahead:
        return False
    if lead.feature.controller:  # its controller lands it, and so checks it
        return False
    if open_parent(lead.fleet, lead.feature):  # what it will land as is not known until its parent has landed
        return False

    results = [
        review.passed or review.carried_over for review in requests.values() if not review.had_no_command
    ]
    if results:
        return all(results)
    # There is nothing to run, unless it brings the project's first tests.
    return any(member.checks_once_landed(review.tree) for member, review in requests.items())


def refresh_check_ahead(workspace: Workspace) -> None:
    """Ask for another check ahead if a merge could not use the last result."""
    workspace = workspace.lead
    requests = {member: member.feature.review for member in workspace.members if member.feature.review}
    if not requests or not can_check_ahead(requests) or _has_usable_results(workspace):
        return

    def with_check_wanted(feature: Feature) -> Feature:
        if feature.review is None:
            return feature
        return phases.request_background_check(feature, BackgroundCheck.AHEAD)

    workspace.update(with_check_wanted)
    wake_supervisor(workspace.fleet)


def _has_usable_results(workspace: Workspace) -> bool:
    """Whether the last check ahead is recent and, for a merge, was made on the present tip of each target."""
    for member in workspace.members:
        feature = member.feature
        result = feature.merge_check
        if result is None or clock.seconds_since(result.at) > REUSED_SECONDS:
            return False
        if landing_verb(feature) == "merge" and result.onto != member.repository.git.tip(feature.target):
            return False
    return True
