"""Running a user's shell command to its end, its time limit or an interrupt."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.text import plain
from woodlot.system import clock, files, processes, programs
from woodlot.system.environment import Environment

_KEPT_BYTES = 256_000


class Outcome(NamedTuple):
    code: int | None  # None: it ran out of time
    output: str  # the end of it; the log has the rest

    def tail(self, lines: int = 30) -> str:
        return "\n".join(line[:400] for line in self.output.strip("\n").split("\n")[-lines:])


def run_script(
    script: str, *, cwd: Path, env: Environment, log: Path, timeout: float, progress: Callable[[str], None]
) -> Outcome:
    """`progress` is given the latest line of output a few times a second."""
    # A file, not a pipe: a server that the script leaves running would hold a pipe open for ever.
    with log.open("ab", buffering=0) as sink:
        sink.write(os.fsencode(f"\n[{clock.now()}] $ {script}\n"))
        start = sink.tell()
        child = subprocess.Popen(
            ["/bin/sh", "-c", script],
            cwd=cwd,
            env={**env, **programs.child_tag()},
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            start_new_session=True,
        )

    def output(limit: int) -> str:
        return plain(files.tail(log, limit, start=start).decode(errors="replace"))

    code = None
    deadline = time.monotonic() + timeout
    try:
        while code is None and time.monotonic() < deadline:
            try:
                code = child.wait(0.2)
            except subprocess.TimeoutExpired:
                progress(output(2000).strip().rpartition("\n")[2])
    finally:
        if code is None:
            _end_with_children(child)
    return Outcome(code, output(_KEPT_BYTES))


def _end_with_children(child: subprocess.Popen[bytes]) -> None:
    # The family tree finds children in a group of their own; the group finds orphans.
    shell = processes.identify(child.pid)
    processes.end([shell, *processes.descendants(shell)], grace=2)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
