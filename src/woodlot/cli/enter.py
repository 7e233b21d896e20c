"""open and run, which hand the terminal to a program in a feature's worktree."""

import os
import shutil
import signal

import click

from woodlot.cli.context import open_fleet
from woodlot.cli.options import (
    command,
    optional_name,
)
from woodlot.model.problem import Problem
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.run import run_environment
from woodlot.system import programs


@command("open")
@optional_name
def open_editor(name: str | None) -> None:
    """Start your editor in a feature's worktree: $VISUAL, $EDITOR, git's core.editor, or VS Code."""
    fleet = open_fleet()
    space = Workspace(fleet, fleet.find(name))
    configured = space.git.setting("core.editor")
    editor = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or configured
        or (shutil.which("code") and "code")
    )
    if not editor:
        raise Problem("no editor is set", hint="set VISUAL or EDITOR")
    os.chdir(space.feature.worktree)
    os.execv("/bin/sh", ["sh", "-c", f'{editor} "$@"', editor, space.feature.worktree_path])  # as git runs it


@command(passing=True)
@optional_name
def run(name: str | None, passed: tuple[str, ...]) -> None:
    """Run the command ARGS in a feature's worktree, with its ports and variables."""
    if not passed:
        raise click.UsageError("Give the command after --, as in `woodlot run NAME -- npm start`.")
    fleet = open_fleet()
    feature = fleet.find(name)
    env = run_environment(fleet, feature)
    os.chdir(feature.worktree)
    program = programs.require(passed[0], "check its name", env["PATH"])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execve(program, passed, env)
