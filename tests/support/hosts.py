"""A host: a real sshd on loopback with its own HOME, on a network that can be cut, frozen or slowed."""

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

from support.ports import free_port
from support.project import Folder, Project
from support.requirements import find_server
from support.waiting import until
from support.world import World

_SSHD_CONFIG = """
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
_SSH_CONFIG = """
Host {name}
  HostName 127.0.0.1
  Port {port}
  User {user}
  IdentityFile {root}/key
  IdentitiesOnly yes
  UserKnownHostsFile {root}/known
  StrictHostKeyChecking yes
"""
# A custom agent that only saves what it is sent.
_LISTENING_AGENT = {"sh": {"command": ["sh", "-c", "cat >>~/heard-$WOODLOT_FEATURE"]}}


class Network:
    """A TCP relay from its own `port` to `to_port`. It adds `delay` seconds to each round trip."""

    def __init__(self, to_port, delay=0):
        self.to_port = to_port
        self.delay = delay
        self.connections = 0  # accepted so far
        self.sent = 0  # bytes towards the host

        self._is_up = True
        self._flowing = threading.Event()
        self._flowing.set()
        self._sockets = set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        _in_thread(self._accept)

    def cut(self):
        """Drop every connection, and refuse new ones."""
        self._is_up = False
        for connection in list(self._sockets):
            self._drop(connection)

    def freeze(self):
        """Keep the connections open, but carry nothing."""
        self._flowing.clear()

    def restore(self):
        """Undo a cut or a freeze."""
        self._is_up = True
        self._flowing.set()

    def close(self):
        self._drop(self._listener)
        self.cut()
        self._flowing.set()

    def _drop(self, connection):
        self._sockets.discard(connection)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError), self._listener:
            while True:
                client, _ = self._listener.accept()
                if not self._is_up:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.to_port))
                self.connections += 1
                self._sockets |= {client, server}
                self._relay(client, server, towards_host=True)
                self._relay(server, client, towards_host=False)

    def _relay(self, source, sink, *, towards_host):
        """Start carrying data in one direction."""
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_transit = queue.SimpleQueue()
        _in_thread(self._read, source, in_transit, towards_host)
        _in_thread(self._write, sink, in_transit)

    def _read(self, source, in_transit, towards_host):
        """Queue each piece of data with the time at which it is due, and None at the end."""
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if towards_host:
                    self.sent += len(data)
                in_transit.put((time.monotonic() + self.delay / 2, data))
        in_transit.put(None)

    def _write(self, sink, in_transit):
        """Send each queued piece of data once it is due and the network is not frozen."""
        with suppress(OSError):
            for due, data in iter(in_transit.get, None):
                time.sleep(max(0, due - time.monotonic()))
                self._flowing.wait()
                sink.sendall(data)
        self._drop(sink)


def _in_thread(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


class Host:
    """A second world, which `ssh` in the controller's world reaches as `name`."""

    def __init__(self, controller_world, name="box", delay=0):
        sshd = find_server("sshd", "/usr/sbin:/usr/local/sbin")
        root = controller_world.root / name
        root.mkdir()

        self.name = name
        self.world = World(root, forks_jobs=controller_world.forks_jobs)
        if controller_world.forks_jobs and controller_world.runs_this_checkout:
            self.world.fork_commands_from_ssh()
        self.home = Folder(self.world, self.world.home)
        (self.world.home / ".gitconfig").unlink()
        self.write_profile()

        for key in ("key", "host-key"):
            controller_world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key)
        port = free_port()
        self._sshd = self._start_sshd(sshd, port)
        until(lambda: "Server listening" in self.log(), self.log)

        self.network = Network(port, delay)
        self._add_to_ssh_config(controller_world)

    def _start_sshd(self, sshd, port):
        root = self.world.root
        (root / "sshd.conf").write_text(_SSHD_CONFIG.format(port=port, root=root, home=self.world.home))
        command = [sshd, "-D", "-f", root / "sshd.conf", "-E", root / "sshd.log"]
        if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):  # as root it needs that folder
            with_private_run = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", with_private_run, "sh", *command]
        return subprocess.Popen(command, env={"PATH": "/usr/bin:/bin"})

    def _add_to_ssh_config(self, controller_world):
        root = self.world.root
        port = self.network.port
        host_key = (root / "host-key.pub").read_text()
        (root / "known").write_text(f"[127.0.0.1]:{port} {host_key}")

        config = controller_world.root / "ssh.conf"
        with config.open("a") as file:
            file.write(_SSH_CONFIG.format(name=self.name, port=port, user=getpass.getuser(), root=root))

        # ssh finds its config through the user database, not through HOME.
        wrapper = f'#!/bin/sh\nexec /usr/bin/ssh -F {config} "$@"\n'
        Folder(controller_world, controller_world.bin).write("ssh", wrapper, executable=True)

    def write_profile(self):
        """Give the world's variables to login shells only. Like many real profiles, these print something."""
        variables = shlex.join(f"{name}={value}" for name, value in self.world.env.items())
        self.home.write(".profile", f"printf 'Welcome {{'\nexport {variables}\n")
        self.home.write(".bashrc", "echo You have mail\n")

    def log(self):
        """Return sshd's log."""
        log = self.world.root / "sshd.log"
        return log.read_text() if log.exists() else ""

    def sessions(self):
        """Return how many commands sshd has run."""
        return self.log().count("Starting session")

    def commands(self):
        """Return the processes that are running under sshd."""
        return psutil.Process(self._sshd.pid).children(recursive=True)

    def record(self, name):
        """Return the host's own record of a feature."""
        records = self.world.registry()["features"]
        [match] = [record for key, record in records.items() if name in (key, record["localName"])]
        return match

    def worktree(self, name):
        return Folder(self.world, self.record(name)["worktreePath"])

    def clone(self, name):
        """Return the host's clone of the repository that this feature belongs to."""
        return Project(self.world, self.record(name)["repo"])

    def close(self):
        self.network.close()
        self._sshd.terminate()
        self._sshd.wait()
        self.world.close()


