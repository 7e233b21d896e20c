"""The sandbox for each kind of process: an agent, a script and a second opinion."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from woodlot.model.sandbox.policy import Policy
from woodlot.model.settings.config import AgentConfig
from woodlot.model.shared_names import CONFINED
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox import git_settings
from woodlot.operations.sandbox.git_directory import agents_git_folders, give_private_copy, outliving_the_copy
from woodlot.operations.sandbox.mode import require_sandbox, scripts_are_confined
from woodlot.operations.sandbox.policy import common_policy
from woodlot.system import bubblewrap, folders, processes
from woodlot.system.environment import Environment
from woodlot.system.object_backup import ObjectBackup

if TYPE_CHECKING:
    from woodlot.clients.client import Client

_COPY_PREFIX = "git-"  # then the id of the process that made the copy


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
    policy.allow(workspace.repository.root / path for path in client.files_in_main_checkout)
    if client.hooked:
        policy.allow(workspace.files.create_hook_files())
    return _sandbox(policy, env, git_settings.variables_for_agent(workspace, env))


def for_second_opinion(workspace: Workspace, client: "Client", name: str, env: Environment) -> Sandbox:
    """Return the sandbox for a reviewing agent, which may write only temporary files and its client's state.

    The flags of the feature's own agent do not count for it.
    """
    if workspace.config.confine == "always":
        require_sandbox(env)
    elif workspace.config.confine == "never" or bubblewrap.find_obstacle(env):
        return Sandbox([], env)
    policy = _with_client_state(workspace, client, name, env)
    return _sandbox(policy, env, git_settings.variables_for_script(workspace, env))


@contextmanager
def for_script(workspace: Workspace, checkout: Path, env: Environment) -> Iterator[Sandbox]:
    """Yield the sandbox for a command that runs the agent's code, in its worktree or in a fresh checkout."""
    # What a confined process starts is confined already.
    if CONFINED in workspace.fleet.env or not scripts_are_confined(workspace):
        yield Sandbox([], env)
        return

    policy = common_policy(workspace, env)
    policy.allow(folder for _, folder in workspace.checkouts_around(checkout))
    if checkout != workspace.feature.worktree:
        policy.hide(_other_worktrees_beside(workspace, checkout))
    with (
        _objects_kept(workspace),
        _folder_for_git_copy(workspace) as copy,
        outliving_the_copy(workspace, checkout, copy),
    ):
        give_private_copy(
            policy, workspace.repository, checkout, copy, git_settings.settings_for_private_copy()
        )
        sandbox = _sandbox(policy, env, git_settings.variables_for_script(workspace, env))
        program, *options = sandbox.prefix
        # In one process group with the sandbox, a script's `kill 0` would end that too.
        yield sandbox._replace(prefix=[program, "--new-session", *options])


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
    return common_policy(
        workspace,
        env,
        client_state=state.writable,
        client_settings=state.settings,
        also_named=workspace.config.agents.get(name, AgentConfig()).confine_writable,
    )


def _sandbox(policy: Policy, env: Environment, variables: Environment) -> Sandbox:
    """Return a sandbox that enforces the policy, with `variables` added to the environment."""
    return Sandbox(bubblewrap.command_prefix(policy, env), {**env, **variables, CONFINED: "1"}, policy)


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


@contextmanager
def _folder_for_git_copy(workspace: Workspace) -> Iterator[Path]:
    """Yield a temporary folder for a private git directory, after deleting those that killed commands left."""
    for left in workspace.files.sandbox.glob(f"{_COPY_PREFIX}*"):
        pid = left.name.split("-")[1]
        if not (pid.isdecimal() and processes.identify(int(pid))):  # its command was killed
            folders.delete(left)
    folder = workspace.files.sandbox / f"{_COPY_PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        folders.delete(folder)
