"""The commands that set a repository up: `init`, `trust`, `uninstall`, `adopt` and `warm`."""

import shlex
from functools import partial
from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, open_fleet, repository_filter
from woodlot.cli.options import FolderPath, command, json_of, repo_option, yes_flag
from woodlot.cli.outcome import print_result, run_for_each
from woodlot.cli.questions import confirm_commands, run_with_failure_prompts, run_with_trust_prompts
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem
from woodlot.model.text import counted
from woodlot.operations.features import adopt as adopting
from woodlot.operations.features.spares import Warmed
from woodlot.operations.features.spares import warm as make_spares
from woodlot.operations.repository.init import Initialized, initialize, user_hooks_installed
from woodlot.operations.repository.trust import (
    Accepted,
    Untrusted,
    allowed_rules,
    pending_commands,
    remove_rules,
)
from woodlot.operations.repository.uninstall import Uninstalled
from woodlot.operations.repository.uninstall import uninstall as uninstall_from

_USER_HOOKS_QUESTION = (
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

    may_prompt = terminal.is_interactive() and not (yes or as_json)
    lacks_user_hooks = not (user or user_hooks_installed(fleet))
    if lacks_user_hooks and may_prompt:
        user = terminal.confirm(_USER_HOOKS_QUESTION)

    operation = partial(initialize, fleet, repository, user=user, shims=shims)
    result = run_with_trust_prompts(fleet, operation, yes=yes)
    if as_json:
        terminal.print_json(result)
        return

    action = "Wrote" if result.config_written else "Kept"
    terminal.say(f"{action} {result.config}")
    terminal.say(f"  set-up:     {result.setup_script or 'none'}")
    terminal.say(f"  validation: {result.validation_command or 'none'}")
    terminal.say(f"Hooks are in {' and '.join(result.hooks)}")
    if result.shims:
        terminal.say(f"Commit {' and '.join(result.shims)}, so that worktrees have them")
    if lacks_user_hooks and not may_prompt:
        terminal.hint("`woodlot init --user` also guards sessions that are resumed from other folders")
    terminal.hint('woodlot spawn NAME "THE TASK"')


@command()
@click.option("--list", "only_list", is_flag=True, help="Only list the rules, and accept nothing.")
@click.option(
    "--remove", multiple=True, metavar="RULE", help="Remove this rule, and accept nothing. Repeatable."
)
@yes_flag
@json_of(Accepted)
def trust(only_list: bool, remove: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Accept the commands in this repository's config, and list the rules that `answer --always` has added.

    If a command changes, it must be accepted again.
    """
    fleet = open_fleet()
    repository = current_repository(fleet)
    fleet.permit("trust")
    result = Accepted({}, allowed_rules(fleet, repository))
    if remove:
        result = remove_rules(fleet, repository, remove)
        summary = "Removed."
    elif only_list:
        summary = "" if result.allowed else "There are no rules."
    elif commands := pending_commands(fleet, repository):
        # Running `trust` is itself the consent; a person at a terminal is still asked to confirm.
        result = confirm_commands(
            fleet, Untrusted(repository, commands), yes=yes or not terminal.is_interactive()
        )
        summary = "Accepted."
    else:
        summary = "There is nothing new to accept."

    if as_json:
        terminal.print_json(result)
        return
    if summary:
        terminal.say(summary)
    if result.allowed:
        terminal.say("\n  ".join(["This repository's agents may use without asking:", *result.allowed]))
        terminal.hint(f"`woodlot trust --remove {shlex.quote(result.allowed[0])}` has them ask again")


@command()
@click.option(
    "--user", is_flag=True, help="Remove the user-wide hooks, even if other repositories use woodlot."
)
@json_of(Uninstalled)
def uninstall(user: bool, as_json: bool) -> None:
    """Remove what init installed in this repository. Features, and files that you have edited, stay."""
    fleet = open_fleet()
    result = uninstall_from(fleet, current_repository(fleet), user=user)
    if as_json:
        terminal.print_json(result)
    else:
        terminal.say(
            "\n".join(f"Removed {item}" for item in result.removed) or "There was nothing to remove."
        )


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
    repository = repository_filter(fleet, repo, only_with=("--all", everything))
    if everything and name:
        raise click.UsageError("--as cannot be used with --all.")

    def adopt_one(folder: Path) -> Done:
        operation = partial(adopting.adopt, fleet, folder, name)
        return run_with_failure_prompts(fleet, partial(run_with_trust_prompts, fleet, operation, yes=yes))

    if everything:
        run_for_each(
            fleet,
            adopting.adoptable(fleet, repository or fleet.repository_at(path)),
            adopt_one,
            as_json,
            if_empty="There is nothing to adopt.",
        )
    else:
        print_result(fleet, adopt_one(path), as_json)


@command()
@json_of(Warmed)
def warm(as_json: bool) -> None:
    """Make this repository's spare checkouts now, as many as the setting `spares` asks for."""
    fleet = open_fleet()
    result = make_spares(fleet, current_repository(fleet))
    if as_json:
        terminal.print_json(result)
    else:
        terminal.say(f"{counted(result.spares, 'spare')} ready, of which {result.made} new.")
