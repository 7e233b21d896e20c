"""How many tokens a feature's conversations have used, by the clients' own transcripts."""

from contextlib import suppress

from woodlot.agents.catalog import client_of_kind
from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.system import environment


def token_use(fleet: Fleet, feature: Feature) -> dict[str, int] | None:
    files = fleet.files(feature)
    env = (
        environment.inherited() | files.environment() | files.environment("agent")
        if feature.conversations
        else {}
    )
    used = []
    for session, kind in feature.conversations.items():
        client = client_of_kind(kind)
        with suppress(OSError):  # clients delete old transcripts
            used += [client.tokens(transcript) for transcript in client.transcripts(session, env)]
    read, written = sum(tokens.input for tokens in used), sum(tokens.output for tokens in used)
    return {"input": read, "output": written, "total": read + written} if used else None
