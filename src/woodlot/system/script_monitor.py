"""The process that runs one script, so that its time limit and its log's limit hold even if woodlot is killed.

It reads a job as a line of JSON, and answers in lines of JSON. The end of its input means that woodlot is gone.
"""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from woodlot.system import logs
from woodlot.system.platforms.process_tree import CAN_ADOPT_ORPHANS, adopt_orphans, session_pids
from woodlot.system.signals import interrupt_on_termination

_PROGRESS_INTERVAL = 0.2
_MAX_SILENCE = 15  # seconds without a heartbeat from a runner's job
_CANCEL_GRACE = 5  # seconds that a cancelled job has to end by itself
_ORPHAN_INTERVAL = 2  # seconds between looks for processes whose end sends this one no signal


class ScriptMonitor:
    """Starts one script, copies its output to its log, enforces its limits, and ends what it started."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.code: int | None = None  # the script's exit code, once it has ended
        self.recent_output = b""
        self.runner: dict[str, Any] = job.get("runner") or {}
        self.last_heartbeat = 0.0
        # A runner's job may wait in a queue, so its time limit begins at its first heartbeat.
        self.deadline = float("inf") if self.runner else time.monotonic() + job["timeout"]

        self.log = os.open(job["log"], os.O_WRONLY | os.O_APPEND)
        self.log_start = os.fstat(self.log).st_size  # where this script's output begins
        self.child_ended = _child_exit_pipe()
        output, sink = os.pipe()
        self.open_output = [output]  # empty once the pipe has closed

        input_path = self.runner["input"] if self.runner else os.devnull
        os.chdir(job["cwd"])
        self.shell = os.posix_spawn(
            job["args"][0],
            job["args"],
            job["env"],
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, input_path, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, sink, 1),
                (os.POSIX_SPAWN_DUP2, sink, 2),
            ],
            setpgroup=0,  # not `setsid`, which a Python built for an old glibc lacks, as conda's does
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
        )
        os.close(sink)
        os.chdir("/")

    def run(self) -> None:
        """Follow the script to its end and report the result, then keep logging for whatever it may leave running."""
        try:
            self._await_shell()
            code = self.code  # None if the script ran out of time
            if self.runner and code is None and time.monotonic() - self.last_heartbeat > _MAX_SILENCE:
                code = -signal.SIGTERM  # it is the runner that hangs, not the script

            may_keep_running = self.job["lingers"] and code == 0
            if not may_keep_running:
                self._end_everything()

            self._drain()
            logs.cut_middle(self.job["log"], start=self.log_start, over=logs.HEAD_BYTES + logs.TAIL_BYTES)
            _report(code=code, output=self.recent_output.decode(errors="replace"))

            while self._reap() or self.open_output:
                self._wait(None)
                logs.cap(self.job["log"])
            if may_keep_running and not CAN_ADOPT_ORPHANS:
                _await_empty_session()
        except (KeyboardInterrupt, BrokenPipeError):
            self._end_everything()

    def _await_shell(self) -> None:
        """Copy output and report progress until the script ends or its time is up."""
        reported_at = time.monotonic()
        while self.code is None and (now := time.monotonic()) < self.deadline:
            if self._wait(_PROGRESS_INTERVAL, sys.stdin.fileno()):
                raise KeyboardInterrupt  # the input has ended, so woodlot is gone
            self._reap()
            logs.cut_middle(self.job["log"], start=self.log_start, over=logs.HEAD_BYTES + 8 * logs.TAIL_BYTES)
            if now - reported_at > _PROGRESS_INTERVAL:
                reported_at = now
                _report(progress=self.recent_output[-2000:].decode(errors="replace"))

    def _wait(self, seconds: float | None, *others: int) -> bool:
        """Wait for output or for a child to end, and copy any output to the log.

        The wait also ends after `seconds`, or when a descriptor in `others` is readable. Return whether one of
        those is.
        """
        ready = select.select([*self.open_output, self.child_ended, *others], [], [], seconds)[0]
        if self.child_ended in ready:
            os.read(self.child_ended, 1024)
        if self.open_output and self.open_output[0] in ready:
            self._copy_output()
        return any(other in ready for other in others)

    def _drain(self) -> None:
        """Copy the output that is already in the pipe."""
        # Once only: it empties the pipe, and a server that was left running may never stop writing.
        self._wait(0)

    def _copy_output(self) -> None:
        """Read from the script's pipe once, and append what came to the log and to `recent_output`."""
        data = os.read(self.open_output[0], 1 << 20)
        if not data:
            self.open_output = []

        if self.runner and b"\0" in data:  # a heartbeat: the runner's job has left the queue
            self.deadline = min(self.deadline, time.monotonic() + self.job["timeout"])
            self.last_heartbeat = time.monotonic()
            data = data.replace(b"\0\n", b"").replace(b"\0", b"")

        self.recent_output = (self.recent_output + data)[-self.job["kept_bytes"] :]
        with suppress(OSError):  # a full disk is for the script to report, and must not end the monitor
            os.write(self.log, data)

    def _reap(self) -> bool:
        """Collect the children that have ended, noting the script's exit code. Return whether any child is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self.shell:
                self.code = os.waitstatus_to_exitcode(status)

    def _cancel_job(self) -> None:
        """Run the runner's cancel command, and give its job a moment to end by itself."""
        import subprocess  # slow to import

        with suppress(subprocess.TimeoutExpired):
            subprocess.run(self.runner["cancel"], env=self.job["env"], capture_output=True, timeout=10)
        deadline = time.monotonic() + _CANCEL_GRACE
        while self._reap() and self.code is None and time.monotonic() < deadline:
            self._wait(_PROGRESS_INTERVAL)

    def _end_everything(self) -> None:
        """End the script and every process that it started."""
        if self.runner and self.runner["cancel"] and self.code is None:
            self._cancel_job()
        if self._reap() or not CAN_ADOPT_ORPHANS:
            from woodlot.system.scripts import end_script  # slow to import, and most scripts leave nothing

            end_script(self.job["id"], monitor_pid=os.getpid())
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.shell, signal.SIGKILL)


def _report(**fields: object) -> None:
    """Send these fields to woodlot as one line of JSON."""
    print(json.dumps(fields), flush=True)


def _await_empty_session() -> None:
    """Wait until this is the last process in its session.

    macOS hides the environment of its own programs, so only this process's tags say whose they are.
    """
    while session_pids({os.getpid()}) - {os.getpid()}:
        time.sleep(_ORPHAN_INTERVAL)


def _child_exit_pipe() -> int:
    """Return a descriptor that becomes readable whenever a child exits."""
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return read_end


def main() -> None:
    interrupt_on_termination()
    adopt_orphans()
    job = json.loads(sys.stdin.buffer.readline())
    ScriptMonitor(job).run()


if __name__ == "__main__":
    main()
