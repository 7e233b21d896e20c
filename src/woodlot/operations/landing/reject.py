"""Returning a feature that cannot land to its agent."""

from woodlot.model.errors import CheckError, ForwardedError, WoodlotError
from woodlot.model.features.names import command
from woodlot.model.sessions import prompts
from woodlot.model.transitions import landings
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import review_of
from woodlot.operations.review.revise import send_back


def reject(
    workspace: Workspace, failure: CheckError, target: str, tip: str, *, local: bool = True
) -> WoodlotError:
    """Send the feature back, and return the error for the person. `local`: the target is not the remote's."""
    name = workspace.feature.name
    behind = tip != review_of(workspace.feature).base
    advice = f"Run `woodlot update` to bring {target} in, then fix what it shows." if behind else ""
    clashed = target if behind and local else ""
    with workspace.fleet.by_itself():
        message = prompts.sent_back(f"{failure.report()}\n\n{advice}".strip())
        send_back(workspace, message, lambda now: landings.clashed(now, clashed))
    by_hand = command("update", name) if behind else f"fix that, then run `{command('ready', name)}`"
    return ForwardedError(
        failure.kind,
        f"{name} did not land, and is open for edits again: {failure.message}",
        output=failure.output,
        hint="its agent has been told" if workspace.feature.agent else by_hand,
    )
