"""The `woodlot` command. A subcommand's module is imported only when it runs, which keeps start-up short."""

from importlib import import_module

import click

from woodlot.cli.boundary import run
from woodlot.cli.verbose import verbose_flag

# Section -> command -> its module and its line in --help.
_SECTIONS = {
    "Daily work": {
        "spawn": ("start", "Start an agent on a new feature"),
        "list": ("look", "See who is working and who needs you"),
        "answer": ("answer", "Allow, deny or answer what an agent asks"),
        "attach": ("talk", "Open an agent's terminal"),
        "review": ("review", "Approve a finished feature, or send it back"),
        "web": ("web", "Review and answer from a browser or a phone"),
        "merge": ("merge", "Land approved features"),
        "pr": ("pr", "Open a pull request for an approved feature"),
        "clean": ("remove", "Remove the worktrees of merged features"),
    },
    "Reviewing": {
        "comment": ("comment", "Comment on lines; revise sends the comments"),
        "drop": ("comment", "Take a file or a hunk out of a request"),
        "edit": ("comment", "Change a file of a request yourself"),
        "ask": ("answer", "Put a question to an agent, and print its answer"),
        "dev": ("dev", "Start a feature's dev server, to try it"),
        "compare": ("attempts", "Show several attempts at a task side by side"),
        "pick": ("attempts", "Keep one attempt, and abandon the others"),
    },
    "Looking": {
        "show": ("look", "Everything about one feature"),
        "wait": ("look", "Return when features need a person or have finished"),
        "diff": ("diff", "A feature's change, uncommitted files included"),
        "path": ("path", "Print a worktree's path"),
        "cd": ("shell", "Change to a worktree (needs shell-init)"),
        "open": ("enter", "Start your editor in a worktree"),
        "events": ("past", "What has happened, oldest first"),
        "log": ("past", "What a feature's check printed"),
        "history": ("past", "Who did what to a feature"),
    },
    "Steering agents": {
        "send": ("talk", "Give an agent a message"),
        "stop": ("talk", "End an agent; its conversation and files stay"),
        "resume": ("talk", "Bring an agent back"),
        "advance": ("start", "Get a feature past a failed step, a pause or the queue"),
    },
    "Step by step": {
        "new": ("new", "Make a feature to work on yourself"),
        "ready": ("review", "Check the work and submit it for review"),
        "approve": ("review", "Commit the reviewed request"),
        "revise": ("review", "Send a feature back from review"),
        "run": ("enter", "Run a command with a feature's folder and ports"),
        "claim": ("claim", "Bind the calling agent to a feature"),
        "release": ("claim", "Free a feature from its session"),
        "abandon": ("remove", "Give a feature up and remove its worktree"),
    },
    "Landing and undoing": {
        "update": ("update", "Bring the base's new commits into a feature"),
        "conflicts": ("update", "Forecast which features clash"),
        "checkpoints": ("undo", "List a feature's saved states"),
        "restore": ("undo", "Undo a removal, or go back to a checkpoint"),
        "gc": ("undo", "Show and free the space that removed worktrees take"),
    },
    "Setting up": {
        "demo": ("demo", "A one-minute tour, with scripted agents"),
        "init": ("setup", "Write a config and install the agents' hooks"),
        "trust": ("setup", "Accept the commands in a repository's config"),
        "host": ("host", "Add, list or remove machines that run agents"),
        "warm": ("warm", "Make spare checkouts, so that features start sooner"),
        "adopt": ("setup", "Take over worktrees made by hand"),
        "shell-init": ("shell", "Print shell code for cd and completion"),
        "doctor": ("doctor", "Find what is amiss, and mend it"),
        "uninstall": ("setup", "Take back what init put in"),
        "sync": ("talk", "Make one pass of the supervisor now"),
        "schema": ("schema", "Print the JSON Schema of a command's --json"),
    },
}
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}
_UNLISTED = {"guest": ("guest", "")}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (entry := (_COMMANDS | _UNLISTED).get(cmd_name)):
            return None
        module, summary = entry
        members = vars(import_module(f"woodlot.cli.{module}")).values()
        command = next(
            found for found in members if isinstance(found, click.Command) and found.name == cmd_name
        )
        command.short_help = summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), summary) for name, (_, summary) in section.items()])


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="woodlot", message="woodlot %(version)s")
@verbose_flag()
@click.pass_context
def woodlot(context: click.Context) -> None:
    """Run many coding agents at once, each in its own git worktree. Only what you approve lands.

    With no command it opens the dashboard. NAME can be left out inside a feature's worktree.
    """
    if context.invoked_subcommand is None:
        from woodlot.cli.look import open_dashboard

        open_dashboard(context)


def main() -> None:
    run(woodlot, "woodlot")
