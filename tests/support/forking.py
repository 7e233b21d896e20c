"""Starting woodlot's commands by forking a process that has imported it, since imports are most of their time.

A `ForkedCommand` is a process of its own, with its own session, folder, environment and pipes. The process that forks
is fork_server.py. A `LoopedCommand` saves the fork too, which halves the remaining time: see command_loop.py.
"""

import atexit
import marshal
import os
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from support.fork_client import ForkedProcess

_TESTS = Path(__file__).parents[1]
_server_lock = threading.Lock()
_idle_loops = []


def server_address():
    """Return the path of the fork server's socket. The first call starts the server."""
    with _server_lock:
        return _start_server()


@cache
def _start_server():
    folder = tempfile.mkdtemp(prefix="wl")
    address = f"{folder}/socket"
    program = f"import sys; sys.path.append({str(_TESTS)!r}); from support.fork_server import main; main()"
    server = subprocess.Popen(
        [sys.executable, "-P", "-c", program, address],
        env={"LANG": "C.UTF-8"},
        stdin=subprocess.PIPE,  # closes when pytest ends, however it does
        stdout=subprocess.PIPE,  # Python's streams remember what kind of file they began on
        stderr=subprocess.PIPE,
    )
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(server.communicate)
    assert server.stdout.readline(), server.stderr.read().decode()
    return address


def forking_woodlot_script(real_woodlot):
    """Return the text of a `woodlot` program for a host, which forks the commands that come over ssh."""
    return (
        f"#!{sys.executable} -IS\n"
        f"import sys\nsys.path.append({str(_TESTS)!r})\n"
        "from support.fork_client import run_woodlot_on_host\n"
        f"run_woodlot_on_host({server_address()!r}, {str(real_woodlot)!r})\n"
    )


class ForkedCommand(ForkedProcess):
    """A forked process that is given `stdin` as its input, and whose output the test reads."""

    def __init__(self, module, args, *, cwd, env, stdin, forks_jobs):
        stdin_read, stdin_write = os.pipe()
        self._stdout, stdout_write = os.pipe()
        self._stderr, stderr_write = os.pipe()
        streams = [stdin_read, stdout_write, stderr_write]
        super().__init__(
            server_address(), module, args, cwd=cwd, env=env, streams=streams, forks_jobs=forks_jobs
        )
        for descriptor in streams:
            os.close(descriptor)

        if stdin:
            threading.Thread(target=_write_all, args=(stdin_write, os.fsencode(stdin)), daemon=True).start()
        else:
            os.close(stdin_write)

    def communicate(self, timeout=None):
        """Wait for the command to end, and return its output and its error output."""
        try:
            stdout, stderr = _read_all([self._stdout, self._stderr], timeout)
            assert self.poll(timeout) is not None, f"{self.args} has not ended"
        finally:
            self.close()
        return os.fsdecode(stdout), os.fsdecode(stderr)


class _Loop:
    """A process that runs command_loop.py, and the socket to it."""

    def __init__(self):
        self.requests, its_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with its_end, open(os.devnull, "wb") as nowhere:
            streams = [its_end.fileno(), nowhere.fileno(), nowhere.fileno()]
            self.process = ForkedProcess(
                server_address(),
                "support.command_loop",
                [],
                cwd="/",
                env={},
                streams=streams,
                forks_jobs=True,
                attached=True,
            )

    def close(self):
        """End the process."""
        self.requests.close()
        self.process.close()


class LoopedCommand:
    """A command that takes no input, in a process that may have run others. `communicate` is that of `Popen`."""

    def __init__(self, args, *, cwd, env):
        try:
            self._loop = _idle_loops.pop()
        except IndexError:
            self._loop = _Loop()
        self.returncode = None

        self._stdout, stdout_write = os.pipe()
        self._stderr, stderr_write = os.pipe()
        streams = [os.open(os.devnull, os.O_RDONLY), stdout_write, stderr_write]
        request = marshal.dumps(([str(word) for word in args], str(cwd), env))
        socket.send_fds(self._loop.requests, [request], streams)
        for descriptor in streams:
            os.close(descriptor)

    def communicate(self, timeout):
        loop = self._loop
        goes_on = False
        try:
            stdout, stderr = _read_all([self._stdout, self._stderr], timeout)
            loop.requests.settimeout(timeout)
            goes_on = bool(loop.requests.recv(16))
            self.returncode = 0 if goes_on else loop.process.poll(timeout)
            assert self.returncode is not None, "the command has not ended"
        finally:
            if goes_on:
                _idle_loops.append(loop)
            else:
                loop.close()
        return os.fsdecode(stdout), os.fsdecode(stderr)


def _write_all(descriptor, data):
    """Write to a pipe and close it. The reader need not take everything."""
    with open(descriptor, "wb", buffering=0) as pipe, suppress(BrokenPipeError):
        pipe.write(data)


def _read_all(descriptors, timeout):
    """Read each pipe to its end, close it, and return what came from each."""
    output = dict.fromkeys(descriptors, b"")
    with selectors.DefaultSelector() as selector:
        for descriptor in descriptors:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(timeout)
            assert ready, f"no output or exit for {timeout} s: {list(output.values())}"
            for key, _ in ready:
                data = os.read(key.fd, 1 << 16)
                output[key.fd] += data
                if not data:
                    selector.unregister(key.fd)
                    os.close(key.fd)
    return output.values()
