"""An open dialog: telling woodlot what it asks and, where the client lets the hook wait, bringing back the reply."""

import gc
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from woodlot.hook.background_calls import through_the_runner
from woodlot.hook.dialects import Event, allowing, refusing
from woodlot.hook.questions import Asked, questions_in, reason
from woodlot.hook.reports import fingerprint
from woodlot.model import shared_names
from woodlot.model.sessions.activity import WINDOW, ActivityEntry, activity_state, read_lines
from woodlot.system.activity_log import append_signal
from woodlot.system.identity import start_time

_LOOK_INTERVAL = 0.1
_PANE_INTERVAL = 1.0


class Dialog:
    def __init__(self, event: Event, folder: str) -> None:
        self.event, self.folder, self.log = event, folder, f"{folder}/{shared_names.ACTIVITY}"
        self._parents = self._present_parents()
        self.call = (event.call or self._its_call()) if event.can_wait else ""
        self._size = self._announced_at = 0  # of the log

    def attend(self) -> dict[str, object] | None:
        """What to tell the client, or None to leave the dialog to whoever is at its terminal."""
        gc.enable()  # unlike other calls, this one may last for hours
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        answers = {}
        for asked in questions_in(self.event):
            if (reply := self._put(asked)) is None:
                return None
            if not reply["allow"]:
                append_signal(self.log, "result", call=self.call, actor=self.event.actor)  # no hook follows
                return refusing(self.event, str(reply["text"]))
            if asked["kind"] == "question":
                answers[str(asked["text"])] = str(reply["text"])
        return allowing(self.event, answers)

    def _put(self, asked: Asked) -> dict[str, object] | None:
        question, waits = os.urandom(4).hex(), self._may_wait()
        file, reply_file = (f"{self.folder}/{name}" for name in shared_names.question_files(question))
        hook = {"pid": os.getpid(), "started": start_time(os.getpid())} if waits else None
        os.makedirs(os.path.dirname(file), exist_ok=True)
        with open(file, "w") as written:
            json.dump(
                {"question": asked | {"id": question, "subagent": bool(self.event.actor)}, "hook": hook},
                written,
            )
        reply = None
        try:
            self._announce(question, asked)
            reply = self._await(question, asked, reply_file) if waits else None
        finally:
            if reply or self.call:
                append_signal(self.log, "answered" if reply else "unheld", question=question)
        return reply

    def _announce(self, question: str, asked: Asked) -> None:
        append_signal(
            self.log, "ask", call=self.call, actor=self.event.actor, detail=reason(asked), question=question
        )
        self._announced_at = os.stat(self.log).st_size

    def _await(self, question: str, asked: Asked, reply_file: str) -> dict[str, object] | None:
        looked_at_pane = time.monotonic()
        while self._present_parents() == self._parents and self._still_open(question):
            with suppress(FileNotFoundError), open(reply_file, "rb") as file:
                os.unlink(reply_file)  # `answer` goes by that, and can withdraw it until then
                return dict(json.load(file))
            if self._size - self._announced_at > WINDOW // 2:  # busy subagents would push it out of sight
                self._announce(question, asked)
            if time.monotonic() - looked_at_pane > _PANE_INTERVAL:
                looked_at_pane = time.monotonic()
                if not self._may_wait():
                    break
            time.sleep(_LOOK_INTERVAL)
        return None

    def _present_parents(self) -> tuple[int, str | None]:
        """A client that is killed does not end its hooks."""
        return os.getppid(), start_time(self.event.pid)

    def _still_open(self, question: str) -> bool:
        """A person's yes at the terminal does not end the hook."""
        size, self._size = self._size, os.stat(self.log).st_size
        return size == self._size or question in activity_state(self._signals()).questions

    def _may_wait(self) -> bool:
        """A subagent's dialog does not open until the hook has ended, so only while nobody is there to see it."""
        return self.event.can_wait and (not self.event.actor or _pane_is_unwatched())

    def _its_call(self) -> str:
        """The payload has no id, but that of the call just before it had."""
        signals, mark = self._signals(), (self.event.actor, fingerprint(self.event))
        settled = {one.call for one in signals if one.kind in ("result", "ask")}
        calls = (one for one in reversed(signals) if one.kind == "call" and one.call not in settled)
        return next((one.call for one in calls if (one.actor, one.detail) == mark), "")

    def _signals(self) -> list[ActivityEntry]:
        with suppress(FileNotFoundError), open(self.log, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - WINDOW))
            return read_lines(file.read(), ActivityEntry)
        return []


def _pane_is_unwatched() -> bool:
    answer = through_the_runner(("viewers",))
    if answer:
        return answer[1] == "0"
    if "WOODLOT_FEATURE" in os.environ and (pane := os.environ.get("TMUX_PANE")):
        with suppress(OSError, subprocess.SubprocessError):
            args = ["tmux", "display-message", "-p", "-t", pane, "#{session_attached}"]
            return subprocess.run(args, capture_output=True, timeout=5).stdout == b"0\n"
    return False
