"""A person's approval: it names a request, and commits exactly that."""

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
from woodlot.operations.review.comments import due_comments
from woodlot.operations.review.commit_hooks import through_message_hook
from woodlot.operations.review.conflicts import conflicts_with_target
from woodlot.operations.review.frozen import (
    commit_request,
    review_of,
    unrecorded_approval,
)
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import as_message
from woodlot.system import clock


@operation("approve")
def approve(fleet: Fleet, feature: Feature, *, request: str, message: str = "") -> Done:
    """`request` is the id that the person was shown, or its start. `message` replaces the proposed one."""
    with fleet.working_on(feature, Purpose.APPROVING) as feature:
        if feature.desk:
            raise WrongState(
                f"{feature.name} is reviewed and merged on {feature.desk}", hint="run this there"
            )
        workspace = Workspace(fleet, feature)
        location = location_of(workspace)
        location.refresh_request()
        feature, review = workspace.feature, review_of(workspace.feature)
        again = command("review", feature.name)
        _require_as_shown(feature, request)
        if review.objection:
            raise _still_failing(feature, review)
        location.require_branch_as_reviewed()
        if message.strip():
            review = _reworded(workspace, message)
        if feature.approval is None:
            commit = _commit(workspace, review)
            location.put_on_branch(review, commit)
            approval = Approval(review.tree, commit, clock.now(), review.submission)
            workspace.update(lambda feature: reviews.approve(feature, approval), did="approve")
        if unsent := len(due_comments(workspace)):
            fleet.warn(f"{counted(unsent, 'comment')} on {feature.name} did not go to its agent")
        if drift := location.changed_since_approval():
            fleet.warn(f"{listed(drift)} changed meanwhile, so nothing lands until you run `{again}`")
    return _approved(workspace)


def _reworded(workspace: Workspace, message: str) -> Review:
    prompts.check_text(message, "the message")
    message = as_message(message)
    if workspace.feature.approval is None:
        message = through_message_hook(workspace, "commit-msg", message)
        workspace.update(lambda now: reviews.reword(now, message))
    elif message != review_of(workspace.feature).message:
        workspace.fleet.warn(
            f"{workspace.feature.name} was approved already, so it keeps the message that it had"
        )
    return review_of(workspace.feature)


def _still_failing(feature: Feature, review: Review) -> WoodlotError:
    name = feature.name
    return CheckFailed(
        f"since you changed {name}, {review.objection}",
        output=review.output,
        hint=f"send it back with `{command('revise', name)}`, undo your change (`{command('checkpoints', name)}`),"
        f" or pass it with `{command('ready', name, '--anyway')}`",
    )


def _approved(workspace: Workspace) -> Done:
    feature = workspace.feature
    assert feature.approval is not None
    verb = landing_verb(feature)
    if feature.review and feature.review.flaky:
        workspace.fleet.warn(f"the check of {feature.name} is flaky, so it lands only with --anyway")
    if verb == "merge" and (paths := conflicts_with_target(workspace, review_of(feature))):
        workspace.fleet.warn(f"{feature.name} conflicts with {feature.target} in {listed(sorted(paths))}")
        verb = "update"
    return Done(
        feature,
        f"Approved {feature.name}: commit {feature.approval.commit[:10]}"
        + f" on {feature.branch}" * (not feature.host),
        command(verb, feature.name, "--clean" if verb == "merge" else ""),
    )


def _require_as_shown(feature: Feature, request: str) -> None:
    if not request_id.names(request, request_id.request_id(review_of(feature))):
        raise Conflict(
            f"{request} is not the request under review for {feature.name}",
            hint=command("review", feature.name),
        )


def _commit(workspace: Workspace, review: Review) -> str:
    git, feature = workspace.gate_git, workspace.feature
    commit = unrecorded_approval(workspace) or commit_request(git, review)
    git.set_ref(feature.ref("approved"), commit)  # first, so that after a kill it is known as ours
    return commit
