"""The commands that manage the list of hosts: `host add`, `host list` and `host remove`."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import Command, json_of
from woodlot.model.hosts.messages import Host
from woodlot.model.text import listed
from woodlot.operations.hosts.manage import (
    HostAdded,
    HostRemoved,
    HostView,
    add_host,
    list_hosts,
    remove_host,
)


@click.group()
def host() -> None:
    """Other machines that run agents, over ssh. Review, approval and merging stay on this one."""


@host.command(cls=Command)
@click.argument("name")
@click.argument("destination")
@click.option(
    "--woodlot",
    "program",
    default="woodlot",
    metavar="PATH",
    help="The path of woodlot on the host, if it is not on PATH.",
)
@click.option(
    "--max-agents", type=click.IntRange(1), metavar="N", help="How many agents may work there at once."
)
@click.option(
    "--copy-ignored",
    is_flag=True,
    help="Copy the files that .worktreeinclude lists, such as .env, to the host.",
)
@json_of(HostAdded)
def add(
    name: str, destination: str, program: str, max_agents: int | None, copy_ignored: bool, as_json: bool
) -> None:
    """Add a host, or replace all its settings, and run doctor there. DESTINATION is anything that ssh accepts."""
    settings = Host(name, destination, program, max_agents, copy_ignored)
    added = add_host(open_fleet(), settings, may_ask=terminal.is_interactive())
    if as_json:
        terminal.print_json(added)
        return

    diagnosis = added.examined
    installed = [f"{tool} {version}" for tool, version in diagnosis.programs.items() if version]
    terminal.say(f"Added {name}, which has woodlot {added.version}, {', '.join(installed)}.")

    limit = max_agents or "any number of"
    gets = "gets" if copy_ignored else "does not get"
    terminal.say(f"It runs {limit} agents at once, and {gets} the files of .worktreeinclude.")
    terminal.say(f"Confinement there is {diagnosis.confinement}.")
    for finding in diagnosis.findings:
        terminal.say(f"\nproblem on {name}: {finding.problem}\n    fix: {finding.fix}")
    terminal.hint(f'woodlot spawn --host {name} "THE TASK"')


@host.command("list", cls=Command)
@json_of(list[HostView])
def show_hosts(as_json: bool) -> None:
    """List the hosts, and whether each answers."""
    views = list_hosts(open_fleet())
    if as_json:
        terminal.print_json(views)
    elif views:
        _print_host_table(views)
    else:
        terminal.say("No hosts.")
        terminal.hint("woodlot host add NAME DESTINATION")


def _print_host_table(views: list[HostView]) -> None:
    rows = [["NAME", "DESTINATION", "FEATURES", "WORKING", "STATE"]]
    for view in views:
        working = str(view.working)
        if view.host.max_agents:
            working += f" of {view.host.max_agents}"
        state = f"woodlot {view.version}" if view.reachable else f"unreachable: {view.problem}"
        rows.append([view.host.name, view.host.destination, str(view.features), working, state])

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    terminal.say("\n".join(lines))


@host.command(cls=Command)
@click.argument("name")
@json_of(HostRemoved)
def remove(name: str, as_json: bool) -> None:
    """Forget a host that has no features left. Nothing on it is deleted."""
    removed = remove_host(open_fleet(), name)
    if as_json:
        terminal.print_json(removed)
        return

    message = f"Removed {name}. Its clones are still in ~/woodlot-clones there."
    if removed.given_up:
        message += f" It never confirmed removing {listed(removed.given_up)}."
    terminal.say(message)
