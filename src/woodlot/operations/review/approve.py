"""`approve`: a person names the request that they were shown, and exactly that is committed."""

from functools import partial

from woodlot.model.errors import CheckFailed, Conflict, WrongState
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Approval, Feature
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
    approval_of,
    commit_request,
    review_of,
    reviews_of,
    unrecorded_approval,
)
from woodlot.operations.worktree.checkpoints import recording_checkpoint_failure, save_checkpoint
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
        location_of(workspace).refresh_request()
        feature = workspace.feature

        _require_same_request(workspace, request)
        for member in workspace.members:
            _refuse_if_fails_since_amended(member.feature)
        if review_of(feature).report:
            return _approve_report(workspace)
        for member in workspace.members:
            with member.labelling_errors():
                location_of(member).require_branch_as_reviewed()

        if message.strip():
            _replace_message(workspace, message)
        if feature.approval is None:
            approvals = {member: _commit_as_approved(member) for member in workspace.members}
            changes = [(member, partial(reviews.approve, approval=own)) for member, own in approvals.items()]
            workspace.update_members(changes, did="approve")

        unsent = unsent_comments(workspace)
        if unsent:
            fleet.warn(f"{counted(len(unsent), 'comment')} on {feature.name} did not go to its agent")
        changed = [
            member.feature.path_prefix + path
            for member in workspace.members
            for path in location_of(member).changed_since_approval()
        ]
        if changed:
            with recording_checkpoint_failure(workspace):
                save_checkpoint(workspace, "changed during the review")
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


def _require_same_request(workspace: Workspace, request: str) -> None:
    """Refuse unless `request` is the id, or the start of the id, of the request under review."""
    name = workspace.feature.name
    if not request_id.abbreviates(request, request_id.joint_request_id(reviews_of(workspace))):
        raise Conflict(f"{request} is not the request under review for {name}", hint=command("review", name))


def _refuse_if_fails_since_amended(feature: Feature) -> None:
    """Refuse a request that has failed since the person dropped or edited something."""
    review = review_of(feature)
    name = feature.name
    if review.objection:
        raise CheckFailed(
            f"since you changed {name}, {feature.labelled(review.objection)}",
            output=review.output,
            hint=f"send it back with `{command('revise', name)}`, undo your change (`{command('checkpoints', name)}`),"
            f" or pass it with `{command('ready', name, '--anyway')}`",
        )


def _replace_message(workspace: Workspace, message: str) -> None:
    """Give the request another commit message, unless it is approved already."""
    prompts.check_text(message, "the message")
    message = as_commit_message(message)
    if workspace.feature.approval is None:
        changes = []
        for member in workspace.members:
            with member.labelling_errors():
                is_empty = review_of(member.feature).is_empty
                edited = message if is_empty else run_message_hook(member, "commit-msg", message)
            changes.append((member, partial(reviews.reword, message=edited)))
        workspace.update_members(changes)
    elif message != review_of(workspace.feature).message:
        workspace.fleet.warn(
            f"{workspace.feature.name} was approved already, so it keeps the message that it had"
        )


def _commit_as_approved(workspace: Workspace) -> Approval:
    """Commit one repository's request on its branch, or find the commit that a killed `approve` made."""
    git = workspace.gate_git
    review = review_of(workspace.feature)
    commit = unrecorded_approval(workspace) or commit_request(git, review)
    # This ref is set before the branch moves, so that after a kill the commit is known as woodlot's own.
    git.set_ref(workspace.feature.ref("approved"), commit)
    location_of(workspace).put_on_branch(review, commit)
    return Approval(review.tree, commit, clock.now(), review.submission)


def _result(workspace: Workspace, *, is_outdated: bool) -> Done:
    """Return the result of an approval with the command to run next, and warn of what would stop a landing."""
    feature = workspace.feature
    if any(review.flaky for review in reviews_of(workspace)):
        workspace.fleet.warn(f"the check of {feature.name} is flaky, so it lands only with --anyway")

    next_verb = "review" if is_outdated else landing_verb(feature)
    commits = []
    for member in workspace.members:
        if review_of(member.feature).is_empty:
            continue
        commits.append(member.feature.labelled(_describe_commit(member.feature)))
        if next_verb in ("merge", "update") and _warn_of_conflicts(member):
            next_verb = "update"

    summary = f"Approved {feature.name}: {'; '.join(commits)}"
    return Done(feature, summary, command(next_verb, feature.name, "--clean" if next_verb == "merge" else ""))


def _describe_commit(feature: Feature) -> str:
    text = f"commit {approval_of(feature).commit[:10]}"
    return text if feature.host else f"{text} on {feature.branch}"


def _warn_of_conflicts(workspace: Workspace) -> bool:
    """Warn if one repository's request conflicts with its target, and return whether it does."""
    feature = workspace.feature
    conflicts = sorted(conflicts_with_target(workspace, review_of(feature)))
    if conflicts:
        paths = listed(feature.path_prefix + path for path in conflicts)
        workspace.fleet.warn(f"{feature.name} conflicts with {feature.target} in {paths}")
    return bool(conflicts)
