"""The agents that woodlot can run."""

from woodlot.agents.claude import Claude
from woodlot.agents.client import Client
from woodlot.model.problem import Problem

_CLIENTS: dict[str, Client] = {client.name: client for client in [Claude()]}


def client_for(name: str) -> Client:
    if name not in _CLIENTS:
        raise Problem(f"there is no agent called {name}", hint=f"choose one of: {', '.join(_CLIENTS)}")
    return _CLIENTS[name]
