"""Running a command until it is done, while it or what it depends on is killed."""

import http.client
import json
import os
import signal
import threading
import time
from contextlib import suppress

import psutil

from support.web import Web

_LOCAL_VICTIMS = ["command and children", "command", "git"]
_HOST_VICTIMS = ["connection", "woodlot on the host", "watcher"]
# A command fails with one of these when another writer has killed something on the same host.
_SHARED_HOST_ERRORS = ("cannot be reached", "gave no answer", "was killed")
_KILLED_TRIES = 3


class Killer:
    """Runs the writers' operations, and by chance kills a process or cuts a connection in their midst."""

    def __init__(self, project, report, kill_chance, host, web):
        self.project = project
        self.world = project.world
        self.report = report
        self.kill_chance = kill_chance
        self.host = host
        self.web = Web(project).paired() if web else None
        self._web_lock = threading.Lock()
        self._durations = {}  # how long each operation last took, so that a kill can come in its midst

    def command(self, args, chance, *, done=(), refused="", also_fine="", on_host=False):
        """Repeat a woodlot command until it gets through, and return its output.

        An error ends the repeats too if it has the words `refused`, which the command must then fail with, or
        `also_fine`. So does one of `done`: the words that refuse a repeat when the killed command had finished.
        """
        verb = args[0]
        operation = f"{verb} on a host" if on_host else verb
        victims = _LOCAL_VICTIMS + _HOST_VICTIMS if on_host else _LOCAL_VICTIMS
        accepted_errors = [words for words in (refused, also_fine) if words]

        for attempt in range(30):
            # It is forked, so that a kill meets the command at work, and not still importing.
            process = self.world.fork("woodlot", *args, cwd=self.project.root)
            started = time.monotonic()
            victim = None
            if attempt < _KILLED_TRIES and chance.random() < self.kill_chance:
                process.poll(chance.random() * self._durations.get(operation, 0.2))
                victim = self._kill(process, chance.choice(victims))
            output, error = process.communicate()

            self._count(operation, victim)
            assert "Traceback" not in error and "a bug in woodlot" not in error, error
            if not victim:
                self._durations[operation] = time.monotonic() - started

            if process.returncode == 0:
                assert not refused, f"{' '.join(args)} was not refused"
                return output
            if _has_any(error, accepted_errors) or (attempt > 0 and _has_any(error, done)):
                return output

            hit_by_another_writer = on_host and _has_any(error, _SHARED_HOST_ERRORS)
            assert victim or hit_by_another_writer, f"{' '.join(args)} failed: {error}"
            if on_host:
                time.sleep(0.3)
        raise AssertionError(f"{' '.join(args)} never got through: {error}")

    def call(self, route, chance, *, done=(), **body):
        """Like `command`, through the web API. Calls go one at a time, so that a kill is known to have hit one."""
        operation = f"web {route}"
        with self._web_lock:
            for attempt in range(_KILLED_TRIES + 1):
                started = time.monotonic()
                target = chance.choice(["web server", "web worker"])
                delay = chance.uniform(0.2, 1) * self._durations.get(operation, 0.5)
                if attempt < _KILLED_TRIES and chance.random() < self.kill_chance:
                    status, reply, victim = self._post_and_kill(route, body, target, delay)
                else:
                    status, reply = self._post(route, body)
                    victim = None

                self._count(operation, victim)
                if victim == "web server":
                    token = self.web.token
                    self.web = Web(self.project)
                    self.web.token = token
                elif not victim:
                    self._durations[operation] = time.monotonic() - started

                if status == 200 or (attempt > 0 and _has_any(reply, done)):
                    return reply
                assert victim, f"{route} {body} failed: {reply}"
        return None

    def _post_and_kill(self, route, body, target, delay):
        """Post, killing `target` after `delay` seconds. Return the status, the reply, and what was killed or None."""
        killed = []
        timer = threading.Timer(delay, lambda: killed.append(self._kill_web(target)))
        timer.start()
        status, reply = self._post(route, body)
        timer.cancel()
        timer.join()
        return status, reply, killed[0] if killed else None

    def _post(self, route, body):
        """Return the status and text of the API's reply. The status is 0 if there was no reply."""
        with suppress(OSError, http.client.HTTPException):
            reply = self.web.call("POST", f"/api/{route}", json.dumps(body), timeout=900)
            return reply.status, reply.read().decode()
        return 0, ""

    def _kill_web(self, victim):
        """Kill the web server or its worker. Return `victim`, or None if there was no such process."""
        server = psutil.Process(self.web.process.pid)
        candidates = [server] if victim == "web server" else server.children()
        for process in candidates:
            with suppress(psutil.Error):
                if process is server or "woodlot.web.worker" in process.cmdline():
                    process.kill()
                    return victim
        return None

    def kill_recorded(self, victim, recorded, world):
        """Kill a process that a record or a lock file names, if it is still this world's."""
        with suppress(psutil.Error):
            process = psutil.Process(recorded["pid"])
            if process.environ().get("HOME") == str(world.home):  # and not a stranger with a reused pid
                process.kill()
                self._count(None, victim)

    def kill_holder(self, victim, lock, world):
        """Kill the process that holds one of the fleet's locks, if any does."""
        with suppress(ValueError, OSError):
            holder = json.loads((world.fleet / "locks" / lock).read_text())
            self.kill_recorded(victim, holder["process"], world)

    def _count(self, operation, victim):
        """Add an operation and a kill to the report. Either may be None."""
        with self.report.lock:
            if operation:
                self.report.operations[operation] += 1
            if victim:
                self.report.killed[victim] += 1

    def _kill(self, process, victim):
        """Kill `victim` while the command `process` runs. Return `victim` if that may have hit the command."""
        if process.poll() is not None:
            return None
        if victim == "watcher":
            return self.kill_holder(victim, "watch-hosts.lock", self.world)
        if victim == "connection":
            self.host.network.cut()
            self.host.network.restore()
            return victim
        with suppress(psutil.Error, ProcessLookupError):
            while victim in ("git", "woodlot on the host") and process.poll() is None:
                if self._kill_one(process, victim):
                    return victim
                time.sleep(0.01)
            if process.poll() is None:
                kill = os.kill if victim == "command" else os.killpg
                kill(process.pid, signal.SIGKILL)
                return victim
        return None

    def _kill_one(self, process, victim):
        """Kill one git of the command's, or one woodlot on the host. Return whether there was one."""
        if victim == "git":
            name = "git"
            candidates = psutil.Process(process.pid).children()
        else:
            name = "woodlot"
            candidates = self.host.commands()

        for candidate in candidates:
            with suppress(psutil.Error):
                if candidate.name() == name and "report" not in candidate.cmdline():
                    candidate.kill()
                    return True
        return False


def _has_any(text, phrases):
    return any(phrase in text for phrase in phrases)
