"""`approve`: a person names the request that they were shown, and exactly that is committed."""

from woodlot.model.errors import CheckFailed, Conflict, WoodlotError, WrongState
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Approval, Feature, Review
from woodlot.model.results import Done
from woodlot.model.review import request_id
from woodlot.model.sessions import prompts
from woodlot.model.text import counted, listed
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.comments import unsent_comments
from woodlot.operations.review.commit_hooks import run_message_hook
from woodlot.operations.review.conflicts import conflicts_with_target
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import as_commit_message
from woodlot.operations.review.report import accept_report
from woodlot.operations.review.submitted import (
    commit_request,
    review_of,
    unrecorded_approval,
)
from woodlot.system import clock


@operation("approve")
def approve(fleet: Fleet, feature: Feature, *, request: str, message: str = "") -> Done:
    """Commit a request, and record the approval that lets it land.

    `request` is the id that the person was shown, or its start. `message` replaces the proposed commit message.
    """
    with fleet.working_on(feature, Purpose.APPROVING) as feature:
        if feature.controller:
            raise WrongState(
                f"{feature.name} is reviewed and merged on {feature.controller}", hint="run this there"
            )

        workspace = Workspace(fleet, feature)
        location = location_of(workspace)
        location.refresh_request()
        feature = workspace.feature
        review = review_of(feature)

        _require_same_request(feature, request)
        if review.objection:
            raise _fails_since_amended_error(feature, review)
        if review.report:
            return _approve_report(workspace)
        location.require_branch_as_reviewed()

        if message.strip():
            review = _replace_message(workspace, message)
        if feature.approval is None:
            commit = _make_approved_commit(workspace, review)
            location.put_on_branch(review, commit)
            approval = Approval(review.tree, commit, clock.now(), review.submission)
            workspace.update(lambda feature: reviews.approve(feature, approval), did="approve")

        unsent = unsent_comments(workspace)
        if unsent:
            fleet.warn(f"{counted(len(unsent), 'comment')} on {feature.name} did not go to its agent")
        changed = location.changed_since_approval()
        if changed:
            review_again = command("review", feature.name)
            fleet.warn(
                f"{listed(changed)} changed meanwhile, so nothing lands until you run `{review_again}`"
            )
    return _result(workspace, is_outdated=bool(changed))


def _approve_report(workspace: Workspace) -> Done:
    """Finish a feature whose request is a report, and tell its host if it has one."""
    result = accept_report(workspace)
    if workspace.feature.pending_decision:
        # Imported here to keep the hosts subsystem out of commands on local features.
        from woodlot.operations.hosts.notices import tell_host_if_reachable

        tell_host_if_reachable(workspace)
    return result


def _require_same_request(feature: Feature, request: str) -> None:
    """Refuse unless `request` is the id, or the start of the id, of the request under review."""
    if not request_id.abbreviates(request, request_id.request_id(review_of(feature))):
        raise Conflict(
            f"{request} is not the request under review for {feature.name}",
            hint=command("review", feature.name),
        )


def _fails_since_amended_error(feature: Feature, review: Review) -> WoodlotError:
    """Return the error for a request that has failed since the person dropped or edited something."""
    name = feature.name
    return CheckFailed(
        f"since you changed {name}, {review.objection}",
        output=review.output,
        hint=f"send it back with `{command('revise', name)}`, undo your change (`{command('checkpoints', name)}`),"
        f" or pass it with `{command('ready', name, '--anyway')}`",
    )


def _replace_message(workspace: Workspace, message: str) -> Review:
    """Give the request another commit message, unless it is approved already, and return the request."""
    prompts.check_text(message, "the message")
    message = as_commit_message(message)
    if workspace.feature.approval is None:
        message = run_message_hook(workspace, "commit-msg", message)
        workspace.update(lambda feature: reviews.reword(feature, message))
    elif message != review_of(workspace.feature).message:
        workspace.fleet.warn(
            f"{workspace.feature.name} was approved already, so it keeps the message that it had"
        )
    return review_of(workspace.feature)


def _make_approved_commit(workspace: Workspace, review: Review) -> str:
    """Commit the request, or find the commit that a killed `approve` made. The branch does not move yet."""
    git = workspace.gate_git
    commit = unrecorded_approval(workspace) or commit_request(git, review)
    # This ref is set before the branch moves, so that after a kill the commit is known as woodlot's own.
    git.set_ref(workspace.feature.ref("approved"), commit)
    return commit


def _result(workspace: Workspace, *, is_outdated: bool) -> Done:
    """Return the result of an approval with the command to run next, and warn of what would stop a landing."""
    feature = workspace.feature
    assert feature.approval is not None
    if feature.review and feature.review.flaky:
        workspace.fleet.warn(f"the check of {feature.name} is flaky, so it lands only with --anyway")

    next_verb = "review" if is_outdated else landing_verb(feature)
    if next_verb == "merge":
        conflicts = sorted(conflicts_with_target(workspace, review_of(feature)))
        if conflicts:
            workspace.fleet.warn(f"{feature.name} conflicts with {feature.target} in {listed(conflicts)}")
            next_verb = "update"

    summary = f"Approved {feature.name}: commit {feature.approval.commit[:10]}"
    if not feature.host:
        summary += f" on {feature.branch}"
    return Done(feature, summary, command(next_verb, feature.name, "--clean" if next_verb == "merge" else ""))
