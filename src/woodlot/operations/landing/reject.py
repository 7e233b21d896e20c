"""Returning a feature that cannot land to its agent."""

from functools import partial

from woodlot.model.errors import CheckError, ForwardedError, WoodlotError
from woodlot.model.features.names import command
from woodlot.model.sessions import prompts
from woodlot.model.transitions import landings
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.revise import send_back
from woodlot.operations.review.submitted import review_of


class Rejected(ForwardedError):
    """A feature did not land, and has gone back to its agent."""

    def __init__(self, name: str, cause: CheckError, hint: str) -> None:
        message = f"{name} did not land, and is open for edits again: {cause.message}"
        super().__init__(cause.kind, message, output=cause.output, hint=hint)
        self.cause = cause


def reject(
    workspace: Workspace, failure: CheckError, target: str, tip: str, *, is_local_target: bool = True
) -> WoodlotError:
    """Send a feature back with the failure, which voids its approval, and return the error to show the person.

    `tip` is the target's commit that it failed on. `is_local_target` is false if that is the remote's, as for `pr`.
    """
    name = workspace.feature.name
    is_behind = tip != review_of(workspace.feature).base
    branch_to_update_from = target if is_behind and is_local_target else ""
    needs_update = is_behind or (is_local_target and any(map(_is_behind_target, workspace.others)))
    advice = f"Run `woodlot update` to bring {target} in, then fix what it shows." if needs_update else ""

    with workspace.fleet.acting_as_woodlot():
        message = prompts.sent_back(workspace.feature, f"{failure.report()}\n\n{advice}".strip())
        note_branch = partial(landings.set_conflicting_branch, branch=branch_to_update_from)
        send_back(workspace, message, [(workspace, note_branch)], why=failure.message)

    if workspace.lead.feature.agent:
        hint = "its agent has been told"
    elif needs_update:
        hint = command("update", name)
    else:
        hint = f"fix that, then run `{command('ready', name)}`"
    return Rejected(name, failure, hint)


def _is_behind_target(workspace: Workspace) -> bool:
    return workspace.repository.git.tip(workspace.feature.target) != review_of(workspace.feature).base
