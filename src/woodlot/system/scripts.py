"""Running a user's shell command to its end, its time limit or an interrupt."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.text import plain
from woodlot.system import clock, environment, logs, processes, programs
from woodlot.system.environment import Environment


class Outcome(NamedTuple):
    code: int | None  # None: it ran out of time
    output: str  # the end of it; the log has more
    refused_write: str = ""  # the first path that its sandbox kept it from writing

    def tail(self, lines: int = 30) -> str:
        return "\n".join(line[:400] for line in self.output.strip("\n").split("\n")[-lines:])


class Runner(NamedTuple):
    """Takes the place of the shell. The time limit begins when it prints a NUL, and none of those is kept."""

    args: list[str]
    input: Path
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
) -> Outcome:
    """What the script starts ends with it, unless it `lingers` and succeeds.

    Its keeper runs in `caller_env`, where Python is known to work. `progress` is given each latest line of output.
    `prefix` is the words that confine it.
    """
    script_id = os.urandom(8).hex()
    tags = programs.child_tag() | {environment.OWNER: env[environment.OWNER]}
    args = runner.args if runner else [*prefix, "/bin/sh", "-ec" if stop_at_failure else "-c", script]
    job = {
        "id": script_id,
        "args": args,
        "cwd": str(cwd),
        "env": {**env, **tags, environment.SCRIPT: script_id},
        "log": str(log),
        "timeout": timeout,
        "lingers": lingers,
        "runner": runner and {"input": str(runner.input), "cancel": runner.cancel},
    }
    logs.cap(log)
    with log.open("ab", buffering=0) as sink:
        sink.write(os.fsencode(f"\n[{clock.now()}] $ {script}\n"))
        keeper = subprocess.Popen(
            [*programs.PYTHON, "-m", "woodlot.system.script_monitor"],
            cwd="/",
            env=environment.minimal(caller_env) | tags,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=sink,
            start_new_session=True,
        )
    with programs.timed(args):
        if outcome := _follow(keeper, job, progress):
            return outcome
    end_script(script_id)
    if keeper.wait() > 0:  # it crashed, and the log ends with the cause
        cause = plain(log.read_text(errors="replace")).strip().rpartition("\n")[2]
        raise programs.Killed(f"the script could not be run: {cause}", hint=f"the details are in {log}")
    raise programs.Killed(f"the script was ended from outside; see {log}", hint="run the same command again")


def _follow(keeper: subprocess.Popen[bytes], job: object, progress: Callable[[str], None]) -> Outcome | None:
    assert keeper.stdin and keeper.stdout
    exited = processes.exit_alarm(keeper)
    try:
        with suppress(BrokenPipeError), keeper.stdin, keeper.stdout:
            keeper.stdin.write(json.dumps(job).encode() + b"\n")
            keeper.stdin.flush()
            for news in map(json.loads, keeper.stdout):
                if "code" in news:
                    return Outcome(news["code"], plain(news["output"]))
                progress(plain(news["progress"]).strip().rpartition("\n")[2])
    except BaseException:
        exited.wait(30)  # its input has closed, so it is ending the script
        raise
    return None


def end_script(script_id: str, *, below: int | None = None) -> None:
    """End what carries the script's tag, and what descends from its keeper."""
    keeper = processes.identify(below) if below else None
    for _ in range(5):  # one may start another as it goes
        tagged = set(processes.tagged(environment.SCRIPT, script_id))
        family = set(processes.descendants(keeper))
        shared = processes.with_descendants(filter(processes.serves_the_fleet, family - tagged))
        if not (doomed := (tagged | family) - shared):
            return
        processes.end(doomed, grace=2)
