"""host add, host list and host remove."""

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
    wanted = Host(name, destination, program, max_agents, copy_ignored)
    added = add_host(open_fleet(), wanted, may_ask=terminal.interactive())
    if as_json:
        return terminal.print_json(added)
    found = added.examined
    installed = (f"{program} {version}" for program, version in found.programs.items() if version)
    terminal.say(f"Added {name}, which has woodlot {added.version}, {', '.join(installed)}.")
    limit, ignored = max_agents or "any number of", "gets" if copy_ignored else "does not get"
    terminal.say(f"It runs {limit} agents at once, and {ignored} the files of .worktreeinclude.")
    terminal.say(f"Confinement there is {found.confinement}.")
    for lack in found.findings:
        terminal.say(f"\nproblem on {name}: {lack.problem}\n    fix: {lack.fix}")
    return terminal.hint(f'woodlot spawn --host {name} "THE TASK"')


@host.command("list", cls=Command)
@json_of(list[HostView])
def list_them(as_json: bool) -> None:
    """List the hosts, and whether each answers."""
    views = list_hosts(open_fleet())
    if as_json:
        return terminal.print_json(views)
    if not views:
        terminal.say("No hosts.")
        return terminal.hint("woodlot host add NAME DESTINATION")
    rows = [["NAME", "DESTINATION", "FEATURES", "WORKING", "STATE"]]
    for view in views:
        working = f"{view.working}" + f" of {view.host.max_agents}" * bool(view.host.max_agents)
        state = f"woodlot {view.version}" if view.reachable else f"unreachable: {view.problem}"
        rows.append([view.host.name, view.host.destination, str(view.features), working, state])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return terminal.say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@host.command(cls=Command)
@click.argument("name")
@json_of(HostRemoved)
def remove(name: str, as_json: bool) -> None:
    """Forget a host that has no features left. Nothing on it is deleted."""
    removed = remove_host(open_fleet(), name)
    if as_json:
        return terminal.print_json(removed)
    left = f" It never confirmed removing {listed(removed.given_up)}." * bool(removed.given_up)
    return terminal.say(f"Removed {name}. Its clones are still in ~/woodlot-clones there.{left}")
