"""Approving a request and landing it in one step, as a review screen offers."""

from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.review.approve import approve


@operation("approve")
def approve_and_land(
    fleet: Fleet,
    feature: Feature,
    *,
    by_pull_request: bool,
    request: str,
    message: str = "",
) -> Done:
    """Approve the request with that id, then merge the feature or open its pull request."""
    approved = approve(fleet, feature, request=request, message=message)
    if approved.feature.report:
        return approved  # there is nothing to land
    fleet.report.step(approved.summary)
    if by_pull_request:
        return open_pull_request(fleet, approved.feature)
    return merge(fleet, approved.feature)
