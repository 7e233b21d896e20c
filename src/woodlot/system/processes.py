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
from woodlot.system.identity import start_time

if TYPE_CHECKING:
    import psutil


def identify(pid: int) -> Process | None:
    started = start_time(pid)
    return Process(pid, started) if started else None


def myself() -> Process:
    return Process(os.getpid(), start_time(os.getpid()) or "")


def alive(process: Process | None) -> bool:
    return process is not None and start_time(process.pid) == process.started


def ancestors() -> list[Process]:
    """Nearest first, as far as they can be seen. `parents()` would list every process, which a sandbox may forbid."""
    import psutil

    found: list[Process] = []
    with suppress(psutil.Error, OSError):
        pid = os.getppid()
        while pid and (parent := identify(pid)):
            found.append(parent)
            pid = psutil.Process(pid).ppid()
    return found


def descendants(process: Process | None) -> list[Process]:
    import psutil

    with suppress(psutil.Error, OSError):
        if process and alive(process):
            children = psutil.Process(process.pid).children(recursive=True)
            return list(filter(None, (identify(child.pid) for child in children)))
    return []


def with_descendants(roots: Iterable[Process]) -> set[Process]:
    return {member for root in roots for member in (root, *descendants(root))}


def processor_time(root: Process, *, own_group: bool) -> float:
    """The seconds that a process and its descendants have used. `own_group` counts those in its process group."""
    import psutil

    total = 0.0
    for member in with_descendants([root]):
        with suppress(psutil.Error, OSError):  # it may have just ended
            if own_group or os.getpgid(member.pid) != os.getpgid(root.pid):
                used = psutil.Process(member.pid).cpu_times()
                total += used.user + used.system + used.children_user + used.children_system
    return total


def _all() -> Iterator["psutil.Process"]:
    """None in a sandbox that forbids listing them."""
    import psutil

    with suppress(PermissionError):
        yield from psutil.process_iter()


def tagged(variable: str, value: str) -> Iterator[Process]:
    """Other processes that have this variable in their environment."""
    import psutil

    for process in _all():
        with suppress(psutil.Error):
            if process.environ().get(variable) == value and process.pid != os.getpid():
                yield from filter(None, [identify(process.pid)])


def working_in(*folders: Path) -> Iterator[tuple[Process, str]]:
    """Other processes whose current folder is inside one of these, with their names."""
    import psutil

    for process in _all():
        with suppress(psutil.Error):
            cwd = Path(process.cwd())
            inside = process.pid != os.getpid() and any(cwd.is_relative_to(folder) for folder in folders)
            if inside and (found := identify(process.pid)):
                yield found, process.name()


def having_open(path: Path) -> Iterator[Process]:
    import psutil

    for process in _all():
        with suppress(psutil.Error):
            if any(file.path == str(path) for file in process.open_files()):
                yield from filter(None, [identify(process.pid)])


def listening_ports(processes: Iterable[Process]) -> list[int]:
    import psutil

    found: set[int] = set()
    for process in processes:
        with suppress(psutil.Error):
            sockets = psutil.Process(process.pid).net_connections("tcp")
            found |= {socket.laddr.port for socket in sockets if socket.status == psutil.CONN_LISTEN}
    return sorted(found)


def arguments(process: Process) -> list[str]:
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(process.pid).cmdline()
    return []


def serves_the_fleet(process: Process) -> bool:
    """A script that calls woodlot may have started the supervisor, or the agents' tmux server."""
    words = arguments(process)
    return "woodlot.background" in words or any(Path(word).name.startswith("tmux") for word in words[:1])


def end(processes: Iterable[Process | None], *, grace: float = 5) -> None:
    """Ask the processes to end, and kill those that have not after `grace` seconds."""
    remaining = [process for process in processes if process]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in filter(alive, remaining):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, number)
        await_end(remaining, grace)


def await_end(processes: list[Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def exit_alarm(child: subprocess.Popen[bytes]) -> threading.Event:
    """An event that is set when the child exits. `Popen.wait` with a time limit would poll twenty times a second."""
    exited = threading.Event()

    def wait() -> None:
        child.wait()
        exited.set()

    threading.Thread(target=wait, daemon=True).start()
    return exited
