"""The agents that woodlot can run."""

from importlib import import_module

from woodlot.clients.client import Client
from woodlot.clients.custom import Custom
from woodlot.model.errors import NotFound
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.model.settings.config import AgentConfig, Config


def client_for(name: str, config: Config) -> Client:
    """For a built-in agent, a configured `command` stands in for its program, unless it places the prompt itself."""
    configured = config.agents.get(name, AgentConfig())
    if name not in BUILT_IN and not configured.command:
        known = ", ".join(dict.fromkeys([*BUILT_IN, *config.agents]))
        raise NotFound(
            f"there is no agent called {name}", hint=f"choose one of {known}, or define it as [agents.NAME]"
        )
    hooked = not any("{prompt" in word for word in configured.command)
    if hooked and name in BUILT_IN:
        client = _class_of(name, hooked)(configured.command)
    else:
        client = Custom(configured.command, _built_in_among([name, *configured.command]))
    client.require_guard(configured.args, f"in the settings' [agents.{name}] args")
    return client


def client_of_kind(name: str, *, hooked: bool = True) -> Client:
    """Enough to watch an agent or read its transcripts, whatever has become of the settings."""
    return _class_of(name, hooked)()


def _built_in_among(words: list[str]) -> Client | None:
    names = (word.rpartition("/")[2] for word in words)
    name = next((name for name in names if name in BUILT_IN), None)
    return client_of_kind(name) if name else None


def _class_of(name: str, hooked: bool) -> type[Client]:
    if not hooked or name not in BUILT_IN:
        return Custom
    module = vars(import_module(f"woodlot.clients.{name}"))
    return next(
        found for found in module.values() if isinstance(found, type) and vars(found).get("name") == name
    )
