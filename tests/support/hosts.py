"""Another machine: a real sshd on loopback with a HOME of its own, behind a line that can be cut, frozen or slowed."""

import getpass
import os
import queue
import shlex
import socket
import subprocess
import threading
import time
from contextlib import suppress

import psutil

from support.project import Folder, Project
from support.requirements import find_server
from support.waiting import until
from support.world import World

_SSHD = """
ListenAddress 127.0.0.1:{port}
HostKey {root}/host-key
AuthorizedKeysFile {root}/key.pub
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
PasswordAuthentication no
KbdInteractiveAuthentication no
KexAlgorithms curve25519-sha256
MaxSessions 100
LogLevel VERBOSE
SetEnv HOME={home} SHELL=/bin/sh
"""
_SSH = """
Host {name}
  HostName 127.0.0.1
  Port {port}
  User {user}
  IdentityFile {root}/key
  IdentitiesOnly yes
  UserKnownHostsFile {root}/known
  StrictHostKeyChecking yes
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Line:
    """Carries TCP to a port. `delay` is added to each round trip."""

    def __init__(self, to_port, delay=0):
        self.to_port, self.delay = to_port, delay
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.up, self.flowing = True, threading.Event()
        self.connections = self.sent = 0  # so far, and bytes towards the host
        self._open = set()
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.up = False
        for end in list(self._open):
            self._drop(end)

    def freeze(self):
        self.flowing.clear()

    def restore(self):
        self.up = True
        self.flowing.set()

    def close(self):
        self._drop(self.listener)
        self.cut()
        self.flowing.set()

    def _drop(self, end):
        self._open.discard(end)
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError), self.listener:
            while near := self.listener.accept()[0]:
                if not self.up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.to_port))
                self.connections += 1
                self._open |= {near, far}
                for source, sink in ((near, far), (far, near)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    under_way = queue.SimpleQueue()
                    threading.Thread(
                        target=self._read, args=(source, under_way, source is near), daemon=True
                    ).start()
                    threading.Thread(target=self._write, args=(sink, under_way), daemon=True).start()

    def _read(self, source, under_way, counted):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.sent += len(data) * counted
                under_way.put((time.monotonic() + self.delay / 2, data))
        under_way.put(None)

    def _write(self, sink, under_way):
        with suppress(OSError):
            for due, data in iter(under_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                self.flowing.wait()
                sink.sendall(data)
        self._drop(sink)


class Box:
    """`desk` is the world whose `ssh` knows it by `name`."""

    def __init__(self, desk, name="box", delay=0):
        sshd = find_server("sshd", "/usr/sbin:/usr/local/sbin")
        (root := desk.root / name).mkdir()
        self.name, self.desk, self.world = name, desk, World(root, forks_jobs=desk.forks_jobs)
        if desk.forks_jobs and desk.runs_this_checkout:
            self.world.fork_commands_from_ssh()
        self.home = Folder(self.world, self.world.home)
        (self.world.home / ".gitconfig").unlink()
        for key in ("key", "host-key"):
            desk.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key)
        (root / "sshd.conf").write_text(
            _SSHD.format(port=(port := free_port()), root=root, home=self.world.home)
        )
        command = [sshd, "-D", "-f", root / "sshd.conf", "-E", root / "sshd.log"]
        if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):  # as root it needs that folder
            private = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", private, "sh", *command]
        self._sshd = subprocess.Popen(command, env={"PATH": "/usr/bin:/bin"})
        until(lambda: "Server listening" in self.log(), self.log)
        self.line = Line(port, delay)
        (root / "known").write_text(f"[127.0.0.1]:{self.line.port} {(root / 'host-key.pub').read_text()}")
        with (desk.root / "ssh.conf").open("a") as config:
            config.write(_SSH.format(name=name, port=self.line.port, user=getpass.getuser(), root=root))
        # ssh goes by the user database for its config, not by HOME.
        wrapper = f'#!/bin/sh\nexec /usr/bin/ssh -F {desk.root}/ssh.conf "$@"\n'
        Folder(desk, desk.bin).write("ssh", wrapper, executable=True)
        self.write_profile()

    def write_profile(self):
        """Only a login shell has the world's PATH. Like many, it prints something."""
        variables = shlex.join(f"{name}={value}" for name, value in self.world.env.items())
        self.home.write(".profile", f"printf 'Welcome {{'\nexport {variables}\n")
        self.home.write(".bashrc", "echo You have mail\n")

    def log(self):
        return log.read_text() if (log := self.world.root / "sshd.log").exists() else ""

    def sessions(self):
        """How many commands it has run."""
        return self.log().count("Starting session")

    def commands(self):
        """The processes that are running for a caller."""
        return psutil.Process(self._sshd.pid).children(recursive=True)

    def record(self, name):
        [found] = [
            record
            for key, record in self.world.registry()["features"].items()
            if name in (key, record["localName"])
        ]
        return found

    def worktree(self, name):
        return Folder(self.world, self.record(name)["worktreePath"])

    def clone(self, name):
        return Project(self.world, self.record(name)["repo"])

    def close(self):
        self.line.close()
        self._sshd.terminate()
        self._sshd.wait()
        self.world.close()
