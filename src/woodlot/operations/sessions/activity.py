"""Detecting what a client's hooks do not report: an answered dialog, an interrupted turn, an API error."""

import time
from contextlib import suppress
from pathlib import Path

from woodlot.clients.client import FORMAT_ERRORS, Client, InputBox, json_rows
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.sessions.activity import Activity, ActivityState
from woodlot.operations.core.caller import live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.sessions.agent_state import pane_screen
from woodlot.system import files
from woodlot.system.environment import Environment

_SETTLE = 1.5  # seconds for a client to draw what its hook has just reported
_LONG_SILENCE = 15  # seconds of work without a signal, after which the client is asked


class Watcher:
    """Runs beside one agent, and adds to its activity log."""

    def __init__(
        self, fleet: Fleet, feature: Feature, client: Client, env: Environment, *, prompted: bool
    ) -> None:
        self.fleet = fleet
        self.feature = feature
        self.client = client
        self.env = env
        self.files = fleet.files(feature)
        self._awaiting_first_prompt = not (prompted or client.calls_hook_on_start)
        self._asked_at = 0.0

    def look(self) -> None:
        """Add an event to the activity log, if one has happened that no hook reported."""
        with suppress(WoodlotError, OSError, *FORMAT_ERRORS):  # an error here would end the agent
            state = self.files.agent_activity()
            kind, detail = self._unreported_event(state)
            if kind and self.files.agent_activity() == state:
                self.files.signal(kind, detail)

    def _unreported_event(self, state: ActivityState) -> tuple[str, str]:
        """Return the kind and detail of an event that is missing from the activity log, or two empty strings."""
        no_event = ("", "")
        if state.heard_at is None:
            if self._awaiting_first_prompt and self._input_box_is_shown():
                return "start", ""
            return no_event

        silence = time.time() - state.heard_at
        if silence < _SETTLE:
            return no_event

        if state.activity in (Activity.WORKING, Activity.IDLE):
            failure = self._failure(state)
            if failure:
                return "error", failure

        if state.dialog_open and not self._dialog_is_held_back(state) and self._input_box_is_shown():
            kind = "interrupted" if self._is_idle() else "answered"
            return kind, ""

        is_long_silent = min(silence, time.time() - self._asked_at) > _LONG_SILENCE
        if state.activity is Activity.WORKING and is_long_silent and self._is_idle():
            return "interrupted", ""
        return no_event

    def _dialog_is_held_back(self, state: ActivityState) -> bool:
        """Whether the dialog is a subagent's, which does not open while its hook waits for an answer."""
        question = self.files.question(state)
        return question is not None and question.subagent and question.answerable

    def _failure(self, state: ActivityState) -> str:
        """Return the API error at the end of the transcript, if it came after the last prompt, or else ""."""
        transcript = Path(state.transcript)
        if not state.transcript or files.modified_at(transcript) < (state.prompted_at or time.time()):
            return ""
        last_rows = list(json_rows(files.tail(transcript, 8000).splitlines()))
        return self.client.failure(last_rows)[:300]

    def _input_box_is_shown(self) -> bool:
        screen = pane_screen(self.fleet, self.feature)
        return screen is not None and self.client.input_box(screen) is not InputBox.HIDDEN

    def _is_idle(self) -> bool:
        """Ask the client whether it is idle, and remember when it was asked."""
        self._asked_at = time.time()
        process = live_holder(self.fleet.current(self.feature))
        screen = pane_screen(self.fleet, self.feature)
        return (
            process is not None and screen is not None and self.client.is_idle(process.pid, screen, self.env)
        )
