"""The commands `open` and `run`, which hand the terminal to a program in a feature's worktree."""

import os
import re
import signal

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, optional_name
from woodlot.operations.core.lookup import find_member
from woodlot.operations.worktree.run import editor_for, run_environment
from woodlot.system import programs


@command("open")
@optional_name
def open_editor(name: str | None) -> None:
    """Start your editor in a feature's worktree: $VISUAL, $EDITOR, git's core.editor, or VS Code."""
    fleet = open_fleet()
    feature = find_member(fleet, name)
    editor = editor_for(fleet, feature)
    os.chdir(feature.worktree)
    os.execv("/bin/sh", ["sh", "-c", f'{editor} "$@"', editor, feature.worktree_path])  # as git runs it


@command(passing=True)
@optional_name
@click.option(
    "--base",
    is_flag=True,
    help="Run it in a checkout of the base instead, which is set up but lacks the change.",
)
def run(name: str | None, base: bool, passed: tuple[str, ...]) -> None:
    """Run the command ARGS in a feature's worktree, with its ports and variables."""
    if not passed:
        raise click.UsageError("Give the command after --, as in `woodlot run NAME -- npm start`.")
    if re.match(r"\w+=", passed[0]):  # it sets a variable first, as a validation command may
        passed = ("env", *passed)
    fleet = open_fleet()
    feature = find_member(fleet, name)
    if feature.host:
        # Imported here for speed: most fleets have no hosts.
        from woodlot.operations.hosts.commands import running_on_host

        ssh = running_on_host(fleet, feature, passed, base=base, terminal=terminal.supports_full_screen())
        os.execvpe(ssh[0], ssh, fleet.env)

    env = run_environment(fleet, feature, base=base)
    os.chdir(env["PWD"])
    program = programs.require(passed[0], "check the spelling of the command after --", env)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execve(program, passed, env)
