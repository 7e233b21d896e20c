"""What the supervisor sees of one feature.

It looks twice a second, so a look usually costs only a few system calls.
"""

import os
import time
from pathlib import Path

from woodlot.model.features.display_state import Observed, display_state
from woodlot.model.features.record import Feature
from woodlot.model.landing.conflict_rules import is_for_agent_to_resolve
from woodlot.model.sessions.activity import Activity, ActivityState
from woodlot.model.supervisor.decisions import Observation
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.store.polling import Schedule
from woodlot.store.watcher_state import LookFile
from woodlot.system import files
from woodlot.system.ref_files import targets_stamp


class Observer:
    """Gathers the facts about one version of a feature's record that the supervisor decides on."""

    def __init__(self, fleet: Fleet, feature: Feature) -> None:
        self.feature = feature
        self._members = fleet.registry.read().members(feature)
        self._files = fleet.files(feature)
        self._request_file = AgentRequestFile(feature.worktree_path)
        self._schedule = Schedule(fleet.home, Path(feature.git_dir))
        self._last_look = LookFile(fleet.home, Path(feature.git_dir))
        self._activity_state = ActivityState()
        self._log_size = 0
        self._shown: Activity | None = None

    def observe(self, *, poll_now: bool, parent: Feature | None, is_awaited: bool) -> Observation:
        """Return what is true of the feature now. The activity log is read again only if its size has changed."""
        feature = self.feature
        request = self._request_file.read()
        running = agent_running(feature)
        if feature.holder and os.access(self._files.activity, os.F_OK):
            size = self._files.activity.stat().st_size
            if size != self._log_size:
                self._activity_state = self._files.agent_activity()
                self._log_size = size

        target_matters = is_awaited or is_for_agent_to_resolve(feature)
        return Observation(
            now=time.time(),
            run_alive=running,
            holder_alive=not running and feature.open and live_holder(feature) is not None,
            agent_activity=self._activity_state,
            parent=parent,
            agent_request=request.id if request else "",
            agent_request_silence=self._request_file.silence() if request else 0,
            checkpointed_at=files.modified_at(self._files.checkpointed) if feature.holder else 0,
            poll_due=poll_now or (feature.pr is not None and self._schedule.due()),
            is_awaited=is_awaited,
            target_stamp=targets_stamp(self._members) if target_matters else "",
            looked_outside_at=self._last_look.time() if self._activity_state.commanded_at else 0,
        )

    def update_status_line(self, observation: Observation) -> None:
        """Rewrite the text of the agent's tmux status line, if its activity has changed."""
        activity = observation.agent_activity.as_shown().activity
        if observation.run_alive and activity is not self._shown:
            self._shown = activity
            text = f"{self.feature.name}: {display_state(self.feature, activity, Observed()).label}"
            files.write_if_changed(self._files.status_line, f"{text.replace('#', '##')}\n".encode())
