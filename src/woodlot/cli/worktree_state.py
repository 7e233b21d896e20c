"""The `worktree-state` command: the same operations, one phase at a time."""

import shlex

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.errors import run
from woodlot.cli.options import Command, json_of, yes_flag
from woodlot.cli.questions import asking_for_trust, asking_on_failure
from woodlot.cli.request_view import print_actions, print_request
from woodlot.cli.verbose import verbose_flag
from woodlot.model.features.lifecycle import Phase, check_step
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done, encoded
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import feature_here, find
from woodlot.operations.features.adopt import adopt_as_created
from woodlot.operations.features.advance import transition as move_on
from woodlot.operations.queries.phase import PhaseState, phase_state
from woodlot.operations.review.request import frozen_request

_VIA = "worktree-state"
_name = click.option("--name", help="The feature, if this folder is not its worktree.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@verbose_flag()
def worktree_state() -> None:
    """Take the current worktree through woodlot's lifecycle, one phase at a time."""


@worktree_state.command(cls=Command)
@_name
@json_of(PhaseState)
def show(name: str | None, as_json: bool) -> None:
    """Print the current phase and the status file's values."""
    fleet = open_fleet(_VIA)
    _print_state(fleet, _feature(fleet, name), as_json)


@worktree_state.command(cls=Command)
@json_of(list[Phase])
def phases(as_json: bool) -> None:
    """List the phases, in order."""
    if as_json:
        terminal.print_json(list(Phase))
    else:
        terminal.say("\n".join(Phase))


@worktree_state.command(cls=Command)
@click.argument(
    "wanted", metavar="PHASE", type=click.Choice([phase.value for phase in Phase], case_sensitive=False)
)
@click.option("-m", "--message", default="", help="The commit message to propose for review.")
@click.option("--anyway", is_flag=True, help="Go past a step that has failed. The review will say so.")
@_name
@yes_flag
@json_of(PhaseState)
def transition(wanted: str, message: str, anyway: bool, name: str | None, yes: bool, as_json: bool) -> None:
    """Go to PHASE, which must be the next one. `created` adopts a worktree made by hand."""
    fleet, phase = open_fleet(_VIA), Phase(wanted)
    here = _feature(fleet, name)
    if here is None:
        check_step(None, phase)
        done = asking_for_trust(fleet, lambda: adopt_as_created(fleet, fleet.cwd), yes=yes)
    else:
        done = asking_on_failure(
            fleet,
            lambda: move_on(fleet, here, phase, message, anyway=anyway),
            lambda blocked, waive: move_on(fleet, blocked, phase, anyway=waive),
        )
    if done.feature.phase is Phase.REVIEW and not as_json:
        print_request(request := frozen_request(fleet, done.feature))
        print_actions(request)
    _print_state(fleet, done.feature, as_json, after=done)


def _feature(fleet: Fleet, name: str | None) -> Feature | None:
    if name is not None:
        return find(fleet, name)
    if feature := feature_here(fleet):
        return feature
    current_repository(fleet)  # outside any repository, that is the thing to say
    return None


def _print_state(fleet: Fleet, feature: Feature | None, as_json: bool, *, after: Done | None = None) -> None:
    state = phase_state(fleet, feature).warned_of(after.warnings if after else ())
    if as_json:
        terminal.print_json(state)
        return
    terminal.say(state.current_phase or "(none)")
    values = [("name", state.name), *encoded(state.values).items()] if state.values and not after else []
    for key, value in (pair for pair in values if pair[0] != "current_phase"):
        terminal.say(f"  {key:20}{str(value).lower() if isinstance(value, bool) else value}".rstrip())
    if following := state.next_phase:
        terminal.hint(_way_to(fleet, feature, following))


def _way_to(fleet: Fleet, feature: Feature | None, phase: Phase) -> str:
    """Outside the feature's worktree, the commands need its name."""
    approve, step = "woodlot approve", f"worktree-state transition {phase}"
    if feature and not _is_in_worktree(fleet, feature):
        approve, step = command("approve", feature.name), f"{step} --name {shlex.quote(feature.name)}"
    return f"{approve}, then {step}" if phase is Phase.MERGED and feature and not feature.approval else step


def _is_in_worktree(fleet: Fleet, feature: Feature) -> bool:
    return fleet.context.cwd is not None and fleet.context.cwd.is_relative_to(feature.worktree)


def main() -> None:
    run(worktree_state, "worktree-state")


if __name__ == "__main__":
    main()
