"""Making psutil fail as it does on macOS. An install of `support.macos` loads this as its Python starts.

The file ~/psutil-faults names the faults, so that every process of a test's world has them.
"""

import functools
import itertools
import os

_APPLES_PROGRAMS = {"sh", "bash", "dash", "sleep"}


def _unreadable_strangers(psutil):
    """Fail in one way after another for each process that is not this world's."""
    environ = psutil.Process.environ
    errors = itertools.cycle(
        [OSError(0, "Undefined error"), SystemError("no exception set"), psutil.AccessDenied()]
    )

    def failing(method):
        def call(process):
            if environ(process).get("HOME") != os.environ["HOME"]:
                raise next(errors)
            return method(process)

        return call

    for name in ("environ", "cmdline", "cwd", "open_files", "ppid"):
        setattr(psutil.Process, name, failing(getattr(psutil.Process, name)))


def _hidden_environments(psutil):
    """Give Apple's own programs an empty environment."""
    environ = psutil.Process.environ

    def unless_apples(process):
        variables = environ(process)
        return {} if os.path.basename(process.exe()) in _APPLES_PROGRAMS else variables

    psutil.Process.environ = unless_apples


def _strict_sandbox(psutil):
    """Forbid listing processes, inspecting any other, and asking for the boot time."""
    status = psutil.Process.status

    def forbidden():
        raise PermissionError(1, "Operation not permitted")

    def own_status_only(process):
        if process.pid != os.getpid():
            raise psutil.AccessDenied(process.pid)
        return status(process)

    psutil.pids = psutil.boot_time = forbidden
    psutil.Process.status = own_status_only


_FAULTS = {
    "strangers": _unreadable_strangers,
    "environments": _hidden_environments,
    "sandbox": _strict_sandbox,
}


@functools.cache  # a virtual environment's .pth files are read twice
def inject():
    path = os.path.expanduser("~/psutil-faults")
    if not os.path.exists(path):
        return
    import psutil

    with open(path) as file:
        for name in file.read().split():
            _FAULTS[name](psutil)
