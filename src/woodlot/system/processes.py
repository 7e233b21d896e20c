"""Finding and ending processes. psutil is slow to import, so it is loaded only where it is needed."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from woodlot.model.features.record import Process
from woodlot.system.platforms.identity import is_running, start_time
from woodlot.system.platforms.process_tree import (
    all_pids,
    descendant_pids,
    passing_over_unreadable,
    session_pids,
)

if TYPE_CHECKING:
    import psutil


def identify(pid: int) -> Process | None:
    """Return the running process that has this pid, or None."""
    started = start_time(pid)
    return Process(pid, started) if started else None


def myself() -> Process:
    return Process(os.getpid(), start_time(os.getpid()) or "")


def alive(process: Process | None) -> bool:
    """Whether a process is still running, or cannot be seen to have ended. A later one with its pid is not it."""
    return process is not None and is_running(process.pid, process.started)


def _is_certainly_running(process: Process) -> bool:
    """Whether a pid is known to be this process still, and not a later one, so that it is safe to signal."""
    return start_time(process.pid) == process.started


def can_list() -> bool:
    """Whether the machine's processes can be listed, which a sandbox may forbid."""
    return bool(all_pids())


def ancestors() -> list[Process]:
    """Return the ancestors of this process, nearest first, as far up as they can be seen."""
    import psutil

    # psutil's `parents()` would list every process, which a sandbox may forbid.
    parents: list[Process] = []
    with passing_over_unreadable():
        pid = os.getppid()
        while pid and (parent := identify(pid)):
            parents.append(parent)
            pid = psutil.Process(pid).ppid()
    return parents


def descendants(process: Process | None) -> list[Process]:
    """Return the running children of a process, their children, and so on."""
    if not (process and _is_certainly_running(process)):
        return []
    return list(filter(None, map(identify, descendant_pids(process.pid))))


def in_sessions(leaders: set[int]) -> set[Process]:
    """Return the other processes in the sessions that these pids lead or once led."""
    pids = session_pids(leaders) - {os.getpid()}
    return set(filter(None, map(identify, pids)))


def with_descendants(roots: Iterable[Process]) -> set[Process]:
    """Return these processes together with all their descendants."""
    return {member for root in roots for member in (root, *descendants(root))}


def processor_time(root: Process, *, own_group: bool) -> float:
    """Return the CPU seconds that a process and its descendants have used.

    Without `own_group`, the processes in `root`'s own process group are left out.
    """
    import psutil

    total = 0.0
    for member in with_descendants([root]):
        with passing_over_unreadable():  # it may have just ended
            if own_group or os.getpgid(member.pid) != os.getpgid(root.pid):
                used = psutil.Process(member.pid).cpu_times()
                total += used.user + used.system + used.children_user + used.children_system
    return total


def _all_processes() -> Iterator["psutil.Process"]:
    """Yield every process on the machine, or none in a sandbox that forbids listing them."""
    import psutil

    for pid in all_pids():
        with passing_over_unreadable():
            yield psutil.Process(pid)


def tagged(variable: str, value: str) -> Iterator[Process]:
    """Yield the other processes that have `variable` set to `value` in their environment."""
    for candidate in _all_processes():
        with passing_over_unreadable():
            if candidate.environ().get(variable) == value and candidate.pid != os.getpid():
                process = identify(candidate.pid)
                if process:
                    yield process


def working_in(*folders: Path) -> Iterator[tuple[Process, str]]:
    """Yield each other process whose current folder is inside one of `folders`, with its name."""
    for candidate in _all_processes():
        with passing_over_unreadable():
            cwd = Path(candidate.cwd())
            if candidate.pid != os.getpid() and any(cwd.is_relative_to(folder) for folder in folders):
                process = identify(candidate.pid)
                if process:
                    yield process, candidate.name()


def having_open(path: Path) -> Iterator[Process]:
    """Yield the processes that have this file open."""
    for candidate in _all_processes():
        with passing_over_unreadable():
            if any(file.path == str(path) for file in candidate.open_files()):
                process = identify(candidate.pid)
                if process:
                    yield process


def listening_ports(processes: Iterable[Process]) -> list[int]:
    """Return the TCP ports that these processes listen on, in order."""
    import psutil

    ports: set[int] = set()
    for process in processes:
        with passing_over_unreadable():
            sockets = psutil.Process(process.pid).net_connections("tcp")
            ports |= {socket.laddr.port for socket in sockets if socket.status == psutil.CONN_LISTEN}
    return sorted(ports)


def arguments(process: Process) -> list[str]:
    """Return a process's command line, or only its name if that cannot be read, or else an empty list."""
    import psutil

    with passing_over_unreadable():
        return psutil.Process(process.pid).cmdline()
    with passing_over_unreadable():
        return [psutil.Process(process.pid).name()]
    return []


def is_fleet_service(process: Process) -> bool:
    """Whether a process is a background process of woodlot's, such as the supervisor, or is tmux.

    A script that calls woodlot may have started one of these, and it must outlive that script.
    """
    command = arguments(process)
    if not command:
        return False
    return "woodlot.background" in command or Path(command[0]).name.startswith("tmux")


def without_fleet_services(family: set[Process], tagged: set[Process]) -> set[Process]:
    """Return `family` without the fleet's services and their descendants. None of the `tagged` counts as one."""
    return family - with_descendants(filter(is_fleet_service, family - tagged))


def end(processes: Iterable[Process | None], *, grace: float = 5) -> None:
    """Ask the processes to end, and kill those that have not after `grace` seconds."""
    remaining = [process for process in processes if process]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in filter(_is_certainly_running, remaining):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, number)
        await_end(remaining, grace)


def await_end(processes: list[Process], seconds: float) -> None:
    """Wait until all of these processes have ended, for at most `seconds`."""
    deadline = time.monotonic() + seconds
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def exit_event(child: subprocess.Popen[bytes]) -> threading.Event:
    """Return an event that is set when the child exits.

    Waiting on it is cheaper than `Popen.wait` with a time limit, which polls twenty times a second.
    """
    exited = threading.Event()

    def wait() -> None:
        child.wait()
        exited.set()

    threading.Thread(target=wait, daemon=True).start()
    return exited
