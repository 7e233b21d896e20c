"""The files through which an agent's hook asks, and a person replies."""

import os
from pathlib import Path

from msgspec.structs import replace

from woodlot.model import shared_names
from woodlot.model.features.record import Process, Record
from woodlot.model.sessions.question import Question, Reply
from woodlot.store.json_file import JsonFile
from woodlot.system.identity import start_time


class _Asked(Record, frozen=True):
    question: Question
    hook: Process | None = None  # which is waiting for the reply


class QuestionFiles:
    def __init__(self, feature_folder: Path, question_id: str) -> None:
        self.asked, self.reply = (feature_folder / name for name in shared_names.question_files(question_id))

    def read(self) -> Question | None:
        asked = JsonFile(self.asked, _Asked).read_if_whole()
        if asked is None:
            return None
        waiting = asked.hook is not None and start_time(asked.hook.pid) == asked.hook.started
        return replace(asked.question, answerable=waiting)

    def offer(self, reply: Reply) -> bool:
        """False if it has one already."""
        draft = self.reply.with_suffix(f".{os.urandom(4).hex()}")
        JsonFile(draft, Reply, is_cache=True).write(reply)
        try:
            os.link(draft, self.reply)
        except FileExistsError:
            return False
        finally:
            draft.unlink()
        return True

    def withdraw(self) -> bool:
        """False if the hook has taken the reply."""
        try:
            self.reply.unlink()
        except FileNotFoundError:
            return False
        return True

    @property
    def taken(self) -> bool:
        """The hook has passed the reply on."""
        return not self.reply.exists()
