"""The session that is calling the hook, and the feature that it holds."""

import os

from woodlot.hook import index
from woodlot.hook.dialects import Event
from woodlot.hook.index import Entry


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
        spawned_for = os.environ.get("WOODLOT_FEATURE")
        for feature in self.features:
            if feature.name == spawned_for:
                return feature
        return next((feature for feature in self.features if self.event.session in feature.sessions), None)

    @property
    def is_holder(self) -> bool:
        """False for another agent that the holder runs in its shell, which is guarded but not followed."""
        return self.held is not None and self.event.session in self.held.sessions

    def keep_up(self) -> None:
        """Record a session id that has changed."""
        held, event = self.held, self.event
        if (
            held
            and event.kind == "start"
            and event.source != "startup"
            and held.sessions[-1:] != [event.session]
        ):
            self.ask_woodlot("follow-session", held.id, event.session)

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
