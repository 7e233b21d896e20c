"""init, trust, uninstall and adopt."""

from functools import partial
from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, narrowed_to, open_fleet
from woodlot.cli.options import FolderPath, command, json_of, repo_option, yes_flag
from woodlot.cli.outcome import conclude, for_each
from woodlot.cli.questions import asking_for_trust, asking_on_failure, put_to_person
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem
from woodlot.model.text import counted
from woodlot.operations.features import adopt as adopting
from woodlot.operations.features.spares import Warmed
from woodlot.operations.features.spares import warm as fill_pool
from woodlot.operations.repository.init import Initialized, initialize, user_hooks_installed
from woodlot.operations.repository.trust import Accepted, Untrusted, pending_commands
from woodlot.operations.repository.uninstall import Uninstalled
from woodlot.operations.repository.uninstall import uninstall as take_back

_USER_OFFER = (
    "Also add the hooks to your user settings, so that a session resumed from any folder is guarded?"
)


@command()
@yes_flag
@click.option(
    "--user",
    is_flag=True,
    help="Also add the hooks to your user settings, to guard sessions resumed from other folders.",
)
@click.option("--shims", is_flag=True, help="Also write the two wrapper scripts in skills/worktree-flow/.")
@json_of(Initialized)
def init(yes: bool, user: bool, shims: bool, as_json: bool) -> None:
    """Show what was detected, write a config if there is none, and install the agents' hooks."""
    fleet = open_fleet()
    repository = current_repository(fleet)
    fleet.permit("init")  # before anything is asked
    asking = terminal.interactive() and not (yes or as_json)
    offer_user = not (user or user_hooks_installed(fleet))
    user = user or (offer_user and asking and terminal.confirm(_USER_OFFER))
    done = asking_for_trust(fleet, partial(initialize, fleet, repository, user=user, shims=shims), yes=yes)
    if as_json:
        terminal.print_json(done)
        return
    terminal.say(f"{'Wrote' if done.config_written else 'Kept'} {done.config}")
    terminal.say(f"  set-up:     {done.setup_script or 'none'}")
    terminal.say(f"  validation: {done.validation_command or 'none'}")
    terminal.say(f"Hooks are in {' and '.join(done.hooks)}")
    if done.shims:
        terminal.say(f"Commit {' and '.join(done.shims)}, so that worktrees have them")
    if offer_user and not asking and not user:
        terminal.hint("`woodlot init --user` also guards sessions that are resumed from other folders")
    terminal.hint('woodlot spawn NAME "THE TASK"')


@command()
@yes_flag
@json_of(Accepted)
def trust(yes: bool, as_json: bool) -> None:
    """Accept the commands in this repository's config. If one changes, it must be accepted again."""
    fleet = open_fleet()
    repository = current_repository(fleet)
    fleet.permit("trust")
    commands = pending_commands(fleet, repository)
    accepted = Accepted({})
    if commands:
        # Running `trust` is itself the consent; at a terminal there is a last look.
        accepted = put_to_person(
            fleet, Untrusted(repository, commands), yes=yes or not terminal.interactive()
        )
    if as_json:
        terminal.print_json(accepted)
    else:
        terminal.say("Accepted." if commands else "There is nothing new to accept.")


@command()
@click.option(
    "--user", is_flag=True, help="Remove the user-wide hooks, even if other repositories use woodlot."
)
@json_of(Uninstalled)
def uninstall(user: bool, as_json: bool) -> None:
    """Remove what init installed in this repository. Features, and files that you have edited, stay."""
    fleet = open_fleet()
    done = take_back(fleet, current_repository(fleet), user=user)
    if as_json:
        terminal.print_json(done)
    else:
        terminal.say("\n".join(f"Removed {item}" for item in done.removed) or "There was nothing to remove.")


@command()
@click.argument("path", default=".", type=FolderPath())
@click.option(
    "--all", "everything", is_flag=True, help="Every worktree of this repository that is on a branch."
)
@click.option(
    "--as",
    "name",
    default="",
    metavar="NAME",
    help="The feature's name. By default it is the folder's.",
)
@repo_option
@yes_flag
@json_of(Changed, list[Changed | FailedItem])
def adopt(path: Path, everything: bool, name: str, repo: Path | None, yes: bool, as_json: bool) -> None:
    """Take over a worktree made by hand or by another tool.

    It keeps the phase in its status file. Without one, it is set up and validated like a new feature.
    """
    fleet = open_fleet()
    repository = narrowed_to(fleet, repo, only_with=("--all", everything))
    if everything and name:
        raise click.UsageError("--as cannot be used with --all.")

    def one(folder: Path) -> Done:
        trusted = partial(asking_for_trust, fleet, partial(adopting.adopt, fleet, folder, name), yes=yes)
        return asking_on_failure(fleet, trusted)

    if everything:
        for_each(
            fleet,
            adopting.adoptable(fleet, repository or fleet.repository_at(path)),
            one,
            as_json,
            none="There is nothing to adopt.",
        )
    else:
        conclude(fleet, one(path), as_json)


# FOLDED IN: `warm`.


@command()
@json_of(Warmed)
def warm(as_json: bool) -> None:
    """Make this repository's spare checkouts now, as many as the setting `spares` asks for."""
    fleet = open_fleet()
    done = fill_pool(fleet, current_repository(fleet))
    if as_json:
        terminal.print_json(done)
    else:
        terminal.say(f"{counted(done.spares, 'spare')} ready, of which {done.made} new.")
