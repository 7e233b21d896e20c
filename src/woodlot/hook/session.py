"""The session that is calling the hook, and the feature that it holds."""

import os

from woodlot.hook import index
from woodlot.hook.dialects import Event
from woodlot.hook.paths import within
from woodlot.model import shared_names
from woodlot.model.features.addresses import meant_by
from woodlot.model.guard.index_entry import Entry, held_by
from woodlot.system.lock_notes import lock_is_held


class Session:
    def __init__(self, home: str, background: list[str], event: Event) -> None:
        self.home = home
        self.event = event
        self._background = background
        self._our_fleet = os.environ.get("WOODLOT_HOME", home) == home  # another may use the same names
        self.reload()

    def reload(self) -> None:
        features, event = index.read(self.home), self.event
        self.features = index.parse(self._run("index")) if features is None else features
        self.held = held_by(
            self.features,
            os.environ if self._our_fleet else {},
            event.session,
            lambda feature: event.pid == feature.pid and index.holder_alive(feature),
        )

    def named(self, name: str) -> Entry | None:
        """The feature that a woodlot command in this session would take the name for."""
        known = {feature.key: (feature.bare_name, feature.repo) for feature in self.features}
        keys = meant_by(name, known, self._repo_here)
        return next((feature for feature in self.features if [feature.key] == keys), None)

    def _repo_here(self) -> str:
        roots = [(root, found.repo) for found in self.features for root in (found.worktree, found.repo)]
        return max(
            ((len(root), repo) for root, repo in roots if within(self.event.cwd, root)), default=(0, "")
        )[1]

    @property
    def formerly_held(self) -> Entry | None:
        return next(
            (feature for feature in self.features if self.event.session in feature.former_sessions), None
        )

    @property
    def is_holder(self) -> bool:
        """False for another agent that the holder runs in its shell, which is guarded but not followed."""
        held, event = self.held, self.event
        return held is not None and (event.session in held.sessions or (event.from_launched and held.spawned))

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
        event = self.event
        return self.ask_woodlot("claim", feature.id, event.session, str(event.pid), event.client) or None

    def mail(self) -> str | None:
        """A session in a terminal of the user's has no pane of ours to type messages into."""
        held = self.held
        in_our_pane = held is not None and held.in_pane and "WOODLOT_FEATURE" in os.environ
        if held and held.has_mail and self.is_holder and not self.event.actor and not in_our_pane:
            return self.ask_woodlot("collect-mail", held.id, self.event.kind)
        return None

    def wake_supervisor(self) -> None:
        """An errand needs the supervisor, and the agent's shell may be too confined to start it."""
        if self.held and not lock_is_held(f"{self.home}/{shared_names.fleet_lock('supervisor')}"):
            self.ask_woodlot("wake", self.held.id)

    def folder(self, feature: Entry) -> str:
        return f"{self.home}/{shared_names.feature_folder(feature.id)}"

    def is_being_checked(self, feature: Entry) -> bool:
        return lock_is_held(f"{self.home}/{shared_names.job_lock('check', feature.id)}")

    def is_being_asked(self, feature: Entry) -> bool:
        return os.path.exists(f"{self.folder(feature)}/{shared_names.ASKED}")

    def ask_woodlot(self, *args: str) -> str:
        """For rare events only: this costs ten times what the rest of the hook does."""
        said = self._run(*args)
        self.reload()
        return said

    def _run(self, *args: str) -> str:
        from woodlot.hook.background_calls import hand_over

        return hand_over(self._background, args, relayed=self._our_fleet)
