"""Applying a controller's decisions on this host, and taking its messages for an agent."""

from contextlib import suppress

from woodlot.model.errors import Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature, PendingDecision
from woodlot.model.hosts.messages import Message, Notice, Report
from woodlot.model.transitions import hosted, landings, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, find
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import as_message_text
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.remove import abandon
from woodlot.operations.host_side.reports import report_on
from woodlot.operations.host_side.spawn import install_clone_settings
from woodlot.operations.landing.move_target import record_merged
from woodlot.operations.landing.update import update
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.revise import reopen_after_merge, send_back
from woodlot.operations.review.submitted import has_reviewed_files, is_branch_as_reviewed
from woodlot.operations.sessions.send import await_delivery, require_listener, waiting_message, wake_agent
from woodlot.operations.worktree import scripts
from woodlot.system import clock, files, locks


@operation("guest")
def apply_notice(fleet: Fleet, notice: Notice) -> Report:
    """Save a notice's settings and apply its decision, unless an earlier call has applied it."""
    install_clone_settings(fleet, notice.clone_settings)
    with locks.lock(fleet.home.job_lock("take", notice.id), "applying a decision"):
        feature = by_id(fleet, notice.id)
        decision = notice.pending_decision
        if feature and decision and decision.id not in feature.applied_notices:
            if decision.verb == hosted.REMOVE:
                _remove(fleet, feature, notice, decision)
            else:
                _reopen_or_mark_merged(fleet, feature, notice, decision)
    return report_on(fleet, [notice.id], "detail")


def _remove(fleet: Fleet, feature: Feature, notice: Notice, decision: PendingDecision) -> None:
    """Move the feature to the trash, having marked it as merged if it has landed."""
    if notice.landed_tree:
        with suppress(WoodlotError):  # then it goes to the trash as abandoned, as a removal must always work
            _reopen_or_mark_merged(fleet, feature, notice, decision)
    abandon(fleet, fleet.current(feature))


def _reopen_or_mark_merged(fleet: Fleet, feature: Feature, notice: Notice, decision: PendingDecision) -> None:
    """Reopen a feature that the controller has sent back, and record any other as merged."""
    if feature.updating:  # an update was cut short, and blocks everything else until it is finished
        with suppress(Conflict):
            update(fleet, feature)

    is_sent_back = decision.verb == hosted.REVISE
    purpose = Purpose.REOPENING if is_sent_back else Purpose.MERGING
    with fleet.working_on(feature, purpose) as feature:
        workspace = Workspace(fleet, feature)
        _move_branch_to_approved(workspace, decision.approved)
        if is_sent_back:
            workspace.update(lambda current: hosted.record_pushed_by_controller(current, notice.pushed))
            _reopen_with_messages(workspace, notice, decision)
        elif feature.open:
            record_merged(
                fleet,
                feature,
                lambda current: landings.merge_elsewhere(current, notice.landed_tree, clock.now()),
            )


def _move_branch_to_approved(workspace: Workspace, commit: str) -> None:
    """Put the controller's approved commit on the branch, if that is still as it was reviewed.

    Later work then builds on the commit that was pushed or has landed, as it does after a local approval.
    """
    review = workspace.feature.review
    if not (commit and review and workspace.feature.phase is Phase.REVIEW and workspace.exists):
        return
    if has_reviewed_files(workspace, commit) and is_branch_as_reviewed(workspace):
        location_of(workspace).put_on_branch(review, commit)


def _reopen_with_messages(workspace: Workspace, notice: Notice, decision: PendingDecision) -> None:
    """Open the feature for edits, and give its agent the notice's messages that it has not had."""
    new_ids = tuple(
        message_id for message_id in notice.messages if message_id not in workspace.feature.applied_notices
    )
    for message_id in new_ids:
        text = notice.messages[message_id].encode()
        files.write_atomically(workspace.files.message(message_id).text, text, durable=True)

    def with_messages(feature: Feature) -> Feature:
        feature = runs.post(feature, new_ids)
        feature = hosted.record_applied(feature, (*new_ids, decision.id))
        return hosted.set_sent_comments(feature, notice.sent_comments)

    if not workspace.feature.open:
        reopen_after_merge(workspace, with_messages)
    else:
        try:
            if workspace.feature.phase is Phase.REVIEW:
                scripts.run_pre_hook(workspace, Phase.IMPLEMENTING)
        except WoodlotError as error:  # too late to refuse: the controller has withdrawn the request
            workspace.fleet.warn(error.report())
        send_back(workspace, "", [(workspace, with_messages)])

    if new_ids:
        wake_agent(workspace)


@operation("guest")
def deliver(fleet: Fleet, message: Message) -> Report:
    """Queue a message for a feature's agent. Repeating a call that was cut off waits for the same message."""
    feature = find(fleet, message.id)
    feature_files = fleet.files(feature)
    queued_id = waiting_message(feature_files, feature, message.text)  # of one with the same text

    def post_once(current: Feature) -> Feature:
        if message.message_id in current.applied_notices:
            return current
        if not queued_id:
            current = runs.post(current, (message.message_id,))
        return hosted.record_applied(current, (message.message_id,))

    if message.message_id not in feature.applied_notices:
        require_listener(feature, message.text)
        text = as_message_text(message.text).encode()
        files.write_atomically(feature_files.message(message.message_id).text, text, durable=True)
        fleet.update(feature, post_once)
        wake_supervisor(fleet)

    if message.wait:
        await_delivery(fleet, feature, queued_id or message.message_id)
    return report_on(fleet, [message.id], "detail")
