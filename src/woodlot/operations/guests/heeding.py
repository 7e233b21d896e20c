"""Acting on what a desk has decided: a feature goes back to its agent, has landed, or is to be removed."""

from woodlot.model.feature import Feature, Owed
from woodlot.model.hosts import Notice, Report
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.purpose import Purpose
from woodlot.model.transitions import landings, runs, twins
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.remove import abandon
from woodlot.operations.guests.reporting import report_on
from woodlot.operations.guests.taking import supplied
from woodlot.operations.landing.move_target import record_merged
from woodlot.operations.review.approve import put_on_branch
from woodlot.operations.review.frozen import branch_as_reviewed, has_reviewed_files
from woodlot.operations.review.revise import go_on_after_merge, send_back
from woodlot.operations.sessions.send import rouse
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
    if not feature.removing and (notice.landed_tree or owed.verb == twins.REVISE):
        with fleet.working_on(
            feature, Purpose.REOPENING if owed.verb == twins.REVISE else Purpose.MERGING
        ) as feature:
            space = Workspace(fleet, feature)
            _take_approved_commit(space, owed.approved)
            if owed.verb == twins.REVISE:
                _go_back_to_work(space, notice, owed)
            elif feature.open:
                record_merged(
                    fleet, feature, lambda now: landings.merge_elsewhere(now, notice.landed_tree, clock.now())
                )
    if owed.verb == twins.REMOVE:
        abandon(fleet, fleet.current(feature))


def _take_approved_commit(space: Workspace, commit: str) -> None:
    """As an approval here would have, so that later work builds on the commit that was pushed or has landed."""
    review = space.feature.review
    if not (commit and review and space.feature.phase is Phase.REVIEW and space.exists):
        return
    if has_reviewed_files(space, commit) and branch_as_reviewed(space):
        put_on_branch(space, review, commit)


def _go_back_to_work(space: Workspace, notice: Notice, owed: Owed) -> None:
    fresh = tuple(id for id in notice.messages if id not in space.feature.heeded)
    for id in fresh:
        files.write_atomically(space.files.message(id).text, notice.messages[id].encode(), durable=True)

    def told(now: Feature) -> Feature:
        return twins.heeding(runs.post(now, fresh), (*fresh, owed.id), notice.sent_comments)

    if not space.feature.open:
        go_on_after_merge(space, told)
    else:
        try:
            if space.feature.phase is Phase.REVIEW:
                scripts.before(space, Phase.IMPLEMENTING)
        except Problem as problem:  # the desk has withdrawn the request already
            space.fleet.warn(problem.report())
        send_back(space, "", told)
    if fresh:
        rouse(space)
