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

_OF_A_COMMAND = ["command and children", "command", "git"]
_OF_A_HOST = ["connection", "woodlot on the host", "watcher"]
_OTHERS_DOING = (
    "cannot be reached",
    "gave no answer",
    "was killed",
)  # another writer's mishap on the same host
_KILLED_TRIES = 3


class Mishaps:
    def __init__(self, project, report, kill_chance, box, web):
        self.project, self.world, self.report, self.kill_chance, self.box = (
            project,
            project.world,
            report,
            kill_chance,
            box,
        )
        self.web, self._web_turn = web and Web(project).paired(), threading.Lock()
        self._durations = {}

    def command(self, args, chance, *, done=(), refused="", also_fine="", far=False):
        """Returns what it printed. `done` is how a repeat is refused when the killed command had in fact finished."""
        for attempt in range(30):
            # Forked, so that a kill meets the command at work, and not still importing.
            process = self.world.fork("woodlot", *args, cwd=self.project.root)
            started, victim = time.monotonic(), None
            if attempt < _KILLED_TRIES and chance.random() < self.kill_chance:
                process.poll(chance.random() * self._durations.get((args[0], far), 0.2))
                victim = self._kill(process, chance.choice(_OF_A_COMMAND + _OF_A_HOST * far))
            out, error = process.communicate()
            self._count(args[0] + " on a host" * far, victim)
            assert "Traceback" not in error and "a bug in woodlot" not in error, error
            if not victim:
                self._durations[args[0], far] = time.monotonic() - started
            if process.returncode == 0:
                assert not refused, f"{' '.join(args)} was not refused"
                return out
            if any(words and words in error for words in (refused, also_fine)) or (
                attempt and any(words in error for words in done)
            ):
                return out
            assert victim or (far and any(words in error for words in _OTHERS_DOING)), (
                f"{' '.join(args)} failed: {error}"
            )
            time.sleep(0.3 * far)
        raise AssertionError(f"{' '.join(args)} never got through: {error}")

    def call(self, route, chance, *, done=(), **body):
        """The same through the web API, one call at a time so that a kill is known to have hit it."""
        with self._web_turn:
            for attempt in range(_KILLED_TRIES + 1):
                started, hit = time.monotonic(), []
                victim = chance.choice(["web server", "web worker"])
                delay = chance.uniform(0.2, 1) * self._durations.get(route, 0.5)
                killer = threading.Timer(
                    delay, lambda victim=victim, hit=hit: hit.append(self._kill_web(victim))
                )
                if attempt < _KILLED_TRIES and chance.random() < self.kill_chance:
                    killer.start()
                status, said = self._post(route, body)
                killer.cancel()
                if killer.ident:
                    killer.join()
                self._count(f"web {route}", victim := next(iter(hit), None))
                if victim == "web server":
                    token, self.web = self.web.token, Web(self.project)
                    self.web.token = token
                elif not victim:
                    self._durations[route] = time.monotonic() - started
                if status == 200 or (attempt and any(words in said for words in done)):
                    return said
                assert victim, f"{route} {body} failed: {said}"
        return None

    def _post(self, route, body):
        with suppress(OSError, http.client.HTTPException):
            reply = self.web.call("POST", f"/api/{route}", json.dumps(body), timeout=900)
            return reply.status, reply.read().decode()
        return 0, ""

    def _kill_web(self, victim):
        server = psutil.Process(self.web.process.pid)
        for process in [server] if victim == "web server" else server.children():
            with suppress(psutil.Error):
                if process is server or "woodlot.web.worker" in process.cmdline():
                    process.kill()
                    return victim
        return None

    def kill_recorded(self, victim, recorded, world):
        """`recorded` is a process as a record or a lock file names it."""
        with suppress(psutil.Error):
            process = psutil.Process(recorded["pid"])
            if process.environ().get("HOME") == str(world.home):  # and not a stranger with a reused pid
                process.kill()
                self._count(None, victim)

    def kill_holder(self, victim, lock, world):
        with suppress(ValueError, OSError):
            self.kill_recorded(
                victim, json.loads((world.fleet / "locks" / lock).read_text())["process"], world
            )

    def _count(self, operation, victim):
        with self.report.lock:
            self.report.operations.update(filter(None, [operation]))
            self.report.killed.update(filter(None, [victim]))

    def _kill(self, process, victim):
        if process.poll() is not None:
            return None
        if victim == "watcher":
            return self.kill_holder(victim, "watch-hosts.lock", self.world)
        if victim == "connection":
            self.box.line.cut()
            self.box.line.restore()
            return victim
        with suppress(psutil.Error, ProcessLookupError):
            while victim in ("git", "woodlot on the host") and process.poll() is None:
                if self._kill_one(process, victim):
                    return victim
                time.sleep(0.01)
            if process.poll() is None:
                (os.kill if victim == "command" else os.killpg)(process.pid, signal.SIGKILL)
                return victim
        return None

    def _kill_one(self, process, victim):
        for found in psutil.Process(process.pid).children() if victim == "git" else self.box.commands():
            with suppress(psutil.Error):
                if (
                    found.name() == ("git" if victim == "git" else "woodlot")
                    and "report" not in found.cmdline()
                ):
                    found.kill()
                    return True
        return False
