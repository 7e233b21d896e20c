"""Deciding whether an agent is confined, and starting it so."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woodlot.agents.client import Client
from woodlot.model.feature import Agent
from woodlot.model.places import RELAY
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.relay import relay
from woodlot.operations.worktree.walls import Walls, confinement
from woodlot.store.confinement import is_news
from woodlot.system import bubblewrap, environment
from woodlot.system.environment import Environment

_INSTEAD = "woodlot reports what changes outside a worktree during an agent's commands, and cannot stop it"


def settle_confinement(space: Workspace, agent: Agent, client: Client) -> Agent:
    """For the run that is about to start. Under "always", bubblewrap has been required by now."""
    fleet, mode = space.fleet, confinement(space.fleet, space.config, agent)
    if mode == "always":
        return runs.confined_unless(agent, "")
    if mode == "never" and (agent.confine == "never" or space.config.confine):
        return runs.confined_unless(
            agent, "--no-confine" if agent.confine == "never" else 'confine = "never"'
        )
    if not client.hooked:
        return runs.confined_unless(agent, 'a custom agent needs --confine or confine = "always"')
    found = (
        old_folder(fleet) if mode == "never" else _obstacle(space.repository.root, space.launch_environment)
    )
    if found and is_news(fleet.home, found.why):
        remedy = f" To confine them, {found.remedy}." * bool(found.remedy)
        fleet.warn(f"agents are not confined, as {found.why}. {_INSTEAD}.{remedy}")
    return runs.confined_unless(agent, found.why if found else "")


def old_folder(fleet: Fleet) -> bubblewrap.Obstacle:
    return bubblewrap.Obstacle(
        "this fleet folder is from before confinement was the default",
        f'put confine = "auto" in {fleet.home.config}',
    )


def _obstacle(root: Path, env: Environment) -> bubblewrap.Obstacle | None:
    if environment.expanded("~", env).resolve().is_relative_to(root):
        remedy = 'set confine = "always", and list their folders in confine_writable'
        return bubblewrap.Obstacle(
            "the repository holds your home folder, where their clients must write", remedy
        )
    return bubblewrap.obstacle(env)


@contextmanager
def running(
    space: Workspace, client: Client, args: list[str], env: Environment
) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """Yields the child to wait for, and the agent's own pid."""
    feature = space.feature
    if not (feature.agent and feature.agent.confined):
        child = subprocess.Popen(args, cwd=feature.worktree, env=env)
        yield child, child.pid
        return
    own = [space.repository.root / path for path in client.files_in_main_checkout]
    walls = Walls(space, feature.worktree, env, [*own, *space.files.open_for_hook()] if client.hooked else [])
    with relay(space.fleet, feature) as address:
        yield bubblewrap.start(walls.words, args, feature.worktree, walls.env | {RELAY: address})
