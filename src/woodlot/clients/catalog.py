"""Finding the client for an agent's name."""

from importlib import import_module

from woodlot.clients.client import Client
from woodlot.clients.custom import Custom
from woodlot.model.errors import NotFound
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.model.settings.config import AgentConfig, Config


def client_for(name: str, config: Config) -> Client:
    """Return the client for the agent called `name`, as the settings configure it.

    For a built-in agent, a configured `command` replaces its program. If that command has a place for the prompt, the
    agent is run as a custom one instead, without hooks.
    """
    configured = config.agents.get(name, AgentConfig())
    if name not in BUILT_IN and not configured.command:
        known = ", ".join(dict.fromkeys([*BUILT_IN, *config.agents]))
        raise NotFound(
            f"there is no agent called {name}", hint=f"choose one of {known}, or define it as [agents.NAME]"
        )

    places_prompt = any("{prompt" in word for word in configured.command)
    if name in BUILT_IN and not places_prompt:
        client = _built_in_class(name)(configured.command)
    else:
        client = Custom(configured.command, _built_in_among([name, *configured.command]))
    client.require_guard(configured.args, f"in the settings' [agents.{name}] args")
    return client


def client_of_kind(name: str, *, hooked: bool = True) -> Client:
    """Return a client without reading the settings, which is enough to watch an agent or read its transcripts."""
    if hooked and name in BUILT_IN:
        return _built_in_class(name)()
    return Custom()


def _built_in_among(words: list[str]) -> Client | None:
    """Return the first built-in client that one of these words names, alone or as the end of a path."""
    for word in words:
        name = word.rpartition("/")[2]
        if name in BUILT_IN:
            return client_of_kind(name)
    return None


def _built_in_class(name: str) -> type[Client]:
    """Import the module of a built-in client, and return its class that has that `name`."""
    module = import_module(f"woodlot.clients.{name}")  # one at a time, as some import slow packages
    classes = [member for member in vars(module).values() if isinstance(member, type)]
    return next(cls for cls in classes if vars(cls).get("name") == name)
