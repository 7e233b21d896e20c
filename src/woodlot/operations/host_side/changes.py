"""Showing a controller a feature's change, and what its agent is doing."""

from pathlib import Path

from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import Attached, Inquiry, Preview, RemoteChange, Report
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, find
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.host_side.reports import report_on
from woodlot.operations.queries import details
from woodlot.operations.queries.diff import change_of
from woodlot.operations.review.attachments import list_attachments
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.request import open_review
from woodlot.operations.review.submitted import review_being_checked


@operation("guest")
def report_change(fleet: Fleet, inquiry: Inquiry) -> Report:
    """Report on one feature, with a description of its change. If the feature is gone, the report has no change."""
    while feature := by_id(fleet, inquiry.ids[0]):
        if inquiry.renew:
            feature = _renew_request(fleet, feature)
        report = report_on(fleet, inquiry.ids, "quick", _describe_change(Workspace(fleet, feature)))
        # If the request was replaced meanwhile, the report and the change would be of two different requests.
        if fleet.current(feature).review == feature.review:
            return report
    return report_on(fleet, inquiry.ids, "quick")


def _renew_request(fleet: Fleet, feature: Feature) -> Feature:
    """Wait for any running check, check a changed worktree again, and return the feature's record."""
    if review_being_checked(fleet, feature):
        with fleet.working_on(feature, Purpose.CHECKING) as feature:
            pass  # this only waits for the lock: the controller has no use for an unfinished check
    if feature.phase is Phase.REVIEW and feature.open and Workspace(fleet, feature).exists:
        open_review(fleet, feature)
    return fleet.current(feature)


def _describe_change(workspace: Workspace) -> RemoteChange:
    feature = workspace.feature
    change = change_of(workspace.fleet, feature)
    has_request = feature.phase is Phase.REVIEW and feature.review and feature.review.tree
    review = feature.review if has_request else None

    request_parents = review.parents if review else ()
    parents = list(dict.fromkeys([*request_parents, change.base]))
    commit = _commit_to_fetch(workspace, change.tree, parents)

    location = location_of(workspace)
    message_ids = set(feature.sent_comments.values())
    return RemoteChange(
        commit,
        *change,
        review=review,
        outdated=bool(review and workspace.exists and location.is_request_outdated()),
        agent_said=location.agent_said(),
        answers={message_id: location.answer_to(message_id) for message_id in message_ids},
        agent_commands=location.agent_commands(),
        attachments=list_attachments(workspace),
    )


def _commit_to_fetch(workspace: Workspace, tree: str, parents: list[str]) -> str:
    """Return a private commit with that tree and those parents, reusing the last one if it still fits."""
    git = workspace.repository.git
    ref = workspace.feature.ref("offered")
    commit = git.resolve(ref)
    if commit and git.tree_of(commit) == tree and git.parents(commit) == parents:
        return commit

    commit = git.private_commit(tree, parents, "offered")
    git.set_ref(ref, commit)
    return commit


@operation("guest")
def preview(fleet: Fleet, inquiry: Inquiry) -> Preview:
    """Return a preview of one feature: its agent's screen, its plan, and the log of its scripts."""
    feature = find(fleet, inquiry.ids[0])
    return Preview(
        details.agents_screen(fleet, feature),
        details.plan(fleet, feature),
        details.script_log(fleet, feature),
    )


@operation("guest")
def attached(fleet: Fleet, inquiry: Inquiry) -> Attached:
    """Return the contents of one feature's attachments."""
    attachments = list_attachments(Workspace(fleet, find(fleet, inquiry.ids[0])))
    return Attached({attachment.name: Path(attachment.path).read_bytes() for attachment in attachments})
