"""A process that has imported woodlot, and forks itself to run a command or a background job.

It is apart from pytest because a fork is only safe where no thread runs. forking.py starts it, and fork_client.py
talks to it. It ends when its standard input closes.
"""

import gc
import importlib
import marshal
import os
import pkgutil
import re
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass

import msgspec

import woodlot.cli
import woodlot.clients
import woodlot.operations
from support import fork_client, process_title
from support.fork_client import ForkedProcess, encode_number
from woodlot.model.features.record import Feature
from woodlot.model.settings.config import Config
from woodlot.model.supervisor.jobs import Job
from woodlot.system import processes, programs, scripts

_BACKGROUND = "woodlot.background"
_JOB_PREFIX = [*programs.PYTHON, "-m", _BACKGROUND]
# woodlot imports these only when it needs them.
_LATE_IMPORTS = """
    concurrent.futures.thread difflib encodings.utf_8_sig hashlib psutil rich.cells tempfile tomllib
    woodlot.background.jobs woodlot.system.script_monitor support.command_loop
""".split()
_MAX_MESSAGE = 1 << 16


def main():
    _import_woodlot()
    server = Server(address=sys.argv[1])
    print("ready", flush=True)
    server.serve()


def _import_woodlot():
    for package in (woodlot.cli, woodlot.clients, woodlot.operations):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in _LATE_IMPORTS:
        importlib.import_module(name)
    for record in (Feature, Config):
        msgspec.json.Decoder(record)  # msgspec keeps what it has made of their annotations
    gc.freeze()


@dataclass
class Child:
    pid: int
    connection: int | None  # to its caller, until the caller closes it
    attached: bool
    ended: bool = False


