"""Running a `woodlot.background` command, for the rare events that the hook cannot deal with itself."""

import json
import os
import socket
import subprocess
from contextlib import suppress

from woodlot.model.shared_names import RELAY
from woodlot.system.platforms.private_socket import address_of


def run_background_command(background: list[str], args: tuple[str, ...], *, relayed: bool) -> str:
    """Run a background command, and return what it printed. Raise RuntimeError if it fails.

    With `relayed`, the runner of a sandboxed agent is asked to run it, if there is such a runner.
    """
    result = None
    if relayed:
        result = ask_runner(args)
    if result is None:
        result = _run_directly([*background, *args])

    code, out, err = result
    if code != 0:
        raise RuntimeError(_cause(err))
    return out.strip()


def ask_runner(args: tuple[str, ...]) -> tuple[int, str, str] | None:
    """Have the pane's runner run a background command outside the sandbox.

    Return its exit code, output and error output, or None if no runner can be reached.
    """
    with suppress(KeyError, OSError, ValueError), socket.socket(socket.AF_UNIX) as runner:
        runner.connect(address_of(os.environ[RELAY]))
        runner.sendall(json.dumps(args).encode())
        code, out, err = json.load(runner.makefile("rb"))
        return code, out, err
    return None


def _run_directly(command: list[str]) -> tuple[int, str, str]:
    """Run a command as a child of the hook, and return its exit code, output and error output."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return result.returncode, result.stdout, result.stderr


def _cause(stderr: str) -> str:
    """Return the line that says why a command failed: a woodlot error's first, or a traceback's last."""
    lines = stderr.strip().split("\n")
    for line in lines:
        if line.startswith("woodlot: "):
            return line.removeprefix("woodlot: ")
    return lines[-1]
