"""The sandbox for each kind of process: an agent, a script and a second opinion."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from woodlot.model.sandbox.policy import Policy
from woodlot.model.settings.config import AgentConfig
from woodlot.model.shared_names import CONFINED
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox import git_settings
from woodlot.operations.sandbox.git_directory import (
    agents_git_folders,
    private_git_directory,
    protect_worktree_config,
)
from woodlot.operations.sandbox.mode import confinement_mode, no_sandbox_error, require_sandbox
from woodlot.operations.sandbox.policy import common_policy, private_tmux
from woodlot.operations.sandbox.self_check import protect_test_file, try_policy
from woodlot.system.environment import Environment
from woodlot.system.object_backup import ObjectBackup
from woodlot.system.platforms import sandbox as system_sandbox
from woodlot.system.platforms.sandbox import Obstacle

if TYPE_CHECKING:
    from woodlot.clients.client import Client


class Sandbox(NamedTuple):
    """How to start a command so that it is confined."""

    prefix: list[str]  # the words to put before a command
    env: Environment  # the command's whole environment
    policy: Policy | None = None  # None if the command is not confined


def for_agent(workspace: Workspace, client: "Client", name: str, env: Environment) -> Sandbox:
    """Return the sandbox for the feature's agent. `name` is the agent's name in the settings."""
    policy = _with_client_state(workspace, client, name, env)
    policy.allow(member.feature.worktree for member in workspace.members)
    policy.allow(agents_git_folders(workspace))
    for member in workspace.members:
        protect_worktree_config(policy, member.repository, member.feature.worktree)
    in_main_checkout = [workspace.repository.root / path for path in client.files_in_main_checkout]
    policy.allow(in_main_checkout)
    policy.allow_replacing(in_main_checkout)
    if client.hooked:
        policy.allow(workspace.files.create_hook_files())
    variables = git_settings.variables_for_agent(workspace, env)
    return _sandbox(workspace, policy, {**env, **variables}, is_script=False)


def find_fault(workspace: Workspace, sandbox: Sandbox, writable: Path) -> Obstacle | None:
    """Try a sandbox, under which the file `writable` must be so. Return what is wrong with it, or None."""
    assert sandbox.policy is not None
    return try_policy(workspace, sandbox.policy, sandbox.prefix, sandbox.env, writable)


def for_second_opinion(
    workspace: Workspace, client: "Client", name: str, env: Environment, temporary_file: Path
) -> Sandbox:
    """Return the sandbox for a reviewing agent, which may write only temporary files and its client's state.

    The flags of the feature's own agent do not count for it.
    """
    if workspace.config.confine == "always":
        require_sandbox(env)
    elif workspace.config.confine == "never" or system_sandbox.find_obstacle(env):
        return Sandbox([], env)

    has_own_sandbox = client.reviews_in_own_sandbox or client.own_sandbox_off
    if has_own_sandbox and not system_sandbox.can_nest(env):
        if client.reviews_in_own_sandbox:
            return Sandbox([], env)
        env = {**env, **client.own_sandbox_off}

    policy = _with_client_state(workspace, client, name, env)
    variables = git_settings.variables_for_script(workspace, env)
    sandbox = _sandbox(workspace, policy, {**env, **variables}, is_script=True)
    fault = find_fault(workspace, sandbox, temporary_file)
    if fault:
        raise no_sandbox_error(fault)
    return sandbox


@contextmanager
def for_script(workspace: Workspace, checkout: Path, env: Environment) -> Iterator[Sandbox]:
    """Yield the sandbox for a command that runs the agent's code, in its worktree or in a fresh checkout."""
    with ExitStack() as during:
        if _may_confine_scripts(workspace):
            sandbox = during.enter_context(_script_sandbox(workspace, checkout, env))
            if _is_trusted(workspace, sandbox, checkout):
                yield sandbox
                return
    yield Sandbox([], env)


