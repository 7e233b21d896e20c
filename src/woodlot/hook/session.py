"""The session that is calling the hook, and the feature that it holds."""

import json
import os

from woodlot.hook import index
from woodlot.hook.dialects import Event
from woodlot.hook.index import Entry
from woodlot.system.identity import start_time


class Session:
    def __init__(self, home: str, background: list[str], event: Event) -> None:
        self.home = home
        self.event = event
        self._background = background
        self._load()

    def _load(self) -> None:
        self.features = index.load(self.home)
        self.held = self._find_held()

    def _find_held(self) -> Entry | None:
        event, spawned_for = self.event, os.environ.get("WOODLOT_FEATURE")
        our_fleet = os.environ.get("WOODLOT_HOME", self.home) == self.home  # another may use the same name
        by_name = [feature for feature in self.features if our_fleet and feature.name == spawned_for]
        by_session = [feature for feature in self.features if event.session in feature.sessions]
        # After /clear, only the process links the new session id to the old one.
        by_process = [
            feature for feature in self.features if event.pid == feature.pid != 0 and feature.holder_alive()
        ]
        return next(iter(by_name + by_session + by_process), None)

    @property
    def formerly_held(self) -> Entry | None:
        return next(
            (feature for feature in self.features if self.event.session in feature.former_sessions), None
        )

    @property
    def is_holder(self) -> bool:
        """False for another agent that the holder runs in its shell, which is guarded but not followed."""
        return self.held is not None and self.event.session in self.held.sessions

    def keep_up(self) -> None:
        """Record a session id or a process that has changed."""
        held, event = self.held, self.event
        if held is None or not held.held or not event.session:
            return
        if event.kind == "start":
            ours = self.is_holder or event.pid == held.pid or not event.nested
            changed = ours and (held.sessions[-1:] != [event.session] or event.pid not in (0, held.pid))
        else:
            changed = not self.is_holder and event.pid == held.pid != 0
        if changed:
            self.ask_woodlot("follow", held.id, event.session, str(event.pid))

    def claim(self, feature: Entry) -> str | None:
        """Returns why not, if another session got there first."""
        return self.ask_woodlot("claim", feature.id, self.event.session, str(self.event.pid)) or None

    def mail(self) -> str | None:
        """A session in a terminal of the user's has no pane of ours to type messages into."""
        held = self.held
        in_our_pane = held is not None and held.in_pane and "WOODLOT_FEATURE" in os.environ
        if held and held.has_mail and self.is_holder and not self.event.actor and not in_our_pane:
            return self.ask_woodlot("collect-mail", held.id, self.event.kind)
        return None

    def wake_supervisor(self) -> None:
        """A request needs the supervisor, and the agent's shell may be too confined to start it."""
        if self.held and not lock_is_held(f"{self.home}/locks/supervisor.lock"):
            self.ask_woodlot("wake", self.held.id)

    def folder(self, feature: Entry) -> str:
        return f"{self.home}/features/{feature.id}"

    def ask_woodlot(self, *args: str) -> str:
        """For rare events only: this costs ten times what the rest of the hook does."""
        import subprocess

        done = subprocess.run(
            [*self._background, *args], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        self._load()
        return done.stdout.strip()


def lock_is_held(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            holder = json.loads(file.read())["process"]
    except (OSError, ValueError):
        return False
    return bool(start_time(holder["pid"]) == holder["started"])
