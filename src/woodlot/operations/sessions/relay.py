"""A socket through which the runner acts for a confined agent's hook, which cannot write records or reach tmux."""

import json
import socket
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
from woodlot.system.platforms import private_socket
from woodlot.system.tmux import Tmux

_TASKS_ON_OWN_FEATURE = ("follow", "collect-mail", "wake")


@contextmanager
def relay(fleet: Fleet, feature: Feature) -> Iterator[str]:
    """Serve the hook's requests during the block, and yield the socket's name."""
    with private_socket.listening() as (server, name):
        threading.Thread(target=_serve, args=(server, fleet, feature), daemon=True).start()
        yield name


def _serve(server: socket.socket, fleet: Fleet, feature: Feature) -> None:
    """Answer this user's connections one at a time, until the socket is shut down."""
    with suppress(OSError):
        while True:
            with server.accept()[0] as caller, suppress(OSError, ValueError, TypeError):
                caller.settimeout(10)
                if private_socket.is_from_this_user(caller):
                    request = json.loads(caller.recv(4096))
                    response = _run_task(fleet, feature, *request)
                    caller.sendall(json.dumps(response).encode())


def _run_task(fleet: Fleet, feature: Feature, task: str, *args: str) -> tuple[int, str, str]:
    """Run a task if a confined agent may ask for it, and return its exit code, output and error output."""
    if task == "viewers":
        return _count_viewers(fleet, feature)
    is_on_own_feature = task in _TASKS_ON_OWN_FEATURE and args[:1] == (feature.id,)
    if task != "index" and not is_on_own_feature:
        return 1, "", f"woodlot: a confined agent cannot ask for `{task}` there"

    result = subprocess.run(
        job_command(fleet.home, Job(task), *args),
        cwd="/",
        env=environment.minimal(fleet.env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    return result.returncode, result.stdout, result.stderr


def _count_viewers(fleet: Fleet, feature: Feature) -> tuple[int, str, str]:
    """Return, as a task's result, how many terminals are attached to the agent's tmux session."""
    agent = feature.agent
    if agent is None or agent.foreground:
        return 0, "1", ""
    try:
        server = Tmux(agent.tmux_socket, fleet.env)
        pane = server.find(feature.id)
        return 0, str(server.viewers(pane) if pane else 1), ""
    except WoodlotError as error:
        return 1, "", error.message
