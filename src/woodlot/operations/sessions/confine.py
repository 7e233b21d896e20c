"""Deciding whether an agent is confined, and starting it so."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from woodlot.clients.client import Client, OwnSandbox, Setup
from woodlot.model.errors import External
from woodlot.model.features import names
from woodlot.model.features.record import BY_FLAG, BY_SETTING, Agent
from woodlot.model.sandbox.policy import Policy
from woodlot.model.settings.config import AgentConfig, Config
from woodlot.model.shared_names import RELAY
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox import git_settings
from woodlot.operations.sandbox.mode import confinement_mode, has_consent, require_consent
from woodlot.operations.sandbox.sandbox import Sandbox, find_fault, for_agent
from woodlot.operations.sessions.relay import relay
from woodlot.system.environment import Environment
from woodlot.system.object_backup import ObjectBackup
from woodlot.system.platforms import sandbox as system_sandbox
from woodlot.system.platforms.sandbox import Obstacle

_WITHOUT_SANDBOX = "woodlot reports what changes in your repositories during its commands, but cannot stop it"
_NO_NESTING = "no sandbox can start inside another here"


class Running(NamedTuple):
    """A started agent, and the policy of its sandbox if it has one."""

    child: subprocess.Popen[bytes]  # the process to wait for: the agent, or the sandbox around it
    pid: int  # the agent's own
    policy: Policy | None = None


def require_consent_if_unconfined(fleet: Fleet, agent: Agent, config: Config) -> None:
    """Require the person's consent to an unattended agent where no sandbox can run.

    A person who has turned the sandbox off knows already, and is not asked.
    """
    if agent.unattended and confinement_mode(config, agent) == "auto" and not has_consent(fleet):
        obstacle = system_sandbox.find_obstacle(fleet.env)
        if obstacle:
            require_consent(fleet, obstacle.why)


def settle_confinement(workspace: Workspace, agent: Agent, client: Client) -> Agent:
    """Return the agent marked with which sandbox its next run has, and say so if that is not woodlot's."""
    mode = confinement_mode(workspace.config, agent)
    if mode == "never":
        return runs.confined_unless(agent, BY_FLAG if agent.confine == "never" else BY_SETTING)

    # Under "always", the launch has been refused by now if no sandbox can run.
    obstacle = system_sandbox.find_obstacle(workspace.launch_environment) if mode == "auto" else None
    if obstacle:
        _warn_of(workspace, obstacle)
        return runs.confined_unless(agent, obstacle.why)

    folders = [workspace.repository.root, workspace.feature.worktree]
    own = _conflicting_sandbox(agent, client, workspace.config, workspace.launch_environment, folders)
    if own is OwnSandbox.AROUND_COMMANDS:
        if mode == "always":  # the project's settings have turned it on
            raise _two_sandboxes_error(client)
        reason = f"{client.name} has a sandbox of its own, and {_NO_NESTING}"
        workspace.fleet.report.step(f"{reason}. So its commands run in that one, and its checks in woodlot's")
        return runs.in_own_sandbox(agent, reason)
    if own is OwnSandbox.AROUND_CLIENT:
        workspace.fleet.warn(f"{client.name} runs in woodlot's sandbox and not its own, as {_NO_NESTING}")
        return runs.without_own_sandbox(agent)
    return runs.confined_unless(agent, "")


def require_one_sandbox(agent: Agent, client: Client, config: Config, env: Environment) -> None:
    """Refuse an agent that must be in woodlot's sandbox, if its client's own cannot start there."""
    if _conflicting_sandbox(agent, client, config, env, []) is OwnSandbox.AROUND_COMMANDS:
        raise _two_sandboxes_error(client)


def _two_sandboxes_error(client: Client) -> External:
    return External(
        f"{client.name} has a sandbox of its own, and {_NO_NESTING}",
        hint=f'{client.how_to_drop_sandbox}, or keep that one by dropping --confine and `confine = "always"`',
    )


def _conflicting_sandbox(
    agent: Agent, client: Client, config: Config, env: Environment, folders: list[Path]
) -> OwnSandbox:
    """Return the client's own sandbox if that cannot start inside woodlot's, and otherwise NONE."""
    args = config.agents.get(agent.kind, AgentConfig()).args + agent.args
    own = client.own_sandbox(Setup(args, env, folders, agent.unattended))
    if own is OwnSandbox.NONE or system_sandbox.can_nest(env):
        return OwnSandbox.NONE
    return own


def _warn_of(workspace: Workspace, obstacle: Obstacle) -> None:
    remedy = f" To confine agents, {obstacle.remedy}." if obstacle.remedy else ""
    workspace.fleet.warn(f"this agent is not confined, as {obstacle.why}. {_WITHOUT_SANDBOX}.{remedy}")


def checked_sandbox(workspace: Workspace, client: Client, env: Environment) -> Sandbox:
    """Return how to start the agent. If it is to be confined, its real sandbox is tried first.

    If that fails, record that the agent is not confined and why, or raise if it may not go without.
    """
    agent = workspace.feature.agent
    assert agent is not None
    if agent.in_own_sandbox:
        # That sandbox too keeps git's config read-only, and it may allow the network.
        return Sandbox([], {**env, **git_settings.variables_for_agent(workspace, env)})
    if not agent.confined:
        return Sandbox([], env)

    confined_env = {**env, **client.own_sandbox_off} if agent.own_sandbox_is_off else env
    sandbox = for_agent(workspace, client, agent.kind, confined_env)
    fault = find_fault(workspace, sandbox, workspace.feature.worktree / ".git")
    if fault is None:
        return sandbox

    needs_consent = agent.unattended and not has_consent(workspace.fleet)
    if needs_consent or confinement_mode(workspace.config, agent) == "always":
        resume = names.command("resume", workspace.feature.name)
        raise External(f"its sandbox does not work: {fault.why}. To go without, run `{resume} --no-confine`")
    _warn_of(workspace, fault)
    workspace.update(lambda feature: runs.lose_sandbox(feature, fault.why))
    return Sandbox([], env)


@contextmanager
def running(workspace: Workspace, args: list[str], sandbox: Sandbox) -> Iterator[Running]:
    """Start the agent's process in the worktree, in its sandbox if it has one, and yield it."""
    feature = workspace.feature
    # Either sandbox leaves git's objects writable.
    has_sandbox = sandbox.policy is not None or (feature.agent is not None and feature.agent.in_own_sandbox)
    backups = [ObjectBackup(member.repository) for member in workspace.members] if has_sandbox else []

    with ExitStack() as during:
        for backup in backups:
            during.enter_context(backup.kept_current())
        if sandbox.policy is None:
            child = subprocess.Popen(args, cwd=feature.worktree, env=sandbox.env)
            yield Running(child, child.pid)
        else:
            env = {**sandbox.env, RELAY: during.enter_context(relay(workspace.fleet, feature))}
            child, pid = system_sandbox.start(sandbox.prefix, args, feature.worktree, env)
            yield Running(child, pid, sandbox.policy)
    for backup in backups:
        backup.restore_if_lost()
