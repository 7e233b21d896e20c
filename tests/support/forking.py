"""Starting woodlot by forking a process that has imported it, since imports are most of a command's time.

Each command is still a process of its own, with its own session, folder, environment and pipes.
The server is apart from pytest because a fork is only safe where no thread runs.
"""

import atexit
import importlib
import json
import os
import pkgutil
import selectors
import signal
import socket
import subprocess
import sys
import threading
import traceback
from functools import cache

_starting = threading.Lock()


@cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, str(theirs.fileno())],
        env={"LANG": "C.UTF-8"},
        stdin=subprocess.PIPE,  # closes when pytest ends, however it does
        stdout=subprocess.PIPE,  # Python's streams remember what kind of file they began on
        stderr=subprocess.PIPE,
        pass_fds=[theirs.fileno()],
    )
    atexit.register(process.communicate)
    return ours


class Forked:
    """A running command, with as much of `Popen` as the tests use. `entry` is the module whose `main` runs."""

    def __init__(self, entry, args, *, cwd, env, stdin=""):
        (read_in, write_in), (read_out, write_out), (read_err, write_err) = (os.pipe() for _ in range(3))
        self._socket, theirs = socket.socketpair()
        with _starting:
            socket.send_fds(_server(), [b"run"], [theirs.fileno(), read_in, write_out, write_err])
        for descriptor in (theirs.detach(), read_in, write_out, write_err):
            os.close(descriptor)
        self._socket.sendall(json.dumps([entry, args, str(cwd), env]).encode() + b"\n")
        threading.Thread(target=_feed, args=(write_in, os.fsencode(stdin)), daemon=True).start()
        self._line, self._outputs = self._socket.makefile("rb", buffering=0), [read_out, read_err]
        self.args, self.pid, self.returncode = args, int(self._line.readline()), None

    def poll(self, patience=0):
        if self.returncode is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._line, selectors.EVENT_READ)
                if selector.select(patience):
                    self.returncode = int(self._line.readline())
        return self.returncode

    def communicate(self, timeout=None):
        with self._socket, self._line:
            out, err = _drain(self._outputs, timeout)
            assert self.poll(timeout) is not None, f"{self.args} has not ended"
        return os.fsdecode(out), os.fsdecode(err)


def _feed(descriptor, data):
    with open(descriptor, "wb", buffering=0) as pipe:
        try:
            pipe.write(data)
        except BrokenPipeError:
            return


def _drain(descriptors, timeout):
    read = dict.fromkeys(descriptors, b"")
    with selectors.DefaultSelector() as selector:
        for descriptor in descriptors:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(timeout)
            assert ready, f"no output or exit for {timeout} s: {list(read.values())}"
            for key, _ in ready:
                read[key.fd] += (data := os.read(key.fd, 1 << 20))
                if not data:
                    selector.unregister(key.fd)
                    os.close(key.fd)
    return read.values()


def _serve(requests):
    import gc

    import msgspec

    import woodlot.cli
    import woodlot.operations
    from woodlot.model.features.record import Feature
    from woodlot.model.settings.config import Config

    for package in (woodlot.cli, woodlot.operations):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in ("psutil", "tempfile", "hashlib", "tomllib", "rich.cells"):
        importlib.import_module(name)
    for record in (Feature, Config):
        msgspec.json.Decoder(record)  # msgspec keeps what it has made of their annotations
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with selectors.SelectSelector() as selector:
        selector.register(requests, selectors.EVENT_READ)
        selector.register(0, selectors.EVENT_READ)
        while all(key.fd != 0 for key, _ in selector.select()):
            _, descriptors, _, _ = socket.recv_fds(requests, 16, 4)
            if os.fork() == 0:
                requests.close()
                _wait_on_command(*descriptors)
            for descriptor in descriptors:
                os.close(descriptor)


def _wait_on_command(line, *standard):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(line, "rb", closefd=False) as reader:
        entry, args, cwd, env = json.loads(reader.readline())
    if (command := os.fork()) == 0:
        os.setsid()
        os.write(line, b"%d\n" % os.getpid())
        os.close(line)
        _become(entry, args, cwd, env, standard)
    for descriptor in standard:
        os.close(descriptor)
    ended = os.waitid(os.P_PID, command, os.WEXITED | os.WNOWAIT)
    os.write(line, b"%d\n" % (ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status))
    os.read(line, 1)  # the pid stays taken for as long as the test may signal it
    os.waitpid(command, 0)
    os._exit(0)


def _become(entry, args, cwd, env, standard):
    code = 1
    try:
        for number, descriptor in enumerate(standard):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = args
        importlib.import_module(entry).main()
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    _serve(socket.socket(fileno=int(sys.argv[1])))
