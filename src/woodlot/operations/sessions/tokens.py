"""How many tokens a feature's conversations have used, by the clients' own transcripts."""

from contextlib import suppress

from woodlot.model.features.record import Feature
from woodlot.model.features.view import TokenUse
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.relayed import relayed


@relayed
def token_use(fleet: Fleet, feature: Feature) -> TokenUse | None:
    """Return the tokens that all the feature's conversations have used, or None if no transcript says."""
    if not feature.conversations:
        return None
    from woodlot.clients.catalog import client_of_kind  # slow, and `list` does not need it
    from woodlot.clients.client import FORMAT_ERRORS

    files = fleet.files(feature)
    env = fleet.env | files.environment() | files.environment("agent")
    used = []
    for session, kind in feature.conversations.items():
        client = client_of_kind(kind)
        with suppress(OSError, *FORMAT_ERRORS):  # clients delete old transcripts
            used += client.token_use(session, env)
    read = sum(tokens.input for tokens in used)
    written = sum(tokens.output for tokens in used)
    cost = sum(tokens.cost or 0 for tokens in used)
    return TokenUse(read, written, read + written, cost or None) if used else None
