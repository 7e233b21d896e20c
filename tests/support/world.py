"""A machine of the test's own: a HOME, a tmux socket, and an environment built from nothing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

from support.fork_client import needs_new_interpreter
from support.forking import ForkedCommand, forking_woodlot_script
from support.project import Folder, Project
from support.terminal import Terminal

CHECKOUT = Path(__file__).parents[2]
VENV_BIN = Path(sys.executable).parent
INSTALLED_BIN = Path(os.environ.get("WOODLOT_TEST_BIN", VENV_BIN))
_JITTER = int(os.environ.get("WOODLOT_TEST_JITTER", 0))  # one call in this many stalls
_FORKED = {
    "woodlot": "woodlot.cli.main",
    "worktree-state": "woodlot.cli.worktree_state",
    "faults": "support.faults",
    "sabotaged": "support.sabotage",
}


class World:
    def __init__(self, root, *, forks_jobs=False):
        self.root = root.resolve()
        self.home = self.root / "home"
        self.fleet = self.home / ".claude" / "fleet"
        self.bin = self.root / "bin"
        self.forks = True  # a test of what a command imports turns this off
        self.forks_jobs = forks_jobs
        self.expects_bug = False
        self.scripts_report_in_home = True
        self._forking_woodlot = self.root / "forking-woodlot"
        self.home.mkdir()
        self.bin.mkdir()
        self.scratch = Path(tempfile.mkdtemp(prefix="wl"))  # short, as a socket's path must be
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash",
            "TMUX_TMPDIR": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for program in ("woodlot", "worktree-state"):
            self.provide(program, INSTALLED_BIN / program)
        for program in ("git", "tmux"):
            self.provide(program)
            if _JITTER:  # over a second, so that timestamps differ too
                self._wrap(program, f"[ $(($$ % {_JITTER})) = 0 ] && /bin/sleep 1.3")
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test User\nemail = user@example.com\n"
            '[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n'
        )

    def provide(self, name, path=None):
        path = path or shutil.which(name)
        assert path and Path(path).exists(), f"{name} is missing; scripts/test installs it or says how"
        (self.bin / name).symlink_to(path)

    def wrap_git(self, script):
        """Runs `script` before each git, which it may replace by exiting. It has the real one in $git."""
        self._wrap("git", script)

    def _wrap(self, name, script):
        wrapper = f'#!/bin/sh\n{name}={shutil.which(name)}\n{script}\nexec ${name} "$@"\n'
        Folder(self, self.bin).write(name, wrapper, executable=True)

    def kill_git_once(self, arguments, *, first=":"):
        """The first git whose arguments match that shell pattern runs `first`, and is killed."""
        once = f"mkdir {self.root}/once 2>/dev/null && {first} && kill -9 $$"
        self.wrap_git(f'case "$*" in {arguments}) {once};; esac')

    def project(self, name="shop", files=None, branch="main"):
        return Project.create(self, self.root / name, {"README.md": "# Shop\n"} | (files or {}), branch)

    def start(self, *args, cwd=None, env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        return subprocess.Popen(
            list(map(str, args)),
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            text=True,
            errors="surrogateescape",
            start_new_session=True,
            **options,
        )

    def fork(self, *args, cwd=None, env=None, stdin=""):
        words, variables = list(map(str, args)), self.env | (env or {})
        return ForkedCommand(
            _FORKED[args[0]],
            words,
            cwd=cwd or self.root,
            env=variables,
            stdin=stdin,
            forks_jobs=self.forks_jobs and args[0] != "faults",
        )

    def run(self, *args, stdin="", code=0, cwd=None, env=None):
        """Asserts the exit code, unless `code` is None, and that nothing ended in a traceback."""
        if self._can_fork(args[0], env or {}):
            process = self.fork(*args, cwd=cwd, env=env, stdin=stdin)
            out, err = process.communicate(timeout=120)
        else:
            process = self.start(*args, stdin=subprocess.PIPE, cwd=cwd, env=env)
            out, err = process.communicate(stdin, timeout=120)
        ended = process.returncode
        assert "\nTraceback (most recent" not in f"\n{err}", err
        assert self.expects_bug or "a bug in woodlot" not in err, err + self._bug_logs()
        assert code in (None, ended), f"{args} exited {ended}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, ended, out, err)

    def _bug_logs(self):
        return "".join(log.read_text() for log in self.fleet.glob("bugs/*"))

    @property
    def runs_this_checkout(self):
        """False once a test has put another install on PATH."""
        program = self.bin / "woodlot"
        return program.is_symlink() and program.readlink() in (VENV_BIN / "woodlot", self._forking_woodlot)

    def fork_commands_from_ssh(self):
        script = forking_woodlot_script(VENV_BIN / "woodlot")
        Folder(self, self.root).write(self._forking_woodlot, script, executable=True)
        (self.bin / "woodlot").unlink()
        self.provide("woodlot", self._forking_woodlot)

    def _can_fork(self, program, env):
        """Not for another install, nor with a variable that Python reads as it starts."""
        if program in ("faults", "sabotaged"):
            return True
        return (
            program in _FORKED
            and self.forks
            and self.runs_this_checkout
            and not needs_new_interpreter(self.env | env)
        )

    def tmux(self, *args, code=0):
        return self.run("tmux", *args, code=code).stdout

    def terminal(self, command, cwd, size=(120, 50)):
        return Terminal(self, command, cwd, size)

    def registry(self):
        return json.loads((self.fleet / "registry.json").read_text())

    def events(self, name=None):
        logged = map(json.loads, (self.fleet / "events.jsonl").read_text().splitlines())
        return [event for event in logged if name in (None, event["feature"])]

    def archive(self):
        path = self.fleet / "archive.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def processes(self):
        """Everything that this world has started and that is still running."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home) and process.pid != os.getpid():
                    yield process

    def command_lines(self):
        """By process, less those that end while they are read."""
        found = {}
        for process in self.processes():
            with suppress(psutil.Error):
                found[process] = process.cmdline()
        return found

    def running(self, *command):
        """Whether a process of this world has that command line."""
        return list(command) in self.command_lines().values()

    def kill_everything(self):
        for _ in range(3):  # one may start another as it goes
            if not (running := list(self.processes())):
                return
            # All are stopped first, so that none lives to record another's death.
            for act, process in product((psutil.Process.suspend, psutil.Process.kill), running):
                with suppress(psutil.Error):
                    act(process)

    def close(self):
        log = self.fleet / "supervisor.log"
        said = log.read_text() if log.exists() else ""
        if os.environ.get("WOODLOT_TEST_GENTLY"):  # so that they write what scripts/coverage has measured
            for process in (running := list(self.processes())):
                with suppress(psutil.Error):
                    process.terminate()
            psutil.wait_procs(running, timeout=3)
        self.kill_everything()
        shutil.rmtree(self.scratch, ignore_errors=True)
        assert "Traceback" not in said, said
        assert self.expects_bug or not self._bug_logs(), self._bug_logs()
