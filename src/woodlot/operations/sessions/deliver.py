"""Typing the outbox into an agent's pane: each message once, and never into a dialog."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from woodlot.clients.catalog import client_of_kind
from woodlot.clients.client import InputBox
from woodlot.model.features.record import Agent, Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.stalls import YES_OR_NO
from woodlot.model.transitions import runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.store.feature_files import MessageFiles
from woodlot.system import processes
from woodlot.system.files import modified_at
from woodlot.system.tmux import Pane, Tmux

_SETTLE = 1.0  # seconds after start-up, during which a paste can be split
_TYPING_PAUSE = 3.0  # seconds since a person's last key
_CONFIRMATION = 20.0  # seconds for the hook to report a prompt, before it is given up on


@operation(JOB)
def deliver(fleet: Fleet, feature: Feature) -> None:
    """Type the outbox's messages into the agent's pane, until the outbox is empty or the agent is gone."""
    files = fleet.files(feature)
    while (
        (feature := fleet.current(feature)).outbox
        and feature.agent
        and processes.alive(feature.agent.process)
    ):
        message = files.message(feature.outbox[0])
        if message.received.exists() or _Typist(fleet, feature, feature.agent).attempt(message):
            mark_delivered(fleet, feature, feature.outbox[:1])
        else:
            time.sleep(0.3)


@operation(JOB)
def hand_over(fleet: Fleet, feature: Feature, take: Callable[[str], None], *, mid_turn: bool) -> None:
    """Pass the waiting messages to `take`, and mark them as delivered.

    This is how the hook collects them for a session that has no pane of woodlot's.
    """
    # A stage's prompt waits for the turn to end, so that it cannot cross with a repeated `ready`.
    due = tuple(
        message_id for message_id in feature.outbox if not mid_turn or message_id != feature.stage_prompt
    )
    files = fleet.files(feature)
    messages = [files.message(message_id) for message_id in due]
    unread = [message for message in messages if not message.received.exists()]
    take("\n\n".join(message.read() for message in unread))
    for message in unread:
        message.received.touch()
    mark_delivered(fleet, feature, due)


def mark_delivered(fleet: Fleet, feature: Feature, ids: tuple[str, ...]) -> None:
    """Take these messages out of the feature's outbox."""
    fleet.update(feature, lambda current: runs.delivered(current, ids))


class _Typist:
    """Types the first message of a feature's outbox into its agent's pane."""

    def __init__(self, fleet: Fleet, feature: Feature, agent: Agent) -> None:
        self.feature_id = feature.id
        self.client = client_of_kind(agent.kind, hooked=agent.hooked)
        # A stage's prompt waits for the turn to end, so that it cannot cross with a repeated `ready`.
        self.between_turns = (
            feature.outbox[0] == feature.stage_prompt or not self.client.takes_messages_mid_turn
        )
        self.request_file = AgentRequestFile(feature.worktree_path)
        self.process = agent.process
        self.files = fleet.files(feature)
        self.tmux = Tmux(agent.tmux_socket, fleet.env)

    def attempt(self, message: MessageFiles) -> bool:
        """Paste the message or press Enter on it, if that is safe now. Return True to give up on the message."""
        pane = self.tmux.find(self.feature_id)
        if pane and not self.client.hooked:
            self._type_unconfirmed(pane, message)
        if pane is None or not self._is_safe_to_type(pane):
            return False

        with self._tool_calls_held():
            if not self._is_safe_to_type(pane) or message.received.exists():
                return False
            if self._input_box(pane) is InputBox.EMPTY:
                entered_at = modified_at(message.entered)
                if entered_at:
                    # The client took it and never said so. A second copy could do more harm than none.
                    return time.time() - entered_at > _CONFIRMATION
                message.pasted.touch()
                self.tmux.paste(pane, prompts.safe_to_type(message.read()))
                self._await_text(pane)
            elif not message.pasted.exists():
                return False  # what is in the box is a person's, half typed
            if self._is_safe_to_type(pane) and self._input_box(pane) is InputBox.FILLED:
                message.entered.touch()
                self.tmux.press_enter(pane)
        return False

    def _type_unconfirmed(self, pane: Pane, message: MessageFiles) -> None:
        """Type a message for an agent without hooks, if its cursor's line is still and asks no yes-or-no question.

        The message counts as received once the agent has read its input.
        """
        line = self._cursor_line(pane)
        time.sleep(_SETTLE)
        typing = time.time() - self.tmux.last_keystroke(pane) < _TYPING_PAUSE
        if typing or self._cursor_line(pane) != line or YES_OR_NO.search(line) or self.request_file.read():
            return
        if time.time() - modified_at(message.pasted) < _CONFIRMATION or not processes.alive(self.process):
            return

        message.pasted.touch()
        self.tmux.paste(pane, message.read())
        time.sleep(0.2)
        self.tmux.press_enter(pane)
        if self.tmux.input_was_read(pane, within=2):
            message.received.touch()

    def _cursor_line(self, pane: Pane) -> str:
        screen = self.tmux.screen(pane)
        return screen.lines[screen.cursor_y]

    def _await_text(self, pane: Pane) -> None:
        """Wait until the pasted text shows in the input box."""
        deadline = time.monotonic() + _CONFIRMATION
        while self._input_box(pane) is InputBox.EMPTY and time.monotonic() < deadline:
            self.files.typing.touch()
            time.sleep(0.1)
        time.sleep(0.2)  # an Enter right behind a paste is taken for part of it

    def _is_safe_to_type(self, pane: Pane) -> bool:
        """Whether no dialog is open or about to open, and nobody is typing."""
        state = self.files.agent_activity()
        now = time.time()
        if state.heard_at is None or (state.activity is Activity.IDLE and now - state.heard_at < _SETTLE):
            return False
        if self._input_box(pane) is InputBox.HIDDEN or now - self.tmux.last_keystroke(pane) < _TYPING_PAUSE:
            return False
        busy = state.activity is Activity.WORKING and self.between_turns
        return not (busy or state.mid_call or state.dialog_open)

    def _input_box(self, pane: Pane) -> InputBox:
        return self.client.input_box(self.tmux.screen(pane))

    @contextmanager
    def _tool_calls_held(self) -> Iterator[None]:
        """Have the hook hold back the agent's tool calls during the block, so that no dialog can open."""
        self.files.typing.touch()
        try:
            yield
        finally:
            self.files.typing.unlink(missing_ok=True)
