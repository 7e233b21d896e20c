"""Whether a feature's processes are confined."""

from woodlot.model.config import Config
from woodlot.model.feature import Agent
from woodlot.model.problem import External
from woodlot.operations.core.workspace import Workspace
from woodlot.system import bubblewrap
from woodlot.system.environment import Environment


def confinement_mode(config: Config, agent: Agent | None = None) -> str:
    """Return auto, always or never. A flag of `spawn` or `resume` overrides the setting."""
    if agent is None or agent.confine == "settings":
        return config.confine
    if agent.confine:
        return agent.confine
    # The first release recorded only that --confine was given.
    return "always" if agent.confined else config.confine


def require_sandbox(env: Environment) -> None:
    obstacle = bubblewrap.obstacle(env)
    if obstacle:
        ways = [obstacle.remedy, "go without, by `--no-confine` or the setting `confine`"]
        raise External(obstacle.why, hint=", or ".join(filter(None, ways)))


def scripts_are_confined(space: Workspace) -> bool:
    """Whether scripts that run the agent's code get a sandbox. Raises if one is required and cannot run."""
    mode = confinement_mode(space.config, space.feature.agent)
    if mode == "never":
        return False
    if mode == "always":
        require_sandbox(space.launch_environment)
        return True
    if space.sandbox_works is None:
        space.sandbox_works = bubblewrap.obstacle(space.launch_environment) is None
    return space.sandbox_works
