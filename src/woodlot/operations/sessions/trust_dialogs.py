"""Saying at once that an agent will stop at its client's question about trust."""

from contextlib import suppress

from woodlot.clients.catalog import client_for
from woodlot.clients.client import FORMAT_ERRORS
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Agent
from woodlot.model.settings.config import AgentConfig, Config
from woodlot.operations.core.fleet import Fleet
from woodlot.system.repository import OUTSIDE_CHECKOUT, Repository


def warn_of_trust_dialog(
    fleet: Fleet, agent: Agent, repository: Repository, config: Config, *, spans_several: bool
) -> None:
    """Warn if the agent's client has yet to be told to trust this repository."""
    if agent.foreground:
        return  # the person is looking at it
    client = client_for(agent.kind, config)
    args = config.agents.get(agent.kind, AgentConfig()).args + agent.args
    worktree_dir = config.worktree_dir or (OUTSIDE_CHECKOUT if spans_several else None)
    worktrees = repository.worktree_folder(worktree_dir).resolve()
    with suppress(WoodlotError, OSError, ValueError, *FORMAT_ERRORS):  # its files are in a form that is new
        if client.will_ask_for_trust(repository.root, worktrees, args, fleet.env):
            fleet.warn(
                f"{client.name} will ask whether to trust {repository.root}, and do nothing until you answer:"
                " `woodlot attach` opens its terminal"
            )
