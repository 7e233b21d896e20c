"""Whether a feature's processes are confined, and the person's consent when an unattended agent cannot be.

An agent that neither asks nor is confined can do anything that the person can, so they agree to that once.
"""

from woodlot.model.errors import External, NotPermitted
from woodlot.model.features.record import Agent
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.system import bubblewrap, files
from woodlot.system.environment import Environment

CONSENT = "unattended-without-sandbox"  # an empty file in the fleet folder


def confinement_mode(config: Config, agent: Agent | None = None) -> str:
    """Return auto, always or never. A flag of `spawn` or `resume` overrides the setting."""
    if agent and agent.confine in ("always", "never"):
        return agent.confine
    return config.confine


def require_sandbox(env: Environment) -> None:
    """Raise an error that says why, if no sandbox can run in this environment."""
    obstacle = bubblewrap.find_obstacle(env)
    if obstacle:
        ways = [obstacle.remedy, "go without, by `--no-confine` or the setting `confine`"]
        raise External(obstacle.why, hint=", or ".join(filter(None, ways)))


def scripts_are_confined(workspace: Workspace) -> bool:
    """Whether scripts that run the agent's code get a sandbox. Raises if one is required and cannot run."""
    mode = confinement_mode(workspace.config, workspace.lead.feature.agent)
    if mode == "never":
        return False
    if mode == "always":
        require_sandbox(workspace.launch_environment)
        return True
    if workspace.sandbox_works is None:
        workspace.sandbox_works = bubblewrap.find_obstacle(workspace.launch_environment) is None
    return workspace.sandbox_works


class NoSandbox(NotPermitted):
    """An unattended agent would run without a sandbox, and the person has not agreed to that."""

    def __init__(self, why: str) -> None:
        super().__init__(
            f"no sandbox can run, as {why}. An unattended agent could change any file of yours without asking",
            hint="add --yes to accept that from now on, or leave out --unattended",
        )


def require_consent(fleet: Fleet, why_no_sandbox: str) -> None:
    """Raise NoSandbox unless the person has agreed to unattended agents without a sandbox."""
    if not (fleet.home.path / CONSENT).exists():
        raise NoSandbox(why_no_sandbox)


@operation("--unattended")
def give_consent(fleet: Fleet) -> None:
    """Record that the person agrees to unattended agents without a sandbox, from now on."""
    files.write_atomically(fleet.home.path / CONSENT, b"")
