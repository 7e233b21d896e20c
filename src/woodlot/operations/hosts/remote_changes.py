"""Fetching a hosted feature's change, and believing the host only as far as the fetched objects agree with it."""

import time

from woodlot.model.errors import CheckFailed, Unreachable, WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import FailedRun, Feature, Measurement, Review
from woodlot.model.hosts.messages import Attached, Inquiry, RemoteChange, Report
from woodlot.model.text import first_line, printable
from woodlot.model.transitions import hosted, measurements, phases, reviews
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import apply_report
from woodlot.system.git import OBJECT_ID
from woodlot.system.ssh import NO_TIMEOUT

_SNAPSHOT_TIMEOUT = 120.0  # seconds, for the host to read a whole worktree


def fetch_remote_change(workspace: Workspace, *, renew: bool = False) -> RemoteChange:
    """Fetch and verify the feature's change. If it is in review, copy its request into the local record.

    With `renew`, the host first checks a changed worktree again.
    """
    connection = connection_to(workspace.fleet, workspace.feature.host)
    inquiry = Inquiry([workspace.feature.id], renew=renew)
    report = connection.call_operation(
        "offer", inquiry, Report, timeout=NO_TIMEOUT if renew else _SNAPSHOT_TIMEOUT
    )
    apply_report(connection, report, "quick")
    feature = workspace.reload()

    change = report.offer
    if change is None:
        verb = "restore" if feature.finished else "abandon"
        raise WrongState(
            f"{feature.name} has been removed on {connection.name}", hint=command(verb, feature.name)
        )

    object_ids = [change.commit, change.base, change.tree]
    if change.review:
        object_ids += change.review.parents
    if not all(OBJECT_ID.fullmatch(object_id) for object_id in object_ids):
        raise _refusal(workspace, "its object ids are malformed")

    clones.fetch(connection, workspace, change.commit)
    _verify(workspace, change)
    _fetch_attachments(connection, workspace, change)
    workspace.files.save_remote_change(change)
    if change.review and _is_latest_request(connection, workspace.feature, change.review):
        _record_request(workspace, change, change.review)
    return change


def remote_change_if_reachable(workspace: Workspace, *, renew: bool = False) -> RemoteChange | None:
    """Fetch the feature's change, or return None if the local record is what counts now.

    An unreachable host is only a warning once its request has been fetched, as the gate needs nothing more of it.
    """
    feature = workspace.feature
    if feature.pending_decision or not feature.open or feature.landing:
        return None

    # One command waits for an unreachable host only once.
    skip_call = feature.review and connection_to(workspace.fleet, feature.host).failed_during_this_command()
    if not skip_call:
        try:
            return fetch_remote_change(workspace, renew=renew)
        except Unreachable:
            if feature.review is None:
                raise
    workspace.warn_once(
        f"{feature.host} cannot be reached, so this goes by the request that was last fetched"
    )
    return None


def _fetch_attachments(connection: Connection, workspace: Workspace, change: RemoteChange) -> None:
    """Copy the change's attachments from its host, unless they came with the same request already."""
    last = workspace.files.last_remote_change()
    if last and (last.review, last.attachments) == (change.review, change.attachments):
        return
    contents = {}
    if change.attachments:
        contents = connection.call_operation("attached", Inquiry([workspace.feature.id]), Attached).contents
    workspace.files.replace_attachments(contents)


def _is_latest_request(connection: Connection, feature: Feature, review: Review) -> bool:
    """Whether no other call has heard of a newer request while this one was being fetched."""
    report = connection.status_file.read().features.get(feature.id)
    if report is None or not report.row:
        return True
    latest = connection.read(report.row, Feature).review
    return hosted.remote_request_id(latest) == hosted.remote_request_id(review)


