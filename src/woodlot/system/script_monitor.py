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
from woodlot.system.signals import interrupt_on_termination

_KEPT_BYTES = 256_000  # of output, for the caller
_PROGRESS_INTERVAL = 0.2
_SILENCE = 15  # seconds without a sign of life from a job
_TIDYING = 5  # seconds that a cancelled job has to end by itself
_PR_SET_CHILD_SUBREAPER = 36


class ScriptMonitor:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.code: int | None = None
        self.recent = b""
        self.runner: dict[str, Any] = job.get("runner") or {}
        self.alive_at = 0.0
        self.deadline = float("inf") if self.runner else time.monotonic() + job["timeout"]
        self.log = os.open(job["log"], os.O_WRONLY | os.O_APPEND)
        self.start = os.fstat(self.log).st_size
        self.child_ended = _alarm_on_child_exit()
        output, sink = os.pipe()
        self.open_output = [output]
        os.chdir(job["cwd"])
        self.shell = os.posix_spawn(
            job["args"][0],
            job["args"],
            job["env"],
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, self.runner["input"] if self.runner else os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, sink, 1),
                (os.POSIX_SPAWN_DUP2, sink, 2),
            ],
            setpgroup=0,  # not `setsid`, which a Python built for an old glibc lacks, as conda's does
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
        )
        os.close(sink)
        os.chdir("/")

    def run(self) -> None:
        try:
            self._await_shell()
            in_time = self.code
            if self.runner and in_time is None and time.monotonic() - self.alive_at > _SILENCE:
                in_time = -signal.SIGTERM  # it is the runner that hangs, not the script
            if not (self.job["lingers"] and in_time == 0):
                self._end_everything()
            self._drain()
            logs.cut_middle(self.job["log"], start=self.start, over=logs.HEAD_BYTES + logs.TAIL_BYTES)
            _say(code=in_time, output=self.recent.decode(errors="replace"))
            while self._reap() or self.open_output:
                self._wait(None)
                logs.cap(self.job["log"])
        except (KeyboardInterrupt, BrokenPipeError):
            self._end_everything()

    def _await_shell(self) -> None:
        said_at = time.monotonic()
        while self.code is None and (now := time.monotonic()) < self.deadline:
            if self._wait(_PROGRESS_INTERVAL, sys.stdin.fileno()):
                raise KeyboardInterrupt
            self._reap()
            logs.cut_middle(self.job["log"], start=self.start, over=logs.HEAD_BYTES + 8 * logs.TAIL_BYTES)
            if now - said_at > _PROGRESS_INTERVAL:
                said_at = now
                _say(progress=self.recent[-2000:].decode(errors="replace"))

    def _wait(self, seconds: float | None, *others: int) -> bool:
        """Until there is output to copy or a child has ended. Returns whether one of `others` is readable."""
        ready = select.select([*self.open_output, self.child_ended, *others], [], [], seconds)[0]
        if self.child_ended in ready:
            os.read(self.child_ended, 1024)
        if self.open_output and self.open_output[0] in ready:
            self._copy_output()
        return any(other in ready for other in others)

    def _drain(self) -> None:
        # Once only: it empties the pipe, and a server that was left running may never stop writing.
        self._wait(0)

    def _copy_output(self) -> None:
        if not (data := os.read(self.open_output[0], 1 << 20)):
            self.open_output = []
        if self.runner and b"\0" in data:  # its job has left the queue
            self.deadline = min(self.deadline, time.monotonic() + self.job["timeout"])
            self.alive_at, data = time.monotonic(), data.replace(b"\0\n", b"").replace(b"\0", b"")
        self.recent = (self.recent + data)[-_KEPT_BYTES:]
        with suppress(OSError):  # a full disk is the script's to meet
            os.write(self.log, data)

    def _reap(self) -> bool:
        """Returns whether any child is left."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.shell:
                    self.code = os.waitstatus_to_exitcode(ended[1])
            return True
        return False

    def _cancel_job(self) -> None:
        import subprocess  # slow to import

        with suppress(subprocess.TimeoutExpired):
            subprocess.run(self.runner["cancel"], env=self.job["env"], capture_output=True, timeout=10)
        patience = time.monotonic() + _TIDYING
        while self._reap() and self.code is None and time.monotonic() < patience:
            self._wait(_PROGRESS_INTERVAL)

    def _end_everything(self) -> None:
        if self.runner and self.runner["cancel"] and self.code is None:
            self._cancel_job()
        if self._reap() or sys.platform != "linux":
            from woodlot.system.scripts import end_script  # slow to import, and most scripts leave nothing

            end_script(self.job["id"], below=os.getpid())
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.shell, signal.SIGKILL)


def _say(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _alarm_on_child_exit() -> int:
    alarm, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return alarm


def _adopt_orphans() -> None:
    """A daemon then stays our descendant, even one that wipes its environment, as Redis and nginx do."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


if __name__ == "__main__":
    interrupt_on_termination()
    _adopt_orphans()
    ScriptMonitor(json.loads(sys.stdin.buffer.readline())).run()
