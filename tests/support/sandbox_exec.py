"""A stand-in for macOS's `sandbox-exec`, which enforces the model of a profile on Linux.

Like the real one, it becomes the command, goes by path, refuses with EPERM, mounts nothing, and cannot nest. A seccomp
filter holds each system call that takes a path until a second process has asked the model about it.
"""

import ctypes
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import sys

from support.seatbelt_model import read_command_line

_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000  # seccomp's actions
_RECEIVE, _SEND = 0xC0502100, 0xC0182101  # the ioctls of its listener
_NOTIFICATION = struct.Struct("QIIiIQ6Q")  # id, pid, flags, call, architecture, address, arguments
_RESPONSE = struct.Struct("QqiI")  # id, value, error, flags
_CONTINUE = 1
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100

# Each call's name, and a function that returns the operations that it needs, each with its path.
# A call that this architecture lacks is passed over.
_CALLS = {
    "open": lambda call: call.opening(call.path(0), call.args[1]),
    "openat": lambda call: call.opening(call.path_at(0), call.args[2]),
    "creat": lambda call: call.opening(call.path(0), os.O_CREAT | os.O_WRONLY),
    "truncate": lambda call: _on_existing("file-write-data", call.path(0)),
    "stat": lambda call: _on_existing("file-read-metadata", call.path(0)),
    "lstat": lambda call: _on_existing("file-read-metadata", call.path(0, follow=False)),
    "newfstatat": lambda call: _on_existing("file-read-metadata", call.path_at(0, flags=3)),
    "statx": lambda call: _on_existing("file-read-metadata", call.path_at(0, flags=2)),
    "access": lambda call: _testing(call.path(0), call.args[1]),
    "faccessat": lambda call: _testing(call.path_at(0), call.args[2]),
    "faccessat2": lambda call: _testing(call.path_at(0, flags=3), call.args[2]),
    "mkdir": lambda call: _creating(call.path(0, follow=False)),
    "mkdirat": lambda call: _creating(call.path_at(0, follow=False)),
    "mknodat": lambda call: _creating(call.path_at(0, follow=False)),
    "symlink": lambda call: _creating(call.path(1, follow=False)),
    "symlinkat": lambda call: _creating(call.path_at(1, follow=False)),
    "link": lambda call: _linking(call.path(0, follow=False), call.path(1, follow=False)),
    "linkat": lambda call: _linking(call.path_at(0, follow=False), call.path_at(2, follow=False)),
    "unlink": lambda call: _on_existing("file-write-unlink", call.path(0, follow=False)),
    "rmdir": lambda call: _on_existing("file-write-unlink", call.path(0, follow=False)),
    "unlinkat": lambda call: _on_existing("file-write-unlink", call.path_at(0, follow=False)),
    "rename": lambda call: _moving(call.path(0, follow=False), call.path(1, follow=False)),
    "renameat": lambda call: _moving(call.path_at(0, follow=False), call.path_at(2, follow=False)),
    "renameat2": lambda call: _moving(call.path_at(0, follow=False), call.path_at(2, follow=False)),
    "chmod": lambda call: _on_existing("file-write-mode", call.path(0)),
    "fchmodat": lambda call: _on_existing("file-write-mode", call.path_at(0)),
    "utimensat": lambda call: _on_existing("file-write-mode", call.path_at(0, flags=3)),
    "connect": lambda call: _on_existing("network-outbound", call.socket_path()),
    "bind": lambda call: _creating(call.socket_path()),
}
# These would get past the filter. A program that is told that they are missing uses the calls above.
_MISSING_CALLS = ("io_uring_setup", "openat2")


def _on_existing(operation, path):
    return [(operation, path)] if os.path.lexists(path) else []


def _creating(path):
    is_possible = not os.path.lexists(path) and os.path.isdir(os.path.dirname(path))
    return [("file-write-create", path)] if is_possible else []


def _testing(path, mode):
    return _on_existing("file-write-data" if mode & os.W_OK else "file-read-metadata", path)


def _linking(old, new):
    return _on_existing("file-write-data", old) + _creating(new)


def _moving(old, new):
    return _on_existing("file-write-unlink", old) + _on_existing("file-write-unlink", new) + _creating(new)


