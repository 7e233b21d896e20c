"""Saying at once that an agent will find itself logged out."""

from contextlib import suppress

from woodlot.clients.client import Client
from woodlot.model.errors import WoodlotError
from woodlot.operations.core.fleet import Fleet
from woodlot.system import tmux
from woodlot.system.platforms import keychain


def warn_if_login_is_locked(fleet: Fleet, client: Client) -> None:
    """Warn if the client keeps its login in a keychain that the agents' tmux server cannot read."""
    alternative = client.login_without_keychain(fleet.env)
    if not alternative:
        return
    server = tmux.Tmux(tmux.current_socket(fleet.env), fleet.env)
    with suppress(WoodlotError):
        if keychain.is_locked_for(server, fleet.env):
            fleet.warn(
                f"{client.name} may not be logged in, as this Mac's keychain is locked for a tmux that was started"
                f" over ssh. Start tmux from its desktop, or {alternative}"
            )
