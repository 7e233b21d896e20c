"""claim and release."""

from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.cli.outcome import conclude
from woodlot.model.feature_view import Changed
from woodlot.operations.core.lookup import find
from woodlot.operations.sessions import claim as holds


@command()
@optional_name
@json_of(Changed)
def claim(name: str | None, as_json: bool) -> None:
    """Assign a feature to the agent that runs this. No other running agent may be holding it."""
    fleet = open_fleet()
    conclude(fleet, holds.claim(fleet, find(fleet, name)), as_json)


@command()
@optional_name
@json_of(Changed)
def release(name: str | None, as_json: bool) -> None:
    """Free a feature from the agent that holds it."""
    fleet = open_fleet()
    conclude(fleet, holds.release(fleet, find(fleet, name)), as_json)
