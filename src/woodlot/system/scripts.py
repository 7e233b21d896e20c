"""Running a user's shell command to its end, its time limit or an interrupt."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from woodlot.model.text import plain
from woodlot.system import clock, environment, logs, processes, programs
from woodlot.system.environment import Environment
from woodlot.system.platforms.loader_variables import with_loader_variables

MONITOR = "woodlot.system.script_monitor"
KEPT_BYTES = 256_000  # of a script's output, for its caller


class Outcome(NamedTuple):
    """How a script ended."""

    code: int | None  # None: it ran out of time
    output: str  # the end of its output; the log has more
    refused_write: str = ""  # the first path that its sandbox kept it from writing

    def tail(self, lines: int = 30) -> str:
        """Return the last lines of the output, each cut to 400 characters."""
        return "\n".join(line[:400] for line in self.output.strip("\n").split("\n")[-lines:])


class Runner(NamedTuple):
    """A command that runs a script elsewhere, such as on a cluster, in place of the local shell.

    It prints NULs as a heartbeat. The time limit begins at the first, and none of them is kept in the output.
    """

    args: list[str]
    input: Path  # the file that is its standard input
    cancel: list[str]  # what to run before it is ended, if anything


def run_script(
    script: str,
    *,
    cwd: Path,
    env: Environment,
    caller_env: Environment,
    log: Path,
    timeout: float,
    progress: Callable[[str], None],
    lingers: bool = False,
    stop_at_failure: bool = False,
    prefix: Sequence[str] = (),
    runner: Runner | None = None,
    kept_bytes: int = KEPT_BYTES,
) -> Outcome:
    """Run a shell script under a monitor process, appending its output to `log`, and return how it ended.

    What the script starts ends with it, unless it `lingers` and succeeds. The monitor runs in `caller_env`,
    where Python is known to work. `progress` is given the latest line of output as it runs. `prefix` is the
    sandbox command to run it under, if any.
    """
    script_id = os.urandom(8).hex()
    tags = programs.child_tag() | {environment.OWNER: env[environment.OWNER]}
    if runner:
        args = runner.args
        runner_settings = {"input": str(runner.input), "cancel": runner.cancel}
    else:
        shell_flags = "-ec" if stop_at_failure else "-c"
        args = [*prefix, "/bin/sh", shell_flags, with_loader_variables(script, env)]
        runner_settings = None
    job = {
        "id": script_id,
        "args": args,
        "cwd": str(cwd),
        "env": {**env, **tags, environment.SCRIPT: script_id},
        "log": str(log),
        "timeout": timeout,
        "lingers": lingers,
        "kept_bytes": kept_bytes,
        "runner": runner_settings,
    }

    logs.cap(log)
    with log.open("ab", buffering=0) as sink:
        sink.write(os.fsencode(f"\n[{clock.now()}] $ {script}\n"))
        monitor = start_monitor(environment.minimal(caller_env) | tags, sink)
    with programs.timed(args):
        outcome = _follow(monitor, job, progress)
    if outcome:
        return outcome

    # The monitor ended without reporting a result.
    end_script(script_id, monitor_pid=monitor.pid)
    if monitor.wait() > 0:  # it crashed, and the log ends with the cause
        cause = plain(log.read_text(errors="replace")).strip().rpartition("\n")[2]
        raise programs.Killed(f"the script could not be run: {cause}", hint=f"the details are in {log}")
    raise programs.Killed(f"the script was ended from outside; see {log}", hint="run the same command again")


def start_monitor(env: Environment, log: BinaryIO) -> subprocess.Popen[bytes]:
    """Start the process that runs one script, in a session of its own. It waits for its job."""
    return subprocess.Popen(
        [*programs.PYTHON, "-m", MONITOR],
        cwd="/",
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        start_new_session=True,
    )


def _follow(monitor: subprocess.Popen[bytes], job: object, progress: Callable[[str], None]) -> Outcome | None:
    """Send the job to the monitor, and pass on its progress until the script ends.

    Return the script's outcome, or None if the monitor ended without reporting one.
    """
    assert monitor.stdin and monitor.stdout
    exited = processes.exit_event(monitor)
    try:
        with suppress(BrokenPipeError), monitor.stdin, monitor.stdout:
            monitor.stdin.write(json.dumps(job).encode() + b"\n")
            monitor.stdin.flush()
            for report in map(json.loads, monitor.stdout):
                if "code" in report:
                    return Outcome(report["code"], plain(report["output"]))
                progress(plain(report["progress"]).strip().rpartition("\n")[2])
    except BaseException:
        exited.wait(30)  # its input has closed, so it is ending the script
        raise
    return None


def end_script(script_id: str, *, monitor_pid: int) -> None:
    """End the processes that carry a script's id in their environment, and those that its monitor started."""
    monitor = processes.identify(monitor_pid)
    for _ in range(5):  # a process may start another while it is being ended
        tagged = set(processes.tagged(environment.SCRIPT, script_id))
        descendants = set(processes.descendants(monitor)) | processes.in_sessions({monitor_pid})
        remaining = processes.without_fleet_services(tagged | descendants, tagged)
        if not remaining:
            return
        processes.end(remaining, grace=2)
