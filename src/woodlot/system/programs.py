"""Starting programs: always with an argument list, a folder, an environment and a time limit.

A front end can add itself to `listeners` to be told of each program that was run, as `--verbose` does.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import External, NotFound
from woodlot.model.features.record import Process
from woodlot.system import environment, processes
from woodlot.system.environment import Environment

ANY_EXIT = range(256)
# -P keeps the current folder, which is somebody's project, off the import path.
PYTHON = (sys.executable, "-P", "-X", "utf8")
_EXIT_PAUSES = (0.00002, 0.00005, 0.0001, 0.0002, 0.0004)  # seconds

# Like logging's handlers, these are shared by the whole process. Each is given a command and the seconds it took.
listeners: set[Callable[[str, float], None]] = set()


class Killed(External):
    """Something ended the program from outside, which says nothing about the work it was doing."""


class Result(NamedTuple):
    """A finished program's exit code, standard output and standard error."""

    code: int
    out: str  # bytes that are not UTF-8 survive as surrogates, as they do in file names
    err: str


class _Child(subprocess.Popen[bytes]):
    """A child process whose end is noticed promptly."""

    def wait(self, timeout: float | None = None) -> int:
        # A program closes its output a few microseconds before it can be reaped. With a time limit, `Popen` then
        # sleeps for a millisecond or more, which is as long as a small git command takes.
        for pause in _EXIT_PAUSES:
            if self.poll() is not None:
                break
            time.sleep(pause)
        return super().wait(timeout)


def find(program: str, env: Environment) -> str | None:
    """Return the path of a program on the PATH of `env`, or None."""
    return shutil.which(program, path=env.get("PATH", os.defpath))  # noqa: TID251


def require(program: str, install: str, env: Environment) -> str:
    """Return the path of a program. If it is missing, raise with `install` as the hint."""
    path = find(program, env)
    if not path:
        raise External(f"{program} is not installed, or not on PATH", hint=install)
    return path


def parent_tag(process: Process) -> str:
    """Return the value of WOODLOT_PARENT that marks the children of `process`."""
    return f"{process.pid}:{process.started}"


@cache
def child_tag() -> dict[str, str]:
    """Return the environment variable that marks a child as started by this process.

    With it, a later command can find what this one left running when it was killed.
    """
    return {environment.PARENT: parent_tag(processes.myself())}


def run(
    args: Sequence[str],
    *,
    cwd: Path,
    env: Environment,
    stdin: str = "",
    accept: Container[int] = (0,),
    timeout: float = 600,
) -> Result:
    """Run a program to its end, and return its exit code and output.

    Any exit code outside `accept` raises, so that a failure cannot be mistaken for an answer.
    """
    pipe = subprocess.PIPE
    source = pipe if stdin else subprocess.DEVNULL
    try:
        child = _Child(args, cwd=cwd, env=env, stdin=source, stdout=pipe, stderr=pipe)
    except FileNotFoundError:
        if not cwd.is_dir():
            raise NotFound(
                f"there is no folder {cwd}", hint="check the path; if it was moved, move it back"
            ) from None
        raise External(f"{args[0]} is not installed, or not on PATH", hint=f"install {args[0]}") from None

    with timed(args), child:
        try:
            out, err = child.communicate(os.fsencode(stdin), timeout)
        except subprocess.TimeoutExpired:
            message = f"`{_short_form(args)}` did not answer within {timeout:g} s"
            raise External(message, hint="try again") from None
        finally:
            if child.poll() is None:
                # This sends SIGTERM before SIGKILL, which lets git remove its lock files.
                processes.end([processes.identify(child.pid)])

    result = Result(child.returncode, os.fsdecode(out), os.fsdecode(err))
    if result.code < 0:
        message = f"`{_short_form(args)}` was killed by signal {-result.code}"
        raise Killed(message, hint="run the same command again")
    if result.code not in accept:
        output = result.err.strip() or result.out.strip()[-2000:]
        raise External(
            f"`{_short_form(args)}` failed in {cwd}",
            output=output,
            hint="fix that, then run the command again",
        )
    return result


def _short_form(args: Sequence[str]) -> str:
    """Return a short name of a command for a message, such as `git read-tree --reset`."""
    words = []
    for word in args[1:]:
        letters = word.replace("-", "")
        if (
            len(letters) > 1 and letters.isalpha()
        ):  # a one-letter option, such as git's -c, would tell nothing
            words.append(word)
    return " ".join([Path(args[0]).name, *words[:2]])


def start_job(args: Sequence[str], *, env: Environment, log: Path) -> subprocess.Popen[bytes]:
    """Start a child that writes to `log`, in its own session so that a Ctrl-C for its parent does not reach it."""
    with log.open("ab") as output:
        return subprocess.Popen(
            args,
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def detach(args: Sequence[str], *, env: Environment, log: Path) -> Process | None:
    """Start a process that outlives this one and is not its descendant. Return it, or None if it has already
    ended.
    """
    with timed(args), log.open("ab") as output:
        started = subprocess.run(
            ["/bin/sh", "-c", '"$@" >&2 & echo $!', "sh", *args],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            start_new_session=True,
            check=True,
        )
    return processes.identify(int(started.stdout))


@contextmanager
def timed(args: Sequence[str]) -> Iterator[None]:
    """Time the block, and tell each of `listeners` that the command `args` took that long."""
    began = time.monotonic()
    try:
        yield
    finally:
        for listener in listeners:
            listener(shlex.join(args), time.monotonic() - began)
