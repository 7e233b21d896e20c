"""The agents that woodlot can run."""

from woodlot.agents.claude import Claude
from woodlot.agents.client import Client
from woodlot.agents.codex import Codex
from woodlot.agents.custom import Custom
from woodlot.agents.gemini import Gemini
from woodlot.model.config import AgentConfig, Config
from woodlot.model.problem import NotFound

BUILT_IN: dict[str, type[Client]] = {client.name: client for client in (Claude, Codex, Gemini)}


def client_for(name: str, config: Config) -> Client:
    """For a built-in agent, a configured `command` stands in for its program."""
    configured = config.agents.get(name, AgentConfig())
    if name not in BUILT_IN and not configured.command:
        known = ", ".join(dict.fromkeys([*BUILT_IN, *config.agents]))
        raise NotFound(
            f"there is no agent called {name}", hint=f"choose one of {known}, or define it as [agents.NAME]"
        )
    client = BUILT_IN.get(name, Custom)(configured.command)
    client.require_guard(configured.args, f"in the settings' [agents.{name}] args")
    return client


def client_of_kind(name: str) -> Client:
    """Enough to watch an agent or read its transcripts, whatever has become of the settings."""
    return BUILT_IN.get(name, Custom)()
