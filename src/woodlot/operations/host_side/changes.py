"""Showing a desk a feature's change, and what its agent is doing."""

from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Inquiry, Offer, Preview, Report
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, find
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.host_side.reports import report_on
from woodlot.operations.queries import details
from woodlot.operations.queries.diff import change_of
from woodlot.operations.review.frozen import running_check
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.request import open_review


@operation("guest")
def offer(fleet: Fleet, inquiry: Inquiry) -> Report:
    while feature := by_id(fleet, inquiry.ids[0]):
        if inquiry.renew:
            feature = _renewed(fleet, feature)
        found = report_on(fleet, inquiry.ids, "quick", _offer(Workspace(fleet, feature)))
        if fleet.current(feature).review == feature.review:  # or the two halves would be of two requests
            return found
    return report_on(fleet, inquiry.ids, "quick")


def _renewed(fleet: Fleet, feature: Feature) -> Feature:
    if running_check(fleet, feature):
        with fleet.working_on(feature, Purpose.CHECKING) as feature:
            pass  # only its result is of use at the desk
    if feature.phase is Phase.REVIEW and feature.open and Workspace(fleet, feature).exists:
        open_review(fleet, feature)
    return fleet.current(feature)


def _offer(workspace: Workspace) -> Offer:
    feature, git = workspace.feature, workspace.repository.git
    change = change_of(workspace.fleet, feature)
    review = (
        feature.review if feature.phase is Phase.REVIEW and feature.review and feature.review.tree else None
    )
    parents = list(dict.fromkeys([*(review.parents if review else ()), change.base]))
    commit = git.resolve(feature.ref("offered"))
    if not (commit and git.tree_of(commit) == change.tree and git.parents(commit) == parents):
        git.set_ref(feature.ref("offered"), commit := git.private_commit(change.tree, parents, "offered"))
    location = location_of(workspace)
    return Offer(
        commit,
        *change,
        review=review,
        outdated=bool(review and workspace.exists and location.is_request_outdated()),
        agent_said=location.agent_said(),
        answers={message: location.answer_to(message) for message in set(feature.sent_comments.values())},
    )


@operation("guest")
def glimpse(fleet: Fleet, inquiry: Inquiry) -> Preview:
    feature = find(fleet, inquiry.ids[0])
    return Preview(
        details.agents_screen(fleet, feature),
        details.plan(fleet, feature),
        details.script_log(fleet, feature),
    )
