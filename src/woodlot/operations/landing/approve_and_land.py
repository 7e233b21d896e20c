"""A review's answer that also lands the feature."""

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
    approved = approve(fleet, feature, request=request, message=message)
    fleet.report.step(approved.summary)
    return open_pull_request(fleet, approved.feature) if by_pull_request else merge(fleet, approved.feature)
