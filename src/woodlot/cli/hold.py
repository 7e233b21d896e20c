"""claim and release."""

from woodlot.cli.context import conclude, open_fleet
from woodlot.cli.options import command, json_flag, optional_name
from woodlot.operations.sessions import claim as hold


@command()
@optional_name
@json_flag
def claim(name: str | None, as_json: bool) -> None:
    """Bind the calling agent's session to a feature that is free, or whose holder has died."""
    fleet = open_fleet()
    feature = hold.claim(fleet, fleet.find(name))
    conclude(fleet, feature, f"This session holds {feature.name}. Work in {feature.worktree}", as_json)


@command()
@optional_name
@json_flag
def release(name: str | None, as_json: bool) -> None:
    """Free a feature from the session that holds it."""
    fleet = open_fleet()
    feature = hold.release(fleet, fleet.find(name))
    conclude(fleet, feature, f"No session holds {feature.name} now", as_json)
