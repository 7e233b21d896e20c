"""Whether a feature's processes are confined, and the person's consent when an unattended agent cannot be.

An agent that neither asks nor is confined can do anything that the person can, so they agree to that once.
"""

from woodlot.model.errors import External, NotPermitted
from woodlot.model.features.record import Agent
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.system import files
from woodlot.system.environment import Environment
from woodlot.system.platforms.sandbox import Obstacle, find_obstacle

CONSENT = "unattended-without-sandbox"  # an empty file in the fleet folder


def confinement_mode(config: Config, agent: Agent | None = None) -> str:
    """Return auto, always or never. A flag of `spawn` or `resume` overrides the setting."""
    if agent and agent.confine in ("always", "never"):
        return agent.confine
    return config.confine


def require_sandbox(env: Environment) -> None:
    """Raise an error that says why, if no sandbox can run in this environment."""
    obstacle = find_obstacle(env)
    if obstacle:
        raise no_sandbox_error(obstacle)


def no_sandbox_error(obstacle: Obstacle) -> External:
    ways = [obstacle.remedy, "go without, by `--no-confine` or the setting `confine`"]
    return External(obstacle.why, hint=", or ".join(filter(None, ways)))


class NoSandbox(NotPermitted):
    """An unattended agent would run without a sandbox, and the person has not agreed to that."""

    def __init__(self, why: str) -> None:
        super().__init__(
            f"no sandbox can run, as {why}. An unattended agent could change any file of yours without asking",
            hint="add --yes to accept that from now on, or leave out --unattended",
        )


def has_consent(fleet: Fleet) -> bool:
    """Whether the person has agreed to unattended agents without a sandbox."""
    return (fleet.home.path / CONSENT).exists()


def require_consent(fleet: Fleet, why_no_sandbox: str) -> None:
    if not has_consent(fleet):
        raise NoSandbox(why_no_sandbox)


@operation("--unattended")
def give_consent(fleet: Fleet) -> None:
    """Record that the person agrees to unattended agents without a sandbox, from now on."""
    files.write_atomically(fleet.home.path / CONSENT, b"")