def _verify(workspace: Workspace, change: RemoteChange) -> None:
    """Refuse a change that the fetched commit contradicts, or whose base did not come from this machine."""
    git = workspace.repository.git
    feature = workspace.feature
    review = change.review

    claimed_parents = {change.base}
    if review:
        claimed_parents.update(review.parents)
    if git.tree_of(change.commit) != change.tree or not claimed_parents.issubset(git.parents(change.commit)):
        raise _refusal(workspace, "what was fetched is not what it names")

    if review:
        is_same_change = review.base == change.base and review.tree == change.tree
        if not is_same_change or len(review.parents) not in (1, 2):
            raise _refusal(workspace, "its request is for another change")
        if review.report and review.tree != git.tree_of(review.base):
            raise _refusal(workspace, "its report comes with a change")

    # A diff hides whatever its base has, so the base must be a commit that this machine already had.
    pushed_bases = git.text("for-each-ref", "--format=%(objectname)", feature.ref("given/")).split()
    tips = [
        feature.base_commit,
        *pushed_bases,
        git.tip(feature.target),
        *workspace.upstream_tips(feature.target),
    ]
    trusted_tips = [tip for tip in tips if tip]
    if change.base != feature.base_commit and git.commits(change.base, without=trusted_tips):
        raise _refusal(workspace, f"it is measured from {change.base[:10]}, which {feature.target} never had")


def _refusal(workspace: Workspace, reason: str) -> WoodlotError:
    """Return the error for a change that fails verification."""
    feature = workspace.feature
    return CheckFailed(
        f"what {feature.host} offers for {feature.name} is refused: {reason}",
        hint=command("update", feature.name),
    )


def _record_request(workspace: Workspace, change: RemoteChange, host_review: Review) -> None:
    """Put a verified request into the local record, unless that has a request or has moved on."""
    if workspace.feature.review:  # it is the same request: `apply_report` withdraws any other
        return

    fleet = workspace.fleet
    git = workspace.repository.git
    change_id = hosted.remote_request_id(host_review)
    review = _local_review(workspace, host_review)
    git.set_ref(workspace.feature.ref(f"trees/{review.tree}"), review.tree)
    git.set_ref(workspace.feature.ref(f"requests/{change.commit}"), change.commit)
    wants_check_ahead = workspace.config.check_ahead and bool(review.passed)

    def with_request(feature: Feature) -> Feature:
        awaits_request = (
            feature.phase is Phase.REVIEW
            and feature.open
            and not feature.pending_decision
            and not feature.review
        )
        if not awaits_request or fleet.is_locked_by_another(feature):
            return feature
        feature = hosted.record_fetched_request(feature, review, change_id)
        feature = reviews.begin_review_round(
            feature, time.time(), "" if review.report else workspace.config.reviewer
        )
        is_measured = feature.measurement and feature.measurement.is_of(review.base, review.tree)
        if workspace.config.evidence and not (is_measured or review.report):
            feature = measurements.request(feature, Measurement(review.base, review.tree))
        if wants_check_ahead:
            feature = phases.request_background_check(feature, BackgroundCheck.AHEAD)
        return feature

    workspace.update(with_request)
    wake_supervisor(fleet)


def _local_review(workspace: Workspace, host_review: Review) -> Review:
    """Return a host's request as it is recorded here: with printable text, and with nothing waived.

    It names this machine's check commands, as those will run before it lands. A pass under another command is dropped.
    """
    feature = workspace.feature
    checks = workspace.checks
    passed = host_review.passed
    summary = host_review.summary

    host_command = host_review.checks.validation if host_review.checks else ""
    if host_command != checks.validation:
        if passed:
            passed = None
        if host_command:
            summary += f", by another command (`{first_line(host_command)}`)"

    checked_in = ""
    if host_review.checked_in:
        checked_in = printable(f"{host_review.checked_in} on {feature.host}")

    return Review(
        host_review.tree,
        host_review.parents,
        host_review.base,
        printable(host_review.message),
        passed,
        printable(summary),
        notes=tuple(map(printable, host_review.notes)),
        since=reviews.last_seen(feature, host_review.base, host_review.tree),
        checks=checks,
        onto=workspace.repository.git.tip(feature.target) or "",
        checked_at=host_review.checked_at,
        checked_in=checked_in,
        output=printable(host_review.output),
        objection=printable(host_review.objection),
        report=printable(host_review.report),
        flaky=_local_failed_run(host_review.flaky, feature) if host_review.flaky else None,
    )


def _local_failed_run(run: FailedRun, feature: Feature) -> FailedRun:
    """Return a run that failed on a host as it is recorded here: printable, and naming the host."""
    where = printable(f"{run.where} on {feature.host}")
    return FailedRun(run.at, where, tuple(map(printable, run.tests)))
