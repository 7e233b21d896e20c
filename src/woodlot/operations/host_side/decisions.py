"""Acting on what a desk has decided: a feature goes back to its agent, has landed, or is to be removed."""

from contextlib import suppress

from woodlot.model.errors import Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature, Owed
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
from woodlot.operations.host_side.spawn import supplied
from woodlot.operations.landing.move_target import record_merged
from woodlot.operations.landing.update import update
from woodlot.operations.review.frozen import branch_as_reviewed, has_reviewed_files
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.revise import go_on_after_merge, send_back
from woodlot.operations.sessions.send import await_delivery, require_listener, rouse, waiting_message
from woodlot.operations.worktree import scripts
from woodlot.system import clock, files, locks


@operation("guest")
def heed(fleet: Fleet, notice: Notice) -> Report:
    supplied(fleet, notice.supplies)
    with locks.lock(fleet.home.job_lock("take", notice.id), "heeding its desk"):
        feature, owed = by_id(fleet, notice.id), notice.owed
        if feature and owed and owed.id not in feature.heeded:
            _act(fleet, feature, notice, owed)
    return report_on(fleet, [notice.id], "detail")


def _act(fleet: Fleet, feature: Feature, notice: Notice, owed: Owed) -> None:
    if owed.verb != hosted.REMOVE:
        return _follow_decision(fleet, feature, notice, owed)
    if notice.landed_tree:
        with suppress(WoodlotError):  # then it goes to the trash as abandoned, as a removal always works
            _follow_decision(fleet, feature, notice, owed)
    abandon(fleet, fleet.current(feature))
    return None


def _follow_decision(fleet: Fleet, feature: Feature, notice: Notice, owed: Owed) -> None:
    if feature.updating:  # it was cut short, and stands in the way of all else
        with suppress(Conflict):
            update(fleet, feature)
    purpose = Purpose.REOPENING if owed.verb == hosted.REVISE else Purpose.MERGING
    with fleet.working_on(feature, purpose) as feature:
        workspace = Workspace(fleet, feature)
        _take_approved_commit(workspace, owed.approved)
        if owed.verb == hosted.REVISE:
            workspace.update(lambda now: hosted.pushed_by_desk(now, notice.pushed))
            _go_back_to_work(workspace, notice, owed)
        elif feature.open:
            record_merged(
                fleet, feature, lambda now: landings.merge_elsewhere(now, notice.landed_tree, clock.now())
            )


def _take_approved_commit(workspace: Workspace, commit: str) -> None:
    """As an approval here would have, so that later work builds on the commit that was pushed or has landed."""
    review = workspace.feature.review
    if not (commit and review and workspace.feature.phase is Phase.REVIEW and workspace.exists):
        return
    if has_reviewed_files(workspace, commit) and branch_as_reviewed(workspace):
        location_of(workspace).put_on_branch(review, commit)


def _go_back_to_work(workspace: Workspace, notice: Notice, owed: Owed) -> None:
    fresh = tuple(id for id in notice.messages if id not in workspace.feature.heeded)
    for id in fresh:
        files.write_atomically(workspace.files.message(id).text, notice.messages[id].encode(), durable=True)

    def told(now: Feature) -> Feature:
        return hosted.given_comments(
            hosted.heeding(runs.post(now, fresh), (*fresh, owed.id)), notice.sent_comments
        )

    if not workspace.feature.open:
        go_on_after_merge(workspace, told)
    else:
        try:
            if workspace.feature.phase is Phase.REVIEW:
                scripts.before(workspace, Phase.IMPLEMENTING)
        except WoodlotError as problem:  # the desk has withdrawn the request already
            workspace.fleet.warn(problem.report())
        send_back(workspace, "", told)
    if fresh:
        rouse(workspace)


@operation("guest")
def deliver(fleet: Fleet, letter: Message) -> Report:
    """A repeat after a cut waits for the same message."""
    feature, ids = find(fleet, letter.id), (letter.message_id,)
    own = fleet.files(feature)
    waiting = waiting_message(own, feature, letter.text)

    def posted_once(now: Feature) -> Feature:
        if letter.message_id in now.heeded:
            return now
        return hosted.heeding(now if waiting else runs.post(now, ids), ids)

    if letter.message_id not in feature.heeded:
        require_listener(feature, letter.text)
        text = as_message_text(letter.text).encode()
        files.write_atomically(own.message(letter.message_id).text, text, durable=True)
        fleet.update(feature, posted_once)
        wake_supervisor(fleet)
    if letter.wait:
        await_delivery(fleet, feature, waiting or letter.message_id)
    return report_on(fleet, [letter.id], "detail")
