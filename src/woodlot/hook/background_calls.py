"""Having the rest of woodlot deal with a rare event."""

import json
import os
import socket
import subprocess
from contextlib import suppress

from woodlot.model.shared_names import RELAY


def hand_over(background: list[str], args: tuple[str, ...], *, relayed: bool) -> str:
    """Returns what it printed. With `relayed`, through the runner of a confined agent, if there is one."""
    code, out, err = (relayed and through_the_runner(args)) or _directly([*background, *args])
    if code != 0:
        raise RuntimeError(_cause(err))
    return out.strip()


def through_the_runner(args: tuple[str, ...]) -> tuple[int, str, str] | None:
    with suppress(KeyError, OSError, ValueError), socket.socket(socket.AF_UNIX) as runner:
        runner.connect(f"\0{os.environ[RELAY]}")
        runner.sendall(json.dumps(args).encode())
        code, out, err = json.load(runner.makefile("rb"))
        return code, out, err
    return None


def _directly(command: list[str]) -> tuple[int, str, str]:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def _cause(stderr: str) -> str:
    """A problem's first line, or a traceback's last."""
    lines = stderr.strip().split("\n")
    return next((line.removeprefix("woodlot: ") for line in lines if line.startswith("woodlot: ")), lines[-1])
