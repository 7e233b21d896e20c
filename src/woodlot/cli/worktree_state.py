"""The `worktree-state` command, which takes a worktree through the lifecycle one phase at a time."""

import shlex

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.errors import run
from woodlot.cli.options import Command, json_of, yes_flag
from woodlot.cli.questions import run_with_failure_prompts, run_with_trust_prompts
from woodlot.cli.request_view import print_actions, print_request
from woodlot.cli.verbose import verbose_flag
from woodlot.model.features.lifecycle import Phase, check_step
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done, encoded
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import feature_here, find
from woodlot.operations.features.adopt import adopt_as_created
from woodlot.operations.features.advance import transition as move_to_phase
from woodlot.operations.queries.phase import PhaseState, phase_state
from woodlot.operations.review.request import frozen_request

_VIA = "worktree-state"
_name_option = click.option("--name", help="The feature, if this folder is not its worktree.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@verbose_flag()
def worktree_state() -> None:
    """Take the current worktree through woodlot's lifecycle, one phase at a time."""


@worktree_state.command(cls=Command)
@_name_option
@json_of(PhaseState)
def show(name: str | None, as_json: bool) -> None:
    """Print the current phase and the status file's values."""
    fleet = open_fleet(_VIA)
    _print_state(fleet, _find_feature(fleet, name), as_json)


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
@_name_option
@yes_flag
@json_of(PhaseState)
def transition(wanted: str, message: str, anyway: bool, name: str | None, yes: bool, as_json: bool) -> None:
    """Go to PHASE, which must be the next one. `created` adopts a worktree made by hand."""
    fleet = open_fleet(_VIA)
    phase = Phase(wanted)
    feature = _find_feature(fleet, name)
    if feature is None:
        check_step(None, phase)
        result = run_with_trust_prompts(fleet, lambda: adopt_as_created(fleet, fleet.cwd), yes=yes)
    else:
        result = run_with_failure_prompts(
            fleet,
            lambda: move_to_phase(fleet, feature, phase, message, anyway=anyway),
            retry=lambda blocked, skip_step: move_to_phase(fleet, blocked, phase, anyway=skip_step),
        )

    if result.feature.phase is Phase.REVIEW and not as_json:
        request = frozen_request(fleet, result.feature)
        print_request(request)
        print_actions(request)
    _print_state(fleet, result.feature, as_json, after=result)


def _find_feature(fleet: Fleet, name: str | None) -> Feature | None:
    """Return the named feature or that of the current worktree, or None if the worktree is not adopted."""
    if name is not None:
        return find(fleet, name)
    feature = feature_here(fleet)
    if feature is None:
        current_repository(fleet)  # raises the right error if this folder is in no repository
        return None
    return find(fleet, feature.key)  # across repositories, that is the whole feature


def _print_state(fleet: Fleet, feature: Feature | None, as_json: bool, *, after: Done | None = None) -> None:
    """Print the current phase, the status file's values, and the command for the next phase.

    `after` is the result of a transition that was just made. The text then leaves the values out.
    """
    warnings = after.warnings if after else ()
    state = phase_state(fleet, feature).with_warnings(warnings)
    if as_json:
        terminal.print_json(state)
        return

    terminal.say(state.current_phase or "(none)")
    if state.values and not after:
        for key, value in [("name", state.name), *encoded(state.values).items()]:
            if key != "current_phase":
                text = str(value).lower() if isinstance(value, bool) else value
                terminal.say(f"  {key:20}{text}".rstrip())
    if state.next_phase:
        terminal.hint(_commands_to_reach(fleet, feature, state.next_phase))


def _commands_to_reach(fleet: Fleet, feature: Feature | None, phase: Phase) -> str:
    """Return the command or commands that take the feature to `phase`, as a hint."""
    approve_command = "woodlot approve"
    transition_command = f"worktree-state transition {phase}"
    if feature and not _is_in_worktree(fleet, feature):
        # Outside the feature's worktree, the commands need its name.
        approve_command = command("approve", feature.name)
        transition_command += f" --name {shlex.quote(feature.name)}"

    if phase is Phase.MERGED and feature and not feature.approval:
        return f"{approve_command}, then {transition_command}"
    return transition_command


def _is_in_worktree(fleet: Fleet, feature: Feature) -> bool:
    return fleet.context.cwd is not None and fleet.context.cwd.is_relative_to(feature.worktree)


def main() -> None:
    run(worktree_state, "worktree-state")


if __name__ == "__main__":
    main()
