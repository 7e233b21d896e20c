"""Starting the supervisor when there is something for it to do."""

from contextlib import suppress
from pathlib import Path

import woodlot
from woodlot.operations.core.fleet import Fleet
from woodlot.store.home import Home
from woodlot.store.launchers import background_command
from woodlot.system import environment, files, locks, processes, programs


def wake_supervisor(home: Home) -> None:
    """Harmless when one is running or starting: a second one finds the lock taken and exits."""
    if locks.holder(home.lock("supervisor")) is None:
        with suppress(OSError):  # in a sandbox the fleet folder is read-only, and the hook does this instead
            env = environment.minimal()
            programs.detach(background_command(home, "supervise"), env=env, log=home.supervisor_log)


def wake_if_needed(fleet: Fleet) -> None:
    """After a reboot or a kill, the first look at the fleet sets the supervisor going again."""
    if locks.holder(fleet.home.lock("supervisor")) is None:
        expected = any(
            (feature.agent and feature.agent.runner) or feature.tracked
            for feature in fleet.registry.read().unfinished()
        )
        if expected and not fleet.caller.sandboxed:
            wake_supervisor(fleet.home)


def supervising() -> str:
    """The purpose that a supervisor gives for its lock, which tells one installed version from another."""
    return f"supervising as {woodlot.__file__} of {files.modified_at(Path(woodlot.__file__))}"


def replace_old_supervisor(home: Home) -> None:
    running = locks.holder(home.lock("supervisor"))
    if running and running.purpose != supervising():
        processes.end([running.process])
        wake_supervisor(home)
