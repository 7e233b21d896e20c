"""The `woodlot` command. A subcommand's module is imported only when it runs, which keeps start-up short."""

from importlib import import_module

import click

from woodlot.cli.errors import run
from woodlot.cli.verbose import verbose_flag

_DAILY = "Daily work"
# Section -> command -> its module and its line in the help.
_SECTIONS = {
    _DAILY: {
        "spawn": ("spawn", "Start an agent on a new feature"),
        "list": ("status", "See who is working, who needs you, and what to run next"),
        "answer": ("answer", "Allow, deny or answer what an agent asks"),
        "review": ("review", "Approve a finished feature, or send it back"),
        "merge": ("merge", "Land approved features"),
    },
    "Agents": {
        "attach": ("agents", "Open an agent's terminal"),
        "send": ("agents", "Give an agent a message"),
        "ask": ("answer", "Ask an agent a question, and print its answer"),
        "stop": ("agents", "Stop an agent; its conversation and files stay"),
        "resume": ("agents", "Bring an agent back"),
        "advance": ("spawn", "Get a feature past a failed step, a pause or the queue"),
        "compare": ("attempts", "Show several attempts at a task side by side"),
        "pick": ("attempts", "Keep one attempt, and abandon the others"),
    },
    "Reviewing": {
        "web": ("web", "Review and answer from a browser or a phone"),
        "diff": ("diff", "Show a feature's change, uncommitted files included"),
        "evidence": ("evidence", "Measure whether a change's tests show that it works"),
        "comment": ("comment", "Comment on lines; revise sends the comments"),
        "drop": ("comment", "Take a file or a hunk out of a change in review"),
        "edit": ("comment", "Edit a file of a change in review yourself"),
        "dev": ("dev", "Start a feature's dev server, to try it"),
        "approve": ("review", "Approve and commit what you reviewed"),
        "revise": ("review", "Send a feature back from review"),
    },
    "Finishing": {
        "pr": ("pr", "Open a pull request for an approved feature"),
        "update": ("update", "Bring the base's new commits into a feature"),
        "conflicts": ("update", "Show which features would conflict"),
        "revert": ("revert", "Undo a feature that has landed, and reopen it"),
        "clean": ("remove", "Remove the worktrees of merged features"),
        "abandon": ("remove", "Give a feature up and remove its worktree"),
        "restore": ("restore", "Undo a removal, or go back to a checkpoint"),
        "gc": ("restore", "Show and free the space that removed worktrees take"),
    },
    "Looking": {
        "show": ("status", "Show everything about one feature"),
        "status": ("status", "Show the feature that you are in, or list them all"),
        "log": ("history", "Show what a feature's checks printed"),
        "history": ("history", "Show who did what to a feature, or what is new"),
        "events": ("history", "Show what has happened, oldest first"),
        "checkpoints": ("restore", "List a feature's saved states"),
        "wait": ("status", "Wait until features need a person or have finished"),
    },
    "By hand": {
        "new": ("new", "Make a feature to work on yourself"),
        "adopt": ("setup", "Take over worktrees made by hand"),
        "cd": ("shell", "Change to a worktree (needs shell-init)"),
        "path": ("path", "Print a worktree's path"),
        "open": ("run", "Start your editor in a worktree"),
        "run": ("run", "Run a command with a feature's folder and ports"),
        "ready": ("review", "Check the work and submit it for review"),
        "claim": ("new", "Assign a feature to the agent that runs this"),
        "release": ("new", "Free a feature from the agent that holds it"),
    },
    "Setting up": {
        "demo": ("demo", "Take a short tour, with scripted agents"),
        "init": ("setup", "Write a config and install the agents' hooks"),
        "trust": ("setup", "Accept a config's commands, and list what is always allowed"),
        "doctor": ("doctor", "Find problems, and fix them"),
        "shell-init": ("shell", "Print shell code for cd and completion"),
        "host": ("host", "Add, list or remove machines that run agents"),
        "warm": ("setup", "Make spare checkouts, so that features start sooner"),
        "sync": ("agents", "Do woodlot's background work once, now"),
        "schema": ("schema", "Print the JSON Schema of a command's --json"),
        "uninstall": ("setup", "Remove what init installed"),
    },
}
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
_UNLISTED = {"guest": ("host_calls", "")}


class _LazyGroup(click.Group):
    """A group of commands that imports a command's module only when that command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = (_COMMANDS | _UNLISTED).get(cmd_name)
        if entry is None:
            return None

        module_name, summary = entry
        module = import_module(f"woodlot.cli.{module_name}")
        commands = {
            member.name: member for member in vars(module).values() if isinstance(member, click.Command)
        }
        command = commands[cmd_name]
        command.short_help = summary
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the command that was typed. For an unknown name, suggest a similar one."""
        is_known = args[0] in _COMMANDS or args[0] in _UNLISTED
        if not is_known and not ctx.resilient_parsing:
            from difflib import get_close_matches  # imported here for speed: only a typo needs it

            suggestions = ["merge"] if args[0] == "land" else get_close_matches(args[0], _COMMANDS, 1)
            if suggestions:
                ctx.fail(f"No such command {args[0]!r}. Did you mean {suggestions[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Describe the daily commands and only name the others, so that the help fits on a screen."""
        _write_section(formatter, _DAILY)
        with formatter.section("More commands (--help-all describes them)"):
            formatter.write_dl(
                [(title, ", ".join(section)) for title, section in _SECTIONS.items() if title != _DAILY]
            )


def _write_section(formatter: click.HelpFormatter, title: str) -> None:
    """Write one section of the help, with a line for each of its commands."""
    with formatter.section(title):
        formatter.write_dl([(name, summary) for name, (_, summary) in _SECTIONS[title].items()])


def _show_full_help(context: click.Context, _parameter: click.Parameter, is_set: bool) -> None:
    """Handle --help-all: describe every command, and exit."""
    if is_set and not context.resilient_parsing:
        formatter = context.make_formatter()
        for title in _SECTIONS:
            _write_section(formatter, title)
        click.echo(formatter.getvalue(), nl=False)
        context.exit()


@click.group(
    cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="woodlot", message="woodlot %(version)s")
@verbose_flag()
@click.option(
    "--help-all",
    is_flag=True,
    expose_value=False,
    callback=_show_full_help,
    help="Describe every command and exit.",
)
@click.pass_context
def woodlot(context: click.Context) -> None:
    """Run many coding agents at once, each in its own git worktree. Only what you approve lands.

    With no command it opens the dashboard. NAME can be left out inside a feature's worktree.
    """
    if context.invoked_subcommand is None:
        from woodlot.cli.status import open_dashboard  # imported here to keep other commands fast

        open_dashboard(context)


def main() -> None:
    run(woodlot, "woodlot")
