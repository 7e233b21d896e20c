"""Noticing that an agent is stuck when no hook reports it, or when it has no hooks."""

import time
from contextlib import suppress

from woodlot.clients.client import FORMAT_ERRORS, Client, InputBox
from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature, Need, Process
from woodlot.model.sessions import stalls
from woodlot.model.sessions.activity import Activity, ActivityState
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.agent_state import pane_screen
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.system import files, processes
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_LOOK_INTERVAL = 2.0  # seconds
_DIALOG_SECONDS = 3.0  # without a hook call, before the screen is searched for a dialog
_PROMPT_SECONDS = 6.0  # without output, before a line that looks like a prompt is taken for one
_BUSY_SHARE = 0.05  # of one core; a program that only waits uses less


class StallWatcher:
    """Runs beside one agent, and writes to its activity log when it gets stuck and when it goes on.

    Progress is a hook call, or processor time used by the agent's commands. An agent with hooks animates its
    screen even when it is stuck, so output and changed files count only for an agent without them.
    """

    def __init__(self, workspace: Workspace, client: Client, env: Environment, *, prompted: bool) -> None:
        self._workspace = workspace
        self._client = client
        self._env = env
        self._prompted = prompted
        self._timeout = workspace.config.stall_timeout
        self._looked_at = time.monotonic()
        self._progressed_at = time.monotonic()
        self._heard_at: float | None = None
        self._screen: Screen | None = None
        self._processor_time: float | None = None
        self._checkpoint_tried_at = 0.0
        self._checkpoint = ""

    def look(self) -> None:
        """Log a change in whether the agent is stuck. Does nothing if the last look was very recent."""
        if time.monotonic() - self._looked_at < _LOOK_INTERVAL:
            return
        with suppress(WoodlotError, OSError, *FORMAT_ERRORS):  # an error here would end the agent
            state = self._workspace.files.agent_activity()
            reason = self._why_stuck(state)
            # A hook call that came meanwhile makes the answer out of date.
            if reason != state.stall and self._workspace.files.agent_activity() == state:
                self._workspace.files.signal("stall", reason)
        self._looked_at = time.monotonic()

    def _why_stuck(self, state: ActivityState) -> str:
        """Return the reason to show, or "" if the agent is not stuck."""
        feature = self._workspace.fleet.current(self._workspace.feature)
        process = feature.agent.process if feature.agent else None
        if process is None or not self._should_be_active(feature, state):
            self._note_progress()
            return ""
        if self._client.hooked:
            self._note_hook_calls(state)
            if self._is_at_dialog(feature, process, state):
                return stalls.AT_DIALOG
        else:
            self._note_output(feature)
            self._note_changed_files()
        if not _has_work_to_do(feature):
            self._note_progress()
            return ""

        shows_prompt = self._shows_prompt()
        # Listing processes is slow, so it waits until the answer could matter.
        if not shows_prompt and self._quiet_seconds() < self._timeout / 4:
            return ""
        if self._may_be_computing(process):
            return ""
        if shows_prompt and self._quiet_seconds() > _PROMPT_SECONDS:
            return stalls.AT_PROMPT
        # A command may only be waiting for work that is done elsewhere, as by Docker or on CI.
        patience = 2 * self._timeout if state.mid_call else self._timeout
        if self._quiet_seconds() > patience:
            return stalls.no_progress(patience)
        return ""

    def _should_be_active(self, feature: Feature, state: ActivityState) -> bool:
        """Whether the agent ought to be making progress now, as far as woodlot can tell."""
        if not self._client.hooked:
            # In the foreground there is no screen to read, so nothing is known.
            return feature.agent is not None and not feature.agent.foreground
        if state.activity is Activity.IDLE:
            first_prompt_is_held_up = self._prompted and state.prompted_at is None
            message_is_held_up = bool(feature.outbox) and not feature.awaits_slot
            return first_prompt_is_held_up or message_is_held_up
        return state.activity is Activity.WORKING

    def _is_at_dialog(self, feature: Feature, process: Process, state: ActivityState) -> bool:
        """Whether the agent's screen shows a dialog that no hook has reported."""
        if state.prompted_at is None:
            return False  # a client that is slow to start has no input box either
        was_at_dialog = state.stall == stalls.AT_DIALOG
        if self._quiet_seconds() < _DIALOG_SECONDS and not was_at_dialog:
            return False

        earlier = self._screen
        self._screen = pane_screen(self._workspace.fleet, feature)
        if self._screen is None or self._client.input_box(self._screen) is not InputBox.HIDDEN:
            if was_at_dialog:
                self._note_progress()
            return False
        if was_at_dialog:
            return True
        return self._client.is_at_dialog(process.pid, self._env, screen_is_still=self._screen == earlier)

    def _shows_prompt(self) -> bool:
        """Whether an agent without hooks has its cursor on a line that looks like a request for input."""
        if self._client.hooked or self._screen is None:
            return False
        return stalls.is_prompt(self._screen.lines[self._screen.cursor_y])

    def _quiet_seconds(self) -> float:
        return time.monotonic() - self._progressed_at

    def _note_progress(self) -> None:
        self._progressed_at = time.monotonic()
        self._processor_time = None

    def _note_hook_calls(self, state: ActivityState) -> None:
        if state.heard_at != self._heard_at:
            self._heard_at = state.heard_at
            self._note_progress()

    def _note_output(self, feature: Feature) -> None:
        screen = pane_screen(self._workspace.fleet, feature)
        if screen != self._screen:
            self._screen = screen
            self._note_progress()

    def _note_changed_files(self) -> None:
        """Count a new checkpoint as progress.

        The supervisor tries one every few minutes, and keeps it only if files have changed.
        """
        tried_at = files.modified_at(self._workspace.files.checkpointed)
        if tried_at == self._checkpoint_tried_at:
            return
        self._checkpoint_tried_at = tried_at
        saved = list_checkpoints(self._workspace)
        if saved and saved[-1].commit != self._checkpoint:
            self._checkpoint = saved[-1].commit
            self._note_progress()

    def _may_be_computing(self, process: Process) -> bool:
        """Whether the agent has used the processor since the last look, or that is not known yet."""
        earlier = self._processor_time
        # A client with hooks runs each command in a process group of its own.
        self._processor_time = processes.processor_time(process, own_group=not self._client.hooked)
        if earlier is None:
            return True
        interval = time.monotonic() - self._looked_at
        is_busy = self._processor_time - earlier > _BUSY_SHARE * interval
        if is_busy:
            self._note_progress()
        return is_busy


def _has_work_to_do(feature: Feature) -> bool:
    """Whether the agent is implementing, and not waiting for woodlot or for a person's decision."""
    if feature.phase is not Phase.IMPLEMENTING or feature.awaits_slot:
        return False
    if feature.block and not feature.blocked_by(Need.INPUT):
        return False
    return AgentRequestFile(feature.worktree_path).read() is None
