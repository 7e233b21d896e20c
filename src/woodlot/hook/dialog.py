"""Handling a dialog that an agent's client has opened, such as a permission prompt.

The hook records what the dialog asks. If the client lets it wait, it also brings back the reply that a person
gives with `woodlot answer`.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from woodlot.hook.background_calls import ask_runner
from woodlot.hook.dialects import Event, allow_dialog_reply, deny_dialog_reply
from woodlot.hook.questions import Question, questions_in, summary
from woodlot.hook.reports import fingerprint
from woodlot.model import shared_names
from woodlot.model.sessions.activity import WINDOW, ActivityEntry, activity_state, read_lines
from woodlot.system.activity_log import append_activity
from woodlot.system.platforms.identity import start_time

_POLL_INTERVAL = 0.1
_PANE_CHECK_INTERVAL = 1.0


class Dialog:
    """One open dialog of the agent whose feature keeps its files in `folder`.

    `rules` are those that would spare the person this kind of question from now on.
    """

    def __init__(self, event: Event, folder: str, rules: list[str]) -> None:
        self.event = event
        self.rules = rules
        self.folder = folder
        self.log = f"{folder}/{shared_names.ACTIVITY}"
        self._client_at_start = self._client_identity()
        self.call = ""  # the id of the tool call behind the dialog, if the hook can wait for a reply
        if event.can_wait:
            self.call = event.call or self._find_call_id()
        self._log_size = 0  # at the last look
        self._log_size_when_asked = 0

    def handle(self) -> dict[str, object] | None:
        """Ask each of the dialog's questions, and return the reply for the client.

        Return None to leave the dialog to whoever is at the agent's terminal.
        """
        gc.enable()  # unlike other calls, this one may last for hours
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

        answers = {}
        for question in questions_in(self.event):
            reply = self._ask(question)
            if reply is None:
                return None
            if not reply["allow"]:
                # No later hook call will report that the tool call has ended.
                append_activity(self.log, "result", call=self.call, actor=self.event.actor)
                return deny_dialog_reply(self.event, str(reply["text"]))
            if question["kind"] == "question":
                answers[str(question["text"])] = str(reply["text"])
        return allow_dialog_reply(self.event, answers)

    def _ask(self, question: Question) -> dict[str, object] | None:
        """Record one question for `woodlot answer`, and return a person's reply if the hook can wait for one."""
        question_id = os.urandom(4).hex()
        will_wait = self._may_wait()
        question_name, reply_name = shared_names.question_files(question_id)
        self._write_question(f"{self.folder}/{question_name}", question_id, question, will_wait=will_wait)

        reply = None
        try:
            self._log_question(question_id, question)
            if will_wait:
                reply = self._await_reply(question_id, question, f"{self.folder}/{reply_name}")
        finally:
            if reply:
                append_activity(self.log, "answered", question=question_id)
            elif self.call:
                append_activity(self.log, "unheld", question=question_id)
        return reply

    def _write_question(self, path: str, question_id: str, question: Question, *, will_wait: bool) -> None:
        """Write a question's file. It names this process if the hook will wait for the reply."""
        hook = None
        if will_wait:
            hook = {"pid": os.getpid(), "started": start_time(os.getpid())}
        record = question | {"id": question_id, "subagent": bool(self.event.actor), "always": self.rules}

        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            json.dump({"question": record, "hook": hook}, file)

    def _log_question(self, question_id: str, question: Question) -> None:
        """Add an "ask" entry to the activity log."""
        append_activity(
            self.log,
            "ask",
            call=self.call,
            actor=self.event.actor,
            detail=summary(question),
            question=question_id,
        )
        self._log_size_when_asked = os.stat(self.log).st_size

    def _await_reply(self, question_id: str, question: Question, reply_file: str) -> dict[str, object] | None:
        """Wait for the reply file, and return its content. Return None once there is no point in waiting."""
        pane_checked_at = time.monotonic()
        # A client that is killed does not end its hooks, and neither does a person's yes at the terminal.
        while self._client_identity() == self._client_at_start and self._still_open(question_id):
            with suppress(FileNotFoundError), open(reply_file, "rb") as file:
                # The file's removal tells `woodlot answer` that the reply was taken. Until then, it can withdraw it.
                os.unlink(reply_file)
                return dict(json.load(file))

            # Only the end of the log is ever read, and busy subagents could push the question out of that.
            if self._log_size - self._log_size_when_asked > WINDOW // 2:
                self._log_question(question_id, question)

            if time.monotonic() - pane_checked_at > _PANE_CHECK_INTERVAL:
                pane_checked_at = time.monotonic()
                if not self._may_wait():
                    break
            time.sleep(_POLL_INTERVAL)
        return None

    def _client_identity(self) -> tuple[int, str | None]:
        """Return a value that changes when the client ends: the hook's parent, and the client's start time."""
        return os.getppid(), start_time(self.event.pid)

    def _still_open(self, question_id: str) -> bool:
        """Whether the activity log still shows the question as unanswered. It is read only if it has grown."""
        previous_size = self._log_size
        self._log_size = os.stat(self.log).st_size
        if self._log_size == previous_size:
            return True
        return question_id in activity_state(self._recent_activity()).questions

    def _may_wait(self) -> bool:
        """Whether the hook can wait for a reply without keeping the dialog from a person at the terminal."""
        # A subagent's dialog does not open until the hook has ended, so the hook waits only while nobody watches.
        return self.event.can_wait and (not self.event.actor or _pane_is_unwatched())

    def _find_call_id(self) -> str:
        """Return the id of the latest open tool call in the log that matches this dialog, or "".

        A dialog's payload has no id, but the payload of the call just before it had one.
        """
        entries = self._recent_activity()
        call_fingerprint = fingerprint(self.event)
        settled = {entry.call for entry in entries if entry.kind in ("result", "ask")}
        for entry in reversed(entries):
            is_open_call = entry.kind == "call" and entry.call not in settled
            if is_open_call and entry.actor == self.event.actor and entry.detail == call_fingerprint:
                return entry.call
        return ""

    def _recent_activity(self) -> list[ActivityEntry]:
        """Return the entries at the end of the activity log."""
        with suppress(FileNotFoundError), open(self.log, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - WINDOW))
            return read_lines(file.read(), ActivityEntry)
        return []


def _pane_is_unwatched() -> bool:
    """Whether it is certain that no terminal is attached to the agent's tmux session."""
    result = ask_runner(("viewers",))
    if result:
        _, viewers, _ = result
        return viewers == "0"

    pane = os.environ.get("TMUX_PANE")
    if pane and "WOODLOT_FEATURE" in os.environ:
        with suppress(OSError, subprocess.SubprocessError):
            args = ["tmux", "display-message", "-p", "-t", pane, "#{session_attached}"]
            return subprocess.run(args, capture_output=True, timeout=5).stdout == b"0\n"
    return False
