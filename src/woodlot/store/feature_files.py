"""A feature's own folder: what is too large, too private or too changeable for the registry."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from woodlot.model import shared_names
from woodlot.model.sessions.activity import WINDOW, ActivityEntry, ActivityState, activity_state, read_lines
from woodlot.model.sessions.question import Question
from woodlot.model.sessions.turns import Turn, Utterance, as_turns
from woodlot.store import damage, migrate
from woodlot.store.json_file import JsonFile
from woodlot.store.questions import QuestionFiles
from woodlot.system import files
from woodlot.system.activity_log import append_signal
from woodlot.system.environment import Environment

if TYPE_CHECKING:
    from woodlot.model.hosts.messages import Offer
    from woodlot.store.review_marks import MarksFile

_TURNS_WINDOW = 400_000  # bytes


# Besides its own, a feature keeps what its agent took from the last `resume`, and what `pr` reached GitHub with.
Use = Literal["", "agent", "forge"]


class MessageFiles(NamedTuple):
    text: Path
    pasted: Path  # made just before the paste, so that a delivery that is killed is not repeated
    entered: Path  # likewise, just before Enter
    received: Path  # the hook renames `pasted` to this when the agent reports the prompt

    def read(self) -> str:
        text = damage.read_text(self.text)
        if text is None:
            raise damage.DamagedFile(self.text, "it is gone")
        return text


class _RefusedWrite(msgspec.Struct):
    path: str


FILE_NAMES: list[str] = []  # every name that `_file` is given, for `doctor` to check


def _file(name: str) -> "cached_property[Path]":
    """Joined on first use, as `list` wants two of these from hundreds of features."""
    FILE_NAMES.append(name)
    return cached_property(lambda own: own.path / name)


class FeatureFiles:
    log = _file("log")
    activity = _file(shared_names.ACTIVITY)
    turn_log = _file(shared_names.TURNS)
    refused_writes = _file(shared_names.REFUSED_WRITES)
    dev_log = _file("dev-log")
    opinion_log = _file("opinion-log")
    asked = _file(shared_names.ASKED)
    typing = _file(shared_names.TYPING)
    last_screen = _file("last-screen")
    byproducts = _file("byproducts.json")
    checkpointed = _file("checkpointed")  # its time is that of the last look
    status_line = _file("status-line")  # tmux reads it while someone is attached
    settings = _file("settings.toml")  # the repository's, as last accepted
    offer = _file("offer.json")  # what its host said last of its change
    sending = _file("sending")  # the id of a message that its host has not confirmed
    forward = _file("forward")  # the ports by which its dev server on a host is reached
    push_update = _file("push-update")  # the input of git's pre-push hook
    _task = _file("task.md")
    _made_by_scripts = _file("made-by-scripts")
    _unignored = _file("unignored")

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def sandbox(self) -> Path:
        """The folder for what its sandboxes are made of. Each start writes that again."""
        return self.path / "sandbox"

    @cached_property
    def marks(self) -> "MarksFile":
        from woodlot.store.review_marks import MarksFile  # only a review needs comments

        return MarksFile(self.path)

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def save_task(self, text: str) -> None:
        files.write_atomically(self._task, text.encode(), durable=True)

    def task(self) -> str:
        return damage.read_text(self._task, may_be_empty=True) or ""

    def save_environment(self, env: Environment, use: Use = "") -> None:
        JsonFile(self.environment_file(use), dict[str, str]).write(dict(env))

    def environment(self, use: Use = "") -> dict[str, str]:
        """The environment of whoever launched the feature, for the processes that work on it later."""
        if not self.environment_file(use).exists():
            migrate.move_environments(self.path)
        return JsonFile(self.environment_file(use), dict[str, str]).read() or {}

    def forget_environment(self) -> None:
        migrate.move_environments(self.path)
        for file in self.environment_file("").parent.glob("*"):
            if not file.is_dir():
                file.unlink()
        with suppress(OSError):
            self.environment_file("").parent.rmdir()

    def environment_file(self, use: Use) -> Path:
        name = f"{use}-environment.json" if use else "environment.json"
        return self.path.parents[1] / shared_names.ENVIRONMENTS / self.path.name / name

    def refused_paths(self) -> list[str]:
        """Return the paths that its sandbox has kept from being written, the latest last."""
        entries = read_lines(files.tail(self.refused_writes, WINDOW), _RefusedWrite)
        return list(dict.fromkeys(entry.path for entry in entries))

    def save_offer(self, offer: "Offer") -> None:
        self._offer_file().write(offer)

    def last_offer(self) -> "Offer | None":
        return self._offer_file().read()

    def _offer_file(self) -> "JsonFile[Offer]":
        from woodlot.model.hosts.messages import Offer  # a fleet without hosts does without

        return JsonFile(self.offer, Offer, is_cache=True)

    def made_by_scripts(self) -> set[str]:
        """The ignored files and folders that appeared while a script ran. It only keeps them out of a note."""
        return set(os.fsdecode(files.read_bytes(self._made_by_scripts) or b"").split("\0"))

    def add_made_by_scripts(self, paths: set[str]) -> None:
        if not paths <= (known := self.made_by_scripts()):
            files.write_atomically(self._made_by_scripts, os.fsencode("\0".join(known | paths)))

    def unignored(self) -> set[str]:
        """The files that git ignored until a person dropped the rule. It only chooses the words of a note."""
        return set(os.fsdecode(files.read_bytes(self._unignored) or b"").split("\0"))

    def add_unignored(self, paths: list[str]) -> None:
        files.write_atomically(self._unignored, os.fsencode("\0".join(self.unignored().union(paths))))

    def save_message(self, text: str) -> str:
        """Returns the id to put in the record's outbox."""
        message_id = os.urandom(6).hex()
        files.write_atomically(self.message(message_id).text, text.encode(), durable=True)
        return message_id

    def message(self, message_id: str) -> MessageFiles:
        return MessageFiles(
            *(self.path / shared_names.MESSAGES / name for name in shared_names.message_files(message_id))
        )

    def forget_typing(self) -> None:
        """A new run has an empty input box, whatever was typed into the last one."""
        any_message = self.message("*")
        for pattern in (any_message.pasted, any_message.entered):
            for mark in pattern.parent.glob(pattern.name):
                mark.unlink()

    def forget_questions(self) -> None:
        """Those of an earlier run."""
        for pattern in shared_names.question_files("*"):
            for file in self.path.glob(pattern):
                file.unlink()

    def mark_asked(self) -> None:
        files.write_atomically(self.asked, b"")

    def open_for_hook(self) -> list[Path]:
        """All that its agent's hook writes. Only what exists can be left writable."""
        folders = [self.path / shared_names.MESSAGES, self.path / shared_names.QUESTIONS]
        for folder in folders:
            folder.mkdir(exist_ok=True)
        logs = [self.activity, self.turn_log, self.refused_writes]
        for log in logs:
            log.touch()
        return [*folders, *logs]

    def signal(self, kind: str, detail: str = "") -> None:
        append_signal(str(self.activity), kind, detail=detail)

    def pulse(self) -> ActivityState:
        return activity_state(self.signals())

    def signals(self) -> list[ActivityEntry]:
        return read_lines(files.tail(self.activity, WINDOW), ActivityEntry)

    def question(self, now: ActivityState) -> Question | None:
        """The oldest that is open."""
        return next(filter(None, (QuestionFiles(self.path, id).read() for id in now.questions)), None)

    def turns(self) -> list[Turn]:
        return as_turns(read_lines(files.tail(self.turn_log, _TURNS_WINDOW), Utterance))