class _Call:
    """A system call that a process is waiting in."""

    def __init__(self, pid, args):
        self.pid = pid
        self.args = args

    def opening(self, path, flags):
        if not os.path.lexists(path):
            return _creating(path) if flags & os.O_CREAT else []
        if flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC):
            return [("file-write-data", path)]
        return [("file-read-data", path)]

    def path(self, index, *, follow=True):
        """Return the real path that an argument names."""
        return self._real(_AT_FDCWD, self._text(self.args[index]), follow)

    def path_at(self, index, *, follow=True, flags=None):
        """Like `path`, for a folder's descriptor and the argument after it. `flags` is the index of AT_ flags."""
        if flags is not None:
            follow = not self.args[flags] & _AT_SYMLINK_NOFOLLOW
        descriptor = ctypes.c_int(self.args[index]).value
        return self._real(descriptor, self._text(self.args[index + 1]), follow)

    def socket_path(self):
        address = self._read(self.args[1], self.args[2])
        if int.from_bytes(address[:2], sys.byteorder) != socket.AF_UNIX:
            return ""
        name = address[2:].partition(b"\0")[0]
        if not name:
            raise _NoAbstractSockets
        return self._real(_AT_FDCWD, os.fsdecode(name), follow=True)

    def _real(self, descriptor, name, follow):
        """Return the real path of a name, or "" for one that a profile has no say in."""
        # Claude Code names a file by the descriptor of its folder.
        in_open_folder = re.fullmatch(r"/proc/self/fd/(\d+)/(.+)", name)
        if in_open_folder:
            descriptor, name = int(in_open_folder[1]), in_open_folder[2]
        if not name or name.startswith("/proc/"):
            return ""
        if name.startswith("/dev/"):  # its links would lead to this process's own streams
            return os.path.normpath(name)

        start = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
        path = os.path.join(f"/proc/{self.pid}/{start}", name)
        if follow:
            return os.path.realpath(path)
        folder, last = os.path.split(path.rstrip("/") or "/")
        return os.path.normpath(os.path.join(os.path.realpath(folder), last))

    def _text(self, address):
        return os.fsdecode(self._read(address, 4096).partition(b"\0")[0]) if address else ""

    def _read(self, address, size):
        memory = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


class _NoAbstractSockets(Exception):
    """A process has used a kind of socket that macOS lacks."""


def _error_for(profile, name, call):
    """Return the error that a call gets, or 0 if it may go ahead."""
    try:
        needed = _CALLS[name](call)
    except _NoAbstractSockets:
        return errno.ENOENT
    except (FileNotFoundError, ProcessLookupError):  # the process has been killed
        return errno.EPERM
    except OSError as error:
        assert error.errno == errno.EIO, error  # a bad address, which the kernel refuses itself
        return 0
    return 0 if all(profile.allows(operation, path) for operation, path in needed) else errno.EPERM


def enforce():
    """Answer for each held call, until no process is left in the sandbox. The job comes over standard input."""
    with socket.socket(fileno=0) as channel:
        _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
        if not descriptors:
            return
        job = json.load(channel.makefile())
    profile, _ = read_command_line(job["words"])

    listener = descriptors[0]
    poller = select.poll()
    poller.register(listener, select.POLLIN)
    while not poller.poll()[0][1] & select.POLLHUP:
        try:
            notification = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size))
        except FileNotFoundError:  # a signal has interrupted the call
            continue
        call_id, pid, _, number, _, _, *args = _NOTIFICATION.unpack(notification)
        error = _error_for(profile, job["names"][str(number)], _Call(pid, args))
        try:
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(call_id, 0, -error, 0 if error else _CONTINUE))
        except FileNotFoundError:
            continue


def _start_enforcer(channel):
    """Start the second process, so that it is no child of this one and carries none of its variables."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    os.setsid()
    if os.fork():
        os._exit(0)

    os.chdir("/")
    os.dup2(channel.fileno(), 0)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    os.execve(sys.executable, [sys.executable, "-IS", sys.argv[0], "--enforce"], {})


def _install_filter():
    """Have the kernel hold this process's calls. Return the listener, or None, and each call's name by its number."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))

    names = {}
    for name in (*_CALLS, *_MISSING_CALLS):
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        if number >= 0:
            action = _NOTIFY if name in _CALLS else _FAIL | errno.ENOSYS
            assert seccomp.seccomp_rule_add(context, action, number, 0) == 0, name
            names[number] = name

    if seccomp.seccomp_load(context) != 0:  # the kernel allows one listener
        return None, names
    return seccomp.seccomp_notify_fd(context), names


def main():
    words = sys.argv[1:]
    if words == ["--enforce"]:
        enforce()
        return

    _, command = read_command_line(words)
    ours, theirs = socket.socketpair()
    _start_enforcer(theirs)
    listener, names = _install_filter()
    if listener is None:
        print("sandbox-exec: sandbox_apply: Operation not permitted", file=sys.stderr)
        sys.exit(71)

    socket.send_fds(ours, [b"."], [listener])
    ours.sendall(json.dumps({"words": words, "names": names}).encode())
    ours.close()
    os.close(listener)

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)