class Controller:
    """A project that starts features on one host. Their agent does nothing, so the test does its work."""

    def __init__(self, project, host):
        self.project = project
        self.host = host

    def add_host(self):
        """Write the host list directly. `host add` would also run doctor there, which has tests of its own."""
        self.project.world.fleet.mkdir(parents=True)
        host_list = '{"deskId": "d", "hosts": {"box": {"name": "box", "destination": "box"}}}'
        (self.project.world.fleet / "hosts.json").write_text(host_list)

    def configure(self, **settings):
        self.project.configure(agents=_LISTENING_AGENT, **settings)

    def spawn(self, name, files=None, *flags):
        """Start a feature on the host, write these files once its agent runs, and return its worktree."""
        self.project.woodlot("spawn", "--host", "box", "--agent", "sh", *flags, name, f"Add {name}")

        def agent_is_running():
            record = self.host.record(name)
            return record["lifecycle"] == "implementing" and record["agent"]["process"]

        until(agent_is_running)
        worktree = self.host.worktree(name)
        for path, text in (files or {}).items():
            worktree.write(path, text)
        return worktree

    def in_review(self, name, files):
        """Like `spawn`, and submit the feature on the host."""
        worktree = self.spawn(name, files)
        worktree.woodlot("ready", "-m", f"Add {name}")
        return worktree

    def approve(self, name):
        request = self.project.json("review", name)
        self.project.woodlot("approve", name, "--request", request["request"])

    def approved(self, name, files):
        """Like `in_review`, and approve the feature on the controller."""
        worktree = self.in_review(name, files)
        self.approve(name)
        return worktree

    def wait_for_message(self, name, text):
        """Wait until a feature's agent has been sent `text`, and return all that it has been sent."""
        file = self.host.world.home / f"heard-{name}"
        until(lambda: file.exists() and text in file.read_text())
        return file.read_text()

    def row(self, name):
        """Return a feature's row of `list --all`."""
        return next(row for row in self.project.json("list", "--all") if row["name"] == name)

    def local_record(self, name):
        """Return the controller's record of a feature."""
        return self.project.world.registry()["features"][name]
