"""Asking the fork server (fork_server.py) to start a process.

A host starts this module in place of woodlot, once for each command, so it imports only what is built into Python.
"""

import _socket
import marshal
import os
import sys

# A message to the server begins with one of these bytes.
START = b"s"
START_ATTACHED = b"a"  # the process is killed if its caller ends first
COMPILE_PATTERNS = b"p"


class ForkedProcess:
    """A process that the fork server has started, with a part of the interface of `Popen`.

    It runs the `main` of `module`, with `args` as `sys.argv` and the three descriptors in `streams` as its standard
    input, output and error. With `forks_jobs`, the background jobs that it starts are forked too.
    """

    def __init__(self, address, module, args, *, cwd, env, streams, forks_jobs, attached=False):
        # Over this connection the request goes out, and the pid and later the exit code come back.
        self._connection, server_end = _socket.socketpair()
        send_message(address, START_ATTACHED if attached else START, [server_end.fileno(), *streams])
        server_end.close()
        self._connection.sendall(marshal.dumps((module, list(args), str(cwd), dict(env), forks_jobs)))

        self.args = args
        self.pid = self._read_number()
        self.returncode = None

    def poll(self, timeout=0):
        """Return the exit code, or None if the process is still running after `timeout` seconds."""
        if self.returncode is None:
            self._connection.settimeout(timeout)
            try:
                self.returncode = self._read_number()
            except (BlockingIOError, TimeoutError):
                return None
        return self.returncode

    def wait(self):
        return self.poll(timeout=None)

    def close(self):
        """Give up the pid. Until then no other process gets it, so it is safe to signal."""
        self._connection.close()

    def _read_number(self):
        data = self._connection.recv(4)
        assert data, "the fork server has ended"
        return int.from_bytes(data, signed=True)


def encode_number(number):
    return number.to_bytes(4, signed=True)


def send_message(address, message, descriptors=()):
    """Send one datagram to the server, with copies of these file descriptors."""
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.sendmsg([message], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)], 0, address)
    finally:
        sender.close()


def needs_new_interpreter(env):
    """Whether `env` differs from the server's environment in a variable that Python reads as it starts."""
    if env.get("LANG") != "C.UTF-8":
        return True
    return any(name.startswith(("PYTHON", "LC_")) for name in env)


def run_woodlot_on_host(address, real_woodlot):
    """Act as a host's `woodlot`: fork a command that has come over ssh, and start the real program for any other.

    An agent or a script always gets the real one, since a forked process would be outside its sandbox.
    """
    started_by_woodlot = any(name.startswith("WOODLOT_") for name in os.environ)
    straight_from_ssh = "SSH_CONNECTION" in os.environ and not started_by_woodlot
    if not straight_from_ssh or os.isatty(0) or needs_new_interpreter(os.environ):
        os.execv(real_woodlot, [real_woodlot, *sys.argv[1:]])

    command = ForkedProcess(
        address,
        "woodlot.cli.main",
        sys.argv,
        cwd=os.getcwd(),
        env=os.environ,
        streams=[0, 1, 2],
        forks_jobs=True,
        attached=True,
    )
    code = command.wait()
    if code < 0:
        os.kill(os.getpid(), -code)  # so that ssh sees the signal that ended the command
    os._exit(code)
