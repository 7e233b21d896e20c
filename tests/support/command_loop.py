"""A forked process that runs one of woodlot's commands after another, for as long as they succeed.

Its standard input is a socket. Each request on it comes with the command's three streams, and is answered once the
command has succeeded. If the command fails, or leaves a file open or a thread running, the process ends instead, with
the command's exit code.
"""

import marshal
import os
import socket
import sys
import tempfile
import threading

import woodlot.cli.main
from woodlot.system import git, programs

_MAX_REQUEST = 1 << 20
# The fork server imports this module last.
_CACHED_FUNCTIONS = {
    member
    for name, module in sys.modules.items()
    if name.startswith("woodlot.")
    for member in vars(module).values()
    if callable(member) and hasattr(member, "cache_clear")
}


def main():
    requests = socket.socket(fileno=os.dup(0))
    nowhere = os.open(os.devnull, os.O_RDWR)
    held_at_first = _files_and_threads()
    while True:
        request, streams, _, _ = socket.recv_fds(requests, _MAX_REQUEST, 3)
        if not request:
            return
        _use_streams(streams)
        for descriptor in streams:
            os.close(descriptor)

        _run(*marshal.loads(request))
        if _files_and_threads() != held_at_first:
            return

        _use_streams([nowhere] * 3)  # so that the test sees the end of the output
        os.chdir("/")
        requests.send(b"succeeded")


def _files_and_threads():
    """Return how many files this process has open, and how many threads it has."""
    return len(os.listdir("/proc/self/fd")), threading.active_count()


def _use_streams(descriptors):
    """Make these the standard input, output and error."""
    sys.stdout.flush()
    sys.stderr.flush()
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)


def _run(args, cwd, env):
    """Run a command with nothing remembered from the last. Raise SystemExit if it fails."""
    for function in _CACHED_FUNCTIONS:
        function.cache_clear()
    git._cached_outputs.clear()
    programs.listeners.clear()
    tempfile.tempdir = None
    sys.argv = args
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    try:
        woodlot.cli.main.main()
    except SystemExit as end:
        if end.code:
            raise