class Server:
    """Forks a child for each request, and sends the child's exit code to its caller."""

    def __init__(self, address):
        self.address = address
        self.children = []
        self.messages = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.messages.bind(address)

        # A byte arrives in this pipe whenever a child ends.
        self.wake_read, self.wake_write = os.pipe()
        os.set_blocking(self.wake_write, False)
        signal.set_wakeup_fd(self.wake_write, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

        self.poller = select.poll()
        for descriptor in (sys.stdin, self.messages, self.wake_read):
            self.poller.register(descriptor, select.POLLIN)

    def serve(self):
        while True:
            ready = {descriptor for descriptor, _ in self.poller.poll()}
            if sys.stdin.fileno() in ready:
                return
            if self.wake_read in ready:
                os.read(self.wake_read, 1024)
            for child in list(self.children):
                self._follow(child, caller_left=child.connection in ready)
            if self.messages.fileno() in ready:
                self._take_message()

    def _follow(self, child, *, caller_left):
        """Report a child's end to its caller. Its pid is freed only once the caller can no longer signal it."""
        if caller_left:
            self.poller.unregister(child.connection)
            os.close(child.connection)
            child.connection = None
            if child.attached:
                os.kill(child.pid, signal.SIGKILL)

        if not child.ended:
            code = _exit_code(child.pid)
            child.ended = code is not None
            if child.ended and child.connection is not None:
                with suppress(OSError):  # the caller has just left
                    os.write(child.connection, encode_number(code))

        if child.ended and child.connection is None:
            os.waitpid(child.pid, 0)
            self.children.remove(child)

    def _take_message(self):
        message, descriptors, _, _ = socket.recv_fds(self.messages, _MAX_MESSAGE, 4)
        if message.startswith(fork_client.COMPILE_PATTERNS):
            for pattern, flags in marshal.loads(message[1:]):
                re.compile(pattern, flags)
            return

        connection, *streams = descriptors
        pid = os.fork()
        if pid == 0:
            self._release_in_child()
            _run_child(self.address, connection, streams)

        for descriptor in streams:
            os.close(descriptor)
        self.children.append(Child(pid, connection, attached=message == fork_client.START_ATTACHED))
        self.poller.register(connection, select.POLLHUP)

    def _release_in_child(self):
        """Drop the signal handler and the descriptors that a new child has inherited."""
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self.messages.close()
        os.close(self.wake_read)
        os.close(self.wake_write)
        for child in self.children:
            if child.connection is not None:
                os.close(child.connection)


def _exit_code(pid):
    """Return a child's exit code as `Popen` gives it, or None if it is running. The pid stays taken."""
    status = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    if status is None:
        return None
    if status.si_code == os.CLD_EXITED:
        return status.si_status
    return -status.si_status


def _run_child(address, connection, streams):
    """Turn a new child into the process that was asked for, and exit as Python would. This never returns."""
    inherited_patterns = set(re._cache)
    code = 1
    try:
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        _run_request(address, connection)
        code = 0
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        else:
            code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
            _share_patterns(address, set(re._cache) - inherited_patterns)
        finally:
            os._exit(code)


def _run_request(address, connection):
    """Read a request, answer with this process's pid, and run what it names."""
    with open(connection, "r+b", buffering=0) as caller:
        with open(connection, "rb", closefd=False) as reader:
            try:
                module, args, cwd, env, forks_jobs = marshal.load(reader)
            except EOFError:
                sys.exit(1)  # the caller was killed while it asked
        os.setsid()
        if module in (_BACKGROUND, scripts.MONITOR):
            process_title.replace(args, env)  # woodlot and the tests find such a process by these
        with suppress(BrokenPipeError):  # a real child outlives a caller that is killed, too
            caller.write(encode_number(os.getpid()))

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    if forks_jobs and process_title.SUPPORTED:
        _fork_jobs_too(address)

    if module == _BACKGROUND:
        sys.argv = [_BACKGROUND, *args[len(_JOB_PREFIX) :]]
        runpy.run_module(_BACKGROUND, run_name="__main__")
    else:
        sys.argv = args
        importlib.import_module(module).main()


def _share_patterns(address, cache_keys):
    """Have the server compile the regular expressions that this child had to, so that later children need not."""
    patterns = [(pattern, int(flags)) for _, pattern, flags in cache_keys]
    message = fork_client.COMPILE_PATTERNS + marshal.dumps(patterns)
    if patterns and len(message) <= _MAX_MESSAGE:
        fork_client.send_message(address, message)


class ForkedMonitor(ForkedProcess):
    """A script's monitor that the server has forked, with pipes to it as `Popen` has."""

    def __init__(self, address, env, log):
        input_read, input_write = os.pipe()
        output_read, output_write = os.pipe()
        args = [*programs.PYTHON, "-m", scripts.MONITOR]
        streams = [input_read, output_write, log.fileno()]
        super().__init__(address, scripts.MONITOR, args, cwd="/", env=env, streams=streams, forks_jobs=False)
        os.close(input_read)
        os.close(output_write)
        self.stdin = os.fdopen(input_write, "wb")
        self.stdout = os.fdopen(output_read, "rb")
        self._waiting = threading.Lock()

    def wait(self):
        with self._waiting:  # two threads may wait, and the exit code comes only once
            return super().wait()


def _fork_jobs_too(address):
    """Make this process get its jobs and scripts' monitors from the server, and not start a new Python for each."""
    real_detach = programs.detach
    real_start_job = programs.start_job
    real_start_monitor = scripts.start_monitor

    def can_fork(args, env):
        is_job = list(args[: len(_JOB_PREFIX)]) == _JOB_PREFIX
        return is_job and not fork_client.needs_new_interpreter(env)

    def fork_job(args, env, log):
        words = [str(word) for word in args]
        variables = {name: str(value) for name, value in env.items()}
        with open(os.devnull, "rb") as no_input, log.open("ab") as output:
            streams = [no_input.fileno(), output.fileno(), output.fileno()]
            return ForkedProcess(
                address, _BACKGROUND, words, cwd="/", env=variables, streams=streams, forks_jobs=True
            )

    def detach(args, *, env, log):
        if not can_fork(args, env):
            return real_detach(args, env=env, log=log)
        with programs.timed(args):
            job = fork_job(args, env, log)
        process = processes.identify(job.pid)
        job.close()
        return process

    def start_job(args, *, env, log):
        # An agent's set-up must be a child of its runner.
        if Job.SET_UP in args or not can_fork(args, env):
            return real_start_job(args, env=env, log=log)
        return fork_job(args, env, log)

    def start_monitor(env, log):
        if fork_client.needs_new_interpreter(env):
            return real_start_monitor(env, log)
        return ForkedMonitor(address, env, log)

    programs.detach = detach
    programs.start_job = start_job
    scripts.start_monitor = start_monitor
