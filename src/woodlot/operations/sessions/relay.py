"""A confined agent's hook cannot write woodlot's records, or reach tmux. Its runner does that for it."""

import json
import os
import socket
import struct
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.store.launchers import job_command
from woodlot.system import environment
from woodlot.system.tmux import Tmux

_ON_ITS_OWN_FEATURE = ("follow", "collect-mail", "wake")
_CREDENTIALS = struct.Struct("3i")  # pid, uid and gid


@contextmanager
def relay(fleet: Fleet, feature: Feature) -> Iterator[str]:
    """Yields the name of an abstract socket, as a path in the fleet folder could be too long for one."""
    name = f"woodlot-{os.urandom(12).hex()}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{name}")
        server.listen()
        threading.Thread(target=_serve, args=(server, fleet, feature), daemon=True).start()
        yield name
        server.shutdown(socket.SHUT_RDWR)  # which ends the thread's wait


def _serve(server: socket.socket, fleet: Fleet, feature: Feature) -> None:
    with suppress(OSError):
        while True:
            with server.accept()[0] as caller, suppress(OSError, ValueError, TypeError):
                caller.settimeout(10)
                peer = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                if _CREDENTIALS.unpack(peer)[1] == os.getuid():
                    caller.sendall(
                        json.dumps(_carry_out(fleet, feature, *json.loads(caller.recv(4096)))).encode()
                    )


def _carry_out(fleet: Fleet, feature: Feature, task: str, *args: str) -> tuple[int, str, str]:
    if task == "viewers":
        return _count_viewers(fleet, feature)
    if task != "index" and not (task in _ON_ITS_OWN_FEATURE and args[:1] == (feature.id,)):
        return 1, "", f"woodlot: a confined agent cannot ask for `{task}` there"
    done = subprocess.run(
        job_command(fleet.home, Job(task), *args),
        cwd="/",
        env=environment.minimal(fleet.env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    return done.returncode, done.stdout, done.stderr


def _count_viewers(fleet: Fleet, feature: Feature) -> tuple[int, str, str]:
    """Say how many terminals are attached to the agent's session. The tmux server is out of the hook's reach."""
    agent = feature.agent
    if agent is None or agent.foreground:
        return 0, "1", ""
    try:
        server = Tmux(agent.tmux_socket, fleet.env)
        pane = server.find(feature.id)
        return 0, str(server.viewers(pane) if pane else 1), ""
    except WoodlotError as problem:
        return 1, "", problem.message
