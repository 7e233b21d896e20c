"""A machine of the test's own: a HOME, a tmux socket, and an environment built from nothing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from support.fork_client import needs_new_interpreter
from support.forking import ForkedCommand, LoopedCommand, forking_woodlot_script
from support.project import Folder, Project
from support.requirements import find_or_skip, skip_unless_it_can_run
from support.terminal import Terminal

CHECKOUT = Path(__file__).parents[2]
VENV_BIN = Path(sys.executable).parent
INSTALLED_BIN = Path(os.environ.get("WOODLOT_TEST_BIN", VENV_BIN))
_SYSTEM_PATH = (
    "/usr/bin:/bin:/opt/homebrew/bin:/usr/local/bin" if sys.platform == "darwin" else "/usr/bin:/bin"
)
_JITTER = int(os.environ.get("WOODLOT_TEST_JITTER", 0))  # one call of git or tmux in this many stalls

# The programs that can be forked, each with the module whose `main` it runs.
_WOODLOT_PROGRAMS = {"woodlot": "woodlot.cli.main", "worktree-state": "woodlot.cli.worktree_state"}
_TEST_PROGRAMS = {"faults": "support.faults", "sabotaged": "support.sabotage"}  # these are not on PATH


class World:
    """An isolated user account under `root`, in which a test runs programs.

    With `forks_jobs`, a forked command's background jobs are forked too, and so are the commands on its hosts.
    The commands that `run` waits for then share a process.
    """

    def __init__(self, root, *, forks_jobs=False):
        find_or_skip("tmux")  # before anything is made that `close` would have to remove
        self.root = root.resolve()
        self.home = self.root / "home"
        self.fleet = self.home / ".claude" / "fleet"
        self.bin = self.root / "bin"
        self.scratch = Path(
            tempfile.mkdtemp(prefix="wl", dir="/tmp")
        ).resolve()  # short, as a socket's path must be
        self._forking_woodlot = self.root / "forking-woodlot"

        self.is_macos = sys.platform == "darwin"  # the fixture `as_macos` also sets this
        self.forks = sys.platform == "linux"  # a test of what a command imports turns this off
        self.forks_jobs = forks_jobs
        self.expects_bug = False  # otherwise an internal error of woodlot's fails the test
        self.scripts_report_in_home = True  # see Project.configure
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{_SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash",
            "TMUX_TMPDIR": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

        self.home.mkdir()
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test User\nemail = user@example.com\n"
            '[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n'
        )

        self.bin.mkdir()
        for program in _WOODLOT_PROGRAMS:
            self.provide(program, INSTALLED_BIN / program)
        for program in ("git", "tmux"):
            self.provide(program)
            if _JITTER:  # the stall is over a second, so that timestamps differ too
                self._wrap(program, f"[ $(($$ % {_JITTER})) = 0 ] && /bin/sleep 1.3")

    @property
    def refusal(self):
        """The error with which a write fails when the sandbox stops it."""
        return "Operation not permitted" if self.is_macos else "Read-only file system"

    def provide(self, name, path=None):
        """Put a program on this world's PATH: the one at `path`, or else the machine's program of that name."""
        (self.bin / name).symlink_to(find_or_skip(path or name))

    def fork_commands_from_ssh(self):
        """Replace `woodlot` on PATH with a program that forks each command that comes over ssh."""
        script = forking_woodlot_script(VENV_BIN / "woodlot")
        Folder(self, self.root).write(self._forking_woodlot, script, executable=True)
        (self.bin / "woodlot").unlink()
        self.provide("woodlot", self._forking_woodlot)

    def wrap_git(self, script):
        """Run a shell script before each call of git. It has the real git in $git, and may replace it by exiting."""
        self._wrap("git", script)

    def _wrap(self, name, script):
        wrapper = f'#!/bin/sh\n{name}={shutil.which(name)}\n{script}\nexec ${name} "$@"\n'
        Folder(self, self.bin).write(name, wrapper, executable=True)

    def kill_git_once(self, arguments, *, first=":"):
        """Kill the first git whose arguments match this shell pattern, after running the shell command `first`."""
        once = f"mkdir {self.root}/once 2>/dev/null && {first} && kill -9 $$"
        self.wrap_git(f'case "$*" in {arguments}) {once};; esac')

    def project(self, name="shop", files=None, branch="main"):
        """Create a repository whose one commit has a README and these files."""
        return Project.create(self, self.root / name, {"README.md": "# Shop\n"} | (files or {}), branch)

    def start(self, *args, cwd=None, env=None, **options):
        """Start a program in a session of its own, and return its `Popen`. `env` adds to the world's variables."""
        skip_unless_it_can_run(args)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in args],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            text=True,
            errors="surrogateescape",
            start_new_session=True,
            **(streams | options),
        )

    def fork(self, *args, cwd=None, env=None, stdin=""):
        """Like `start`, but fork one of woodlot's programs from the fork server."""
        skip_unless_it_can_run(args)
        program = args[0]
        return ForkedCommand(
            (_WOODLOT_PROGRAMS | _TEST_PROGRAMS)[program],
            [str(word) for word in args],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            stdin=stdin,
            forks_jobs=self.forks_jobs
            and program != "faults",  # there, starting a job is a step that may fail
        )

    def run(self, *args, stdin="", code=0, cwd=None, env=None):
        """Run a program to its end. Fail on a traceback, or on an exit code other than `code` unless that is None."""
        if not self._can_fork(args[0], env or {}):
            process = self.start(*args, stdin=subprocess.PIPE, cwd=cwd, env=env)
            stdout, stderr = process.communicate(stdin, timeout=120)
        elif self.forks_jobs and args[0] == "woodlot" and not stdin:
            skip_unless_it_can_run(args)
            process = LoopedCommand(args, cwd=cwd or self.root, env=self.env | (env or {}))
            stdout, stderr = process.communicate(timeout=120)
        else:
            process = self.fork(*args, cwd=cwd, env=env, stdin=stdin)
            stdout, stderr = process.communicate(timeout=120)

        assert "\nTraceback (most recent" not in f"\n{stderr}", stderr
        assert self.expects_bug or "a bug in woodlot" not in stderr, stderr + self._bug_logs()
        assert code in (None, process.returncode), f"{args} exited {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def _bug_logs(self):
        return "".join(log.read_text() for log in self.fleet.glob("bugs/*"))

    @property
    def runs_this_checkout(self):
        """Whether `woodlot` on PATH is this checkout's. A test may have put another install there."""
        program = self.bin / "woodlot"
        if not program.is_symlink():
            return False
        target = program.readlink()
        return target in (VENV_BIN / "woodlot", self._forking_woodlot)

    def _can_fork(self, program, env):
        """Whether a forked process would behave as the real program does."""
        if program in _TEST_PROGRAMS:
            return True
        if program not in _WOODLOT_PROGRAMS or not self.forks:
            return False
        return self.runs_this_checkout and not needs_new_interpreter(self.env | env)

    def tmux(self, *args, code=0):
        """Run tmux on the server that has the agents' panes, and return its output."""
        return self.run("tmux", *args, code=code).stdout

    def terminal(self, command, cwd, size=(120, 50)):
        """Run a shell command in a terminal that the test can read and type into."""
        return Terminal(self, command, cwd, size)

    def registry(self):
        return json.loads((self.fleet / "registry.json").read_text())

    def events(self, name=None):
        """Return the logged events of one feature, or of all."""
        events = _read_json_lines(self.fleet / "events.jsonl")
        return [event for event in events if name in (None, event["feature"])]

    def archive(self):
        """Return the archived records."""
        path = self.fleet / "archive.jsonl"
        if not path.exists():
            return []
        return _read_json_lines(path)

    def processes(self):
        """Yield each running process that this world has started."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home) and process.pid != os.getpid():
                    yield process

    def command_lines(self):
        """Return the command line of each of this world's processes, leaving out any that ends meanwhile."""
        command_lines = {}
        for process in self.processes():
            with suppress(psutil.Error):
                command_lines[process] = process.cmdline()
        return command_lines

    def running(self, *command):
        """Whether a process of this world has that command line."""
        return list(command) in self.command_lines().values()

    def kill_everything(self):
        """Kill all of this world's processes at once, as a power cut would."""
        # All are stopped first, so that none lives to record another's death. One may start another meanwhile.
        for _ in range(3):
            stopped = []
            while running := [process for process in self.processes() if process not in stopped]:
                _apply(psutil.Process.suspend, running)
                stopped += running
            if not stopped:
                return
            # tmux goes last, as its end would wake those in its panes.
            _apply(psutil.Process.kill, sorted(stopped, key=_is_tmux))
            _wait_until_ended(stopped)

    def close(self):
        """End this world's processes, and fail if one in the background has met a bug."""
        log = self.fleet / "supervisor.log"
        supervisor_log = log.read_text(errors="replace") if log.is_file() else ""

        if os.environ.get("WOODLOT_TEST_GENTLY"):  # so that they write what scripts/coverage has measured
            running = list(self.processes())
            _apply(psutil.Process.terminate, running)
            psutil.wait_procs(running, timeout=3)
        self.kill_everything()
        shutil.rmtree(self.scratch, ignore_errors=True)

        assert "Traceback" not in supervisor_log, supervisor_log
        assert self.expects_bug or not self._bug_logs(), self._bug_logs()


def _read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def _wait_until_ended(killed):
    """Wait for killed processes to end. Until then they hold their locks, and woodlot takes them for running."""
    deadline = time.monotonic() + 5
    for process in killed:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)


def _is_tmux(process):
    with suppress(psutil.Error):
        return process.name().startswith("tmux")
    return False


def _apply(action, processes):
    """Call `action` on each process, passing over those that have ended."""
    for process in processes:
        with suppress(psutil.Error):
            action(process)
