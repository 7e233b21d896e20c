"""The session that is calling the hook, and the feature that it holds."""

import os

from woodlot.hook import index
from woodlot.hook.dialects import Event
from woodlot.hook.paths import within
from woodlot.model import shared_names
from woodlot.model.features.addresses import matching_keys
from woodlot.model.guard.index_entry import Entry, held_by
from woodlot.system.lock_notes import lock_is_held


class Session:
    """The agent session that is calling the hook. `features` are the fleet's, and `held` is the one it holds."""

    def __init__(self, home: str, background: list[str], event: Event) -> None:
        self.home = home
        self.event = event
        self._background = background
        # The agent may belong to another fleet, whose features can have the same names.
        self._our_fleet = os.environ.get("WOODLOT_HOME", home) == home
        self.reload()

    def reload(self) -> None:
        """Read the index, having it rebuilt if it is out of date, and work out which feature the session holds."""
        features = index.read(self.home)
        if features is None:
            features = index.parse(self._run_background("index"))
        self.features = features

        def runs_under_holder(feature: Entry) -> bool:
            return self.event.pid == feature.pid and index.holder_alive(feature)

        env = os.environ if self._our_fleet else {}
        self.held = held_by(features, env, self.event.session, runs_under_holder)

    def find_feature(self, name: str) -> Entry | None:
        """Return the one feature that a woodlot command in this session would take `name` to mean, or None."""
        names_and_repos = {feature.key: (feature.bare_name, feature.repo) for feature in self.features}
        keys = matching_keys(name, names_and_repos, self._current_repo)
        matches = [feature for feature in self.features if feature.key in keys]
        if len({feature.lead_id for feature in matches}) != 1:
            return None
        return matches[0] if len(matches) == 1 else self.lead_of(matches[0])

    def lead_of(self, entry: Entry) -> Entry:
        """Return the entry that stands for the whole feature, of which `entry` may be one repository's."""
        return next((feature for feature in self.features if feature.id == entry.lead_id), entry)

    def members_of(self, lead: Entry) -> list[Entry]:
        """Return a feature's entry for each of its repositories, beginning with `lead`."""
        others = [feature for feature in self.features if feature.lead_id == lead.id and feature is not lead]
        return [lead, *others]

    def _current_repo(self) -> str:
        """Return the repository of the innermost known checkout that the session's folder is in, or ""."""
        matches = []
        for feature in self.features:
            for root in (feature.worktree, feature.repo):
                if within(self.event.cwd, root):
                    matches.append((len(root), feature.repo))
        _, repo = max(matches, default=(0, ""))
        return repo

    @property
    def formerly_held(self) -> Entry | None:
        """A feature that this session held earlier, if there is one."""
        for feature in self.features:
            if self.event.session in feature.former_sessions:
                return feature
        return None

    @property
    def is_holder(self) -> bool:
        """Whether the caller is the held feature's own agent.

        Another agent that the holder runs in its shell is not. It is guarded, but its activity is not logged.
        """
        if self.held is None:
            return False
        return self.event.session in self.held.sessions or (self.event.from_launched and self.held.spawned)

    def update_holder(self) -> None:
        """Record the holder's new session id or pid, if this event shows that one has changed."""
        held = self.held
        event = self.event
        if held is None or not held.held or not event.session:
            return

        if event.kind == "start":
            is_from_holder = self.is_holder or event.pid == held.pid or not event.nested
            has_new_session = held.sessions[-1:] != [event.session]
            has_new_pid = event.pid not in (0, held.pid)
            changed = is_from_holder and (has_new_session or has_new_pid)
        else:
            is_same_process = held.pid != 0 and event.pid == held.pid
            changed = is_same_process and not self.is_holder
        if changed:
            self.ask_woodlot("follow", held.id, event.session, str(event.pid))

    def claim(self, feature: Entry) -> str | None:
        """Make this session the holder of a feature. Return the reason if another got there first, else None."""
        event = self.event
        return self.ask_woodlot("claim", feature.id, event.session, str(event.pid), event.client) or None

    def collect_messages(self) -> str | None:
        """Take the messages that wait for the holder, and return their text. None if the hook has none to deliver."""
        held = self.held
        if held is None or not held.has_mail or not self.is_holder or self.event.actor:
            return None
        # woodlot types messages into its own panes. Only a session in the user's terminal needs the hook for them.
        if held.in_pane and "WOODLOT_FEATURE" in os.environ:
            return None
        return self.ask_woodlot("collect-mail", held.id, self.event.kind)

    def wake_supervisor(self) -> None:
        """Start the supervisor if this session holds a feature and none is running.

        An agent's request needs the supervisor, and the agent's sandboxed shell may be unable to start it.
        """
        if self.held and not lock_is_held(f"{self.home}/{shared_names.fleet_lock('supervisor')}"):
            self.ask_woodlot("wake", self.held.id)

    def folder(self, feature: Entry) -> str:
        """Return the folder where woodlot keeps a feature's logs and messages."""
        return f"{self.home}/{shared_names.feature_folder(feature.id)}"

    def is_being_checked(self, feature: Entry) -> bool:
        """Whether the check that `woodlot ready` started for a feature is running."""
        return lock_is_held(f"{self.home}/{shared_names.job_lock('check', feature.lead_id)}")

    def is_being_asked(self, feature: Entry) -> bool:
        """Whether a feature's agent is in a turn in which it should only answer a reviewer's question."""
        return os.path.exists(f"{self.folder(feature)}/{shared_names.ASKED}")

    def ask_woodlot(self, *args: str) -> str:
        """Run a background command, reload the features, and return what the command printed.

        Use this only for rare events: it costs ten times what the rest of the hook does.
        """
        output = self._run_background(*args)
        self.reload()
        return output

    def _run_background(self, *args: str) -> str:
        """Run a `woodlot.background` command, and return what it printed."""
        from woodlot.hook.background_calls import run_background_command  # kept off the hook's usual path

        return run_background_command(self._background, args, relayed=self._our_fleet)
