"""The `dev` command, which starts or stops a feature's dev server."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.model.features import names
from woodlot.model.hosts.shared_results import DevServer
from woodlot.operations.core.lookup import find_member
from woodlot.operations.worktree.dev import WAIT_SECONDS
from woodlot.operations.worktree.dev import dev as run_dev


@command()
@optional_name
@click.option("--stop", is_flag=True, help="Stop the server.")
@click.option(
    "--timeout",
    "wait",
    type=click.FloatRange(min=0, min_open=True),
    default=WAIT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the server to answer.",
)
@json_of(DevServer)
def dev(name: str | None, stop: bool, wait: float, as_json: bool) -> None:
    """Start a feature's dev server on its own port, wait until it answers, and print its address."""
    fleet = open_fleet()
    feature = find_member(fleet, name)
    server = run_dev(fleet, feature, stop=stop, wait=wait)
    if as_json:
        terminal.print_json(server)
        return
    terminal.say(server.url or server.summary)
    if server.url:
        address = feature.name if feature.is_lead else feature.key
        terminal.hint(f"`{names.command('dev', address, '--stop')}` stops it; its output is in {server.log}")
