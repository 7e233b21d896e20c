"""The files through which an agent's hook asks, and a person replies."""

import os
from pathlib import Path

from msgspec.structs import replace

from woodlot.model import shared_names
from woodlot.model.features.record import Process, Record
from woodlot.model.sessions.question import Question, Reply
from woodlot.store.json_file import JsonFile
from woodlot.system.platforms.identity import is_running


class _Asked(Record, frozen=True):
    question: Question
    hook: Process | None = None  # the hook's process, which is waiting for the reply


class QuestionFiles:
    def __init__(self, feature_folder: Path, question_id: str) -> None:
        question_name, reply_name = shared_names.question_files(question_id)
        self.asked = feature_folder / question_name
        self.reply = feature_folder / reply_name

    def read(self) -> Question | None:
        """Return the question, which is answerable if its hook is still waiting, or None if it cannot be read."""
        asked = JsonFile(self.asked, _Asked).read_if_whole()
        if asked is None:
            return None
        hook_is_waiting = asked.hook is not None and is_running(asked.hook.pid, asked.hook.started)
        return replace(asked.question, answerable=hook_is_waiting)

    def offer(self, reply: Reply) -> bool:
        """Write a reply for the hook to take. Return False if the question has a reply already."""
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
        """Delete the reply. Return False if the hook has taken it already."""
        try:
            self.reply.unlink()
        except FileNotFoundError:
            return False
        return True

    @property
    def taken(self) -> bool:
        """Whether the hook has taken the reply and passed it on."""
        return not self.reply.exists()