def _may_confine_scripts(workspace: Workspace) -> bool:
    """Whether to try a sandbox for the feature's scripts. Raises if one is required and none is installed."""
    if CONFINED in workspace.fleet.env:
        return False  # what a confined process starts is confined already

    mode = confinement_mode(workspace.config, workspace.lead.feature.agent)
    if mode == "never" or workspace.sandbox_works is False:
        return False
    if system_sandbox.is_installed(workspace.launch_environment):
        return True
    if _must_confine_scripts(workspace):
        require_sandbox(workspace.launch_environment)
    return False


def _must_confine_scripts(workspace: Workspace) -> bool:
    """Whether a sandbox is required, or the person has been told that this feature has one."""
    lead = workspace.lead.feature
    if confinement_mode(workspace.config, lead.agent) == "always":
        return True
    if lead.agent is None or lead.host:  # what an agent has on its host says nothing of this machine
        return False
    return lead.agent.confined or lead.agent.in_own_sandbox


def _is_trusted(workspace: Workspace, sandbox: Sandbox, checkout: Path) -> bool:
    """Try the sandbox of a workspace's first script, and return whether it works.

    If it does not, raise unless the script may go without. One failure on a machine whose sandbox otherwise works
    must not let an agent's code out.
    """
    if workspace.sandbox_works:
        return True

    fault = find_fault(workspace, sandbox, checkout / ".git")
    if fault:
        agent = workspace.lead.feature.agent
        is_required = _must_confine_scripts(workspace)
        is_known = agent is not None and agent.lacks_sandbox
        if is_required or not (is_known or system_sandbox.find_obstacle(workspace.launch_environment)):
            raise no_sandbox_error(fault)
    workspace.sandbox_works = fault is None
    return workspace.sandbox_works


@contextmanager
def _script_sandbox(workspace: Workspace, checkout: Path, env: Environment) -> Iterator[Sandbox]:
    """Yield a sandbox in which the checkout is writable, with a private copy of the git directory."""
    policy = common_policy(workspace, env)
    policy.allow(folder for _, folder in workspace.checkouts_around(checkout))
    if checkout != workspace.feature.worktree:
        policy.hide(_other_worktrees_beside(workspace, checkout))

    env = {**env, **git_settings.variables_for_script(workspace, env)}
    with _objects_kept(workspace), private_git_directory(workspace, policy, checkout, env) as variables:
        yield _sandbox(workspace, policy, env | variables, is_script=True)


def _other_worktrees_beside(workspace: Workspace, checkout: Path) -> list[Path]:
    """Return the worktrees that `../NAME` leads to from a fresh checkout. They will be gone once it has landed."""
    feature = workspace.feature
    return [
        other.worktree
        for other in workspace.fleet.local_features()
        if other.git_dir == feature.git_dir
        and other.id != feature.id
        and other.worktree.parent == checkout.parent
    ]


def _with_client_state(workspace: Workspace, client: "Client", name: str, env: Environment) -> Policy:
    """Return the common policy, with the client's own state writable and its settings read-only."""
    state = client.own_files(env)
    policy = common_policy(
        workspace,
        env,
        client_state=state.writable,
        client_settings=state.settings,
        also_named=workspace.config.agents.get(name, AgentConfig()).confine_writable,
    )
    policy.allow_replacing(path.resolve() for path in state.writable if path.is_file())
    return policy


def _sandbox(workspace: Workspace, policy: Policy, env: Environment, *, is_script: bool) -> Sandbox:
    """Finish the policy, and return a sandbox that enforces it."""
    protect_test_file(workspace, policy)
    tmux_variables = private_tmux(workspace, policy, env, "script" if is_script else "agent")
    prefix = system_sandbox.command_prefix(policy, env, is_script=is_script)
    return Sandbox(prefix, {**env, **tmux_variables, CONFINED: "1"}, policy)


@contextmanager
def _objects_kept(workspace: Workspace) -> Iterator[None]:
    """Put back any of git's objects or LFS files that are deleted during the block.

    A script cannot see the person's stash, so even `git lfs prune` would delete what only that needs.
    """
    backup = ObjectBackup(workspace.repository)
    began = time.time() - 1  # a file's times come from a coarser clock
    with backup.kept_current():
        try:
            yield
        finally:
            backup.restore(deleted_since=began)
