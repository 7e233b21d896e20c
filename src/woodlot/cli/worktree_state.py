"""The `worktree-state` command: the same operations, one phase at a time."""

from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.boundary import run
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import json_flag, yes_flag
from woodlot.cli.questions import asking_for_trust, asking_on_failure
from woodlot.cli.request_view import print_actions, print_request
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase, check_step, next_phase
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.adopt import take_over
from woodlot.operations.features.transition import transition as move_on
from woodlot.operations.review.request import current_request
from woodlot.operations.sessions.claim import claim_for_caller
from woodlot.store import views

_name = click.option("--name", help="The feature, if this folder is not its worktree.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def worktree_state() -> None:
    """Take the current worktree through woodlot's lifecycle, one phase at a time."""


@worktree_state.command()
@_name
@json_flag
def show(name: str | None, as_json: bool) -> None:
    """Print the current phase and the status file's values."""
    _print_state(_feature(open_fleet(), name), as_json)


@worktree_state.command()
@json_flag
def phases(as_json: bool) -> None:
    """List the phases, in order."""
    if as_json:
        terminal.print_json(list(Phase))
    else:
        terminal.say("\n".join(Phase))


@worktree_state.command()
@click.argument(
    "wanted", metavar="PHASE", type=click.Choice([phase.value for phase in Phase], case_sensitive=False)
)
@click.option("-m", "--message", default="", help="The commit message to propose for review.")
@click.option("--anyway", is_flag=True, help="Pass a step that has failed. The review will say so.")
@_name
@yes_flag
@json_flag
def transition(wanted: str, message: str, anyway: bool, name: str | None, yes: bool, as_json: bool) -> None:
    """Go to PHASE, which must be the next one. `created` adopts a worktree made by hand."""
    fleet, phase = open_fleet(), Phase(wanted)
    here = _feature(fleet, name)
    if here is None:
        check_step(None, phase)
        fleet.caller.permit("adopt", yes=yes)
        feature, _ = asking_for_trust(
            fleet, lambda: take_over(fleet, Path.cwd(), "", keep_phase=False), yes=yes
        )
        feature = claim_for_caller(fleet, feature)
    else:
        feature = asking_on_failure(
            fleet,
            lambda: move_on(fleet, here, phase, message, anyway=anyway),
            lambda blocked, waive: move_on(fleet, blocked, phase, anyway=waive),
        )
    if feature.phase is Phase.REVIEW and not as_json:
        print_request(request := current_request(Workspace(fleet, feature)))
        print_actions(request)
    _print_state(feature, as_json, brief=True)


def _feature(fleet: Fleet, name: str | None) -> Feature | None:
    if name is not None:
        return fleet.find(name)
    if feature := fleet.here(fleet.registry.read()):
        return feature
    current_repository()  # outside any repository, that is the thing to say
    return None


def _print_state(feature: Feature | None, as_json: bool, *, brief: bool = False) -> None:
    following = next_phase(feature.phase if feature else None)
    status = {"name": feature.name, **views.status(feature)} if feature else {"current_phase": None}
    if as_json:
        terminal.print_json(status | {"next_phase": following})
        return
    terminal.say(str(status.pop("current_phase") or "(none)"))
    for key, value in () if brief else status.items():
        terminal.say(f"  {key:20}{str(value).lower() if isinstance(value, bool) else value}".rstrip())
    if following:
        approve = (
            "woodlot approve, then " if following is Phase.MERGED and feature and not feature.approval else ""
        )
        terminal.hint(f"{approve}worktree-state transition {following}")


def main() -> None:
    run(worktree_state, "worktree-state")


if __name__ == "__main__":
    main()
