"""Deciding whether an agent is confined, and starting it so."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from woodlot.clients.client import Client
from woodlot.model.features.record import BY_FLAG, BY_SETTING, Agent
from woodlot.model.sandbox.policy import Policy
from woodlot.model.settings.config import Config
from woodlot.model.shared_names import RELAY
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.mode import confinement_mode, require_consent
from woodlot.operations.sandbox.sandbox import for_agent
from woodlot.operations.sessions.relay import relay
from woodlot.system import bubblewrap
from woodlot.system.environment import Environment
from woodlot.system.object_backup import ObjectBackup

_WITHOUT_SANDBOX = "woodlot reports what changes in your repositories during its commands, but cannot stop it"


class Running(NamedTuple):
    """A started agent, and the policy of its sandbox if it has one."""

    child: subprocess.Popen[bytes]  # the process to wait for: the agent, or the sandbox around it
    pid: int  # the agent's own
    policy: Policy | None = None


def require_consent_if_unconfined(fleet: Fleet, agent: Agent, config: Config) -> None:
    """Require the person's consent to an unattended agent where no sandbox can run.

    A person who has turned the sandbox off knows already, and is not asked.
    """
    if agent.unattended and confinement_mode(config, agent) == "auto":
        obstacle = bubblewrap.find_obstacle(fleet.env)
        if obstacle:
            require_consent(fleet, obstacle.why)


def settle_confinement(workspace: Workspace, agent: Agent) -> Agent:
    """Return the agent marked with whether its next run is confined, and warn if it cannot be."""
    mode = confinement_mode(workspace.config, agent)
    if mode == "never":
        return runs.confined_unless(agent, BY_FLAG if agent.confine == "never" else BY_SETTING)
    # Under "always", the launch has been refused by now if no sandbox can run.
    obstacle = bubblewrap.find_obstacle(workspace.launch_environment) if mode == "auto" else None
    if obstacle is None:
        return runs.confined_unless(agent, "")
    remedy = f" To confine agents, {obstacle.remedy}." if obstacle.remedy else ""
    workspace.fleet.warn(f"this agent is not confined, as {obstacle.why}. {_WITHOUT_SANDBOX}.{remedy}")
    return runs.confined_unless(agent, obstacle.why)


@contextmanager
def running(workspace: Workspace, client: Client, args: list[str], env: Environment) -> Iterator[Running]:
    """Start the agent's process in the worktree, in a sandbox if it is confined, and yield it."""
    feature = workspace.feature
    if not (feature.agent and feature.agent.confined):
        child = subprocess.Popen(args, cwd=feature.worktree, env=env)
        yield Running(child, child.pid)
        return
    sandbox = for_agent(workspace, client, feature.agent.kind, env)
    backups = [ObjectBackup(member.repository) for member in workspace.members]
    with ExitStack() as during:
        for backup in backups:
            during.enter_context(backup.kept_current())
        address = during.enter_context(relay(workspace.fleet, feature))
        child, pid = bubblewrap.start(sandbox.prefix, args, feature.worktree, {**sandbox.env, RELAY: address})
        yield Running(child, pid, sandbox.policy)
    for backup in backups:
        backup.restore_if_lost()
