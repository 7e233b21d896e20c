"""What a client's hooks leave unsaid: a dialog that was answered, a turn that was interrupted, an API error."""

import time
from contextlib import suppress
from pathlib import Path

from woodlot.clients.client import UNFAMILIAR_FORM, Client, InputBox, json_rows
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
        self.fleet, self.feature, self.client, self.env = fleet, feature, client, env
        self.files = fleet.files(feature)
        self._awaiting_first_prompt = not (prompted or client.greets)
        self._asked_at = 0.0

    def look(self) -> None:
        with suppress(WoodlotError, OSError, *UNFAMILIAR_FORM):  # an error here would end the agent
            pulse = self.files.pulse()
            kind, detail = self._unsaid(pulse)
            if kind and self.files.pulse() == pulse:
                self.files.signal(kind, detail)

    def _unsaid(self, pulse: ActivityState) -> tuple[str, str]:
        if pulse.heard_at is None:
            waiting = self._awaiting_first_prompt and self._box_is_shown()
            return "start" if waiting else "", ""
        silence = time.time() - pulse.heard_at
        if silence < _SETTLE:
            return "", ""
        if pulse.activity in (Activity.WORKING, Activity.IDLE) and (failure := self._failure(pulse)):
            return "error", failure
        if pulse.dialog_open and not self._dialog_is_held_back(pulse) and self._box_is_shown():
            return "interrupted" if self._is_idle() else "answered", ""
        if pulse.activity is Activity.WORKING and min(silence, time.time() - self._asked_at) > _LONG_SILENCE:
            return "interrupted" if self._is_idle() else "", ""
        return "", ""

    def _dialog_is_held_back(self, pulse: ActivityState) -> bool:
        """A subagent's does not open while its hook waits for an answer."""
        question = self.files.question(pulse)
        return question is not None and question.subagent and question.answerable

    def _failure(self, pulse: ActivityState) -> str:
        transcript = Path(pulse.transcript)
        if not pulse.transcript or files.modified_at(transcript) < (pulse.prompted_at or time.time()):
            return ""
        last_rows = list(json_rows(files.tail(transcript, 8000).splitlines()))
        return self.client.failure(last_rows)[:300]

    def _box_is_shown(self) -> bool:
        screen = pane_screen(self.fleet, self.feature)
        return screen is not None and self.client.input_box(screen) is not InputBox.HIDDEN

    def _is_idle(self) -> bool:
        self._asked_at = time.time()
        process, screen = live_holder(self.fleet.current(self.feature)), pane_screen(self.fleet, self.feature)
        return (
            process is not None and screen is not None and self.client.is_idle(process.pid, screen, self.env)
        )
