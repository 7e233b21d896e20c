"""`warm`."""

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import command, json_of
from woodlot.model.text import counted
from woodlot.operations.features.spares import Warmed
from woodlot.operations.features.spares import warm as fill_pool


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
