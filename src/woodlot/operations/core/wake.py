"""Starting the supervisor when there is something for it to do."""

from contextlib import suppress
from pathlib import Path

import woodlot
from woodlot.model.authority import JOB
from woodlot.model.places import CONFINED
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.store.launchers import background_command
from woodlot.system import environment, files, locks, processes, programs


def wake_supervisor(fleet: Fleet) -> None:
    """Harmless when one is running or starting: a second one finds the lock taken and exits."""
    home = fleet.home
    if locks.holder(home.lock("supervisor")) is None:
        with suppress(OSError):  # in a sandbox the fleet folder is read-only, and the hook does this instead
            env = environment.minimal(fleet.env)
            programs.detach(background_command(home, "supervise"), env=env, log=home.supervisor_log)


@query
def wake_if_needed(fleet: Fleet) -> None:
    """After a reboot or a kill, the first look at the fleet sets the supervisor going again."""
    if locks.holder(fleet.home.lock("supervisor")) is None:
        expected = any(
            (feature.agent and feature.agent.runner)
            or feature.tracked
            or feature.side_checks
            or feature.awaits_opinion
            for feature in fleet.registry.read().unfinished()
        )
        if expected and not fleet.caller.sandboxed:
            wake_supervisor(fleet)


@operation(JOB)
def wake_for_hook(fleet: Fleet) -> None:
    if CONFINED not in fleet.env:  # it would be confined too; the pane's runner starts it instead
        wake_supervisor(fleet)


def supervising() -> str:
    """The purpose that a supervisor gives for its lock, which tells one installed version from another."""
    return f"supervising as {woodlot.__file__} of {files.modified_at(Path(woodlot.__file__))}"


def replace_old_supervisor(fleet: Fleet) -> None:
    running = locks.holder(fleet.home.lock("supervisor"))
    if running and running.purpose != supervising():
        processes.end([running.process])
        wake_supervisor(fleet)
