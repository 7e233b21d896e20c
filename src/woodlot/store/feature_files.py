"""A feature's own folder: what is too large, too private or too changeable for the registry."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from woodlot.model import shared_names
from woodlot.model.review.agent_reports import AgentCommand
from woodlot.model.sessions.activity import WINDOW, ActivityEntry, ActivityState, activity_state, read_lines
from woodlot.model.sessions.question import Question
from woodlot.model.sessions.turns import Turn, Utterance, as_turns
from woodlot.store import damage, migrate
from woodlot.store.json_file import JsonFile
from woodlot.store.questions import QuestionFiles
from woodlot.system import files, folders
from woodlot.system.activity_log import append_activity
from woodlot.system.environment import Environment

if TYPE_CHECKING:
    from woodlot.model.evidence.result import Evidence
    from woodlot.model.hosts.messages import RemoteChange
    from woodlot.store.review_marks import MarksFile

_TURN_LOG_WINDOW = 400_000  # bytes


# The environments that are saved for a feature: its own (""), the variables that its agent took from the last
# `resume` ("agent"), and those with which `pr` reached GitHub ("forge").
Use = Literal["", "agent", "forge"]


class MessageFiles(NamedTuple):
    """The files of one message for an agent: its text, and the markers of how far its delivery got."""

    text: Path
    pasted: Path  # made just before the paste, so that a delivery that is killed is not repeated
    entered: Path  # made just before Enter is pressed, for the same reason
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
    """Return a property for the path of a file in the feature's folder.

    The path is built on first use, because `list` needs only two of them from each of hundreds of features.
    """
    FILE_NAMES.append(name)
    return cached_property(lambda feature_files: feature_files.path / name)


def _read_paths(file: Path) -> set[str]:
    """Return the NUL-separated paths in a file."""
    return set(os.fsdecode(files.read_bytes(file) or b"").split("\0"))


def _write_paths(file: Path, paths: set[str]) -> None:
    files.write_atomically(file, os.fsencode("\0".join(paths)))


class FeatureFiles:
    """The files in one feature's own folder."""

    log = _file("log")
    activity = _file(shared_names.ACTIVITY)
    turn_log = _file(shared_names.TURNS)
    refused_writes = _file(shared_names.REFUSED_WRITES)
    dev_log = _file("dev-log")
    opinion_log = _file("opinion-log")
    evidence_log = _file("evidence-log")
    command_log = _file(shared_names.COMMANDS)
    asked = _file(shared_names.ASKED)
    allowed = _file(shared_names.ALLOWED)
    typing = _file(shared_names.TYPING)
    last_screen = _file("last-screen")
    generated_files = _file("byproducts.json")  # the list of generated files
    checkpointed = _file("checkpointed")  # its modification time is that of the last checkpoint attempt
    status_line = _file("status-line")  # tmux reads it while someone is attached
    settings = _file("settings.toml")  # the repository's settings, as last accepted
    offer = _file("offer.json")  # the change that the feature's host last reported
    sending = _file("sending")  # the id of a message that its host has not confirmed
    forward = _file("forward")  # the ports by which its dev server on a host is reached
    push_update = _file("push-update")  # the input of git's pre-push hook
    _task = _file("task.md")
    _made_by_scripts = _file("made-by-scripts")
    _unignored = _file("unignored")
    _staged = _file("staged")

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def sandbox(self) -> Path:
        """The folder for the files that the feature's sandboxes are built from. Each start writes them again."""
        return self.path / "sandbox"

    @property
    def before_set_up(self) -> Path:
        """The folder for the earlier versions of the ignored files that set-up changed."""
        return self.path / "before-set-up"

    @property
    def lfs(self) -> Path:
        """The folder that holds the Git LFS files of the feature's commits and checkpoints."""
        return self.path / "lfs"

    @cached_property
    def marks(self) -> "MarksFile":
        """The file of review comments and viewed files."""
        from woodlot.store.review_marks import MarksFile  # imported late for speed: only a review needs it

        return MarksFile(self.path)

    @cached_property
    def evidence(self) -> "JsonFile[Evidence]":
        """The file with what was last measured about the feature's change."""
        from woodlot.model.evidence.result import Evidence  # imported late for speed: only a review needs it

        return JsonFile(self.path / "evidence.json", Evidence, is_cache=True)

    @property
    def attachments(self) -> Path:
        """The folder of the files that were attached to the last `ready`."""
        return self.path / "attachments"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def save_task(self, text: str) -> None:
        files.write_atomically(self._task, text.encode(), durable=True)

    def task(self) -> str:
        """Return the full text of the feature's task, or ""."""
        return damage.read_text(self._task, may_be_empty=True) or ""

    def save_environment(self, env: Environment, use: Use = "") -> None:
        JsonFile(self.environment_file(use), dict[str, str]).write(dict(env))

    def environment(self, use: Use = "") -> dict[str, str]:
        """Return a saved environment: by default that of whoever launched the feature, for later processes to use."""
        if not self.environment_file(use).exists():
            migrate.move_environments(self.path)
        return JsonFile(self.environment_file(use), dict[str, str]).read() or {}

    def forget_environment(self) -> None:
        """Delete all of the feature's saved environments."""
        migrate.move_environments(self.path)
        folder = self.environment_file("").parent
        for file in folder.glob("*"):
            if not file.is_dir():
                file.unlink()
        with suppress(OSError):
            folder.rmdir()

    def environment_file(self, use: Use) -> Path:
        name = f"{use}-environment.json" if use else "environment.json"
        fleet_folder = self.path.parents[1]
        return fleet_folder / shared_names.ENVIRONMENTS / self.path.name / name

    def refused_paths(self) -> list[str]:
        """Return the paths that the feature's sandbox has kept from being written, the latest last."""
        entries = read_lines(files.tail(self.refused_writes, WINDOW), _RefusedWrite)
        return list(dict.fromkeys(entry.path for entry in entries))

    def save_remote_change(self, offer: "RemoteChange") -> None:
        """Save the change that the feature's host has reported."""
        self._offer_file().write(offer)

    def last_remote_change(self) -> "RemoteChange | None":
        """Return the change that the feature's host last reported, if any."""
        return self._offer_file().read()

    def _offer_file(self) -> "JsonFile[RemoteChange]":
        from woodlot.model.hosts.messages import RemoteChange  # imported late for speed: only hosts need it

        return JsonFile(self.offer, RemoteChange, is_cache=True)

    def replace_attachments(self, contents: dict[str, bytes]) -> None:
        """Make these, by name, the feature's only attachments."""
        if os.path.lexists(self.attachments):
            folders.delete(self.attachments)
        for name, content in contents.items():
            files.write_atomically(self.attachments / (name.replace("/", "_").lstrip(".") or "_"), content)

    def made_by_scripts(self) -> set[str]:
        """Return the ignored paths that appeared while a script ran. They are only used to shorten a review note."""
        return _read_paths(self._made_by_scripts)

    def add_made_by_scripts(self, paths: set[str]) -> None:
        recorded = self.made_by_scripts()
        if not paths <= recorded:
            _write_paths(self._made_by_scripts, recorded | paths)

    def unignored(self) -> set[str]:
        """Return the files that git ignored until a person dropped the rule. They only affect a note's wording."""
        return _read_paths(self._unignored)

    def add_unignored(self, paths: list[str]) -> None:
        _write_paths(self._unignored, self.unignored().union(paths))

    def staged(self) -> set[str]:
        """Return the new files that woodlot has added to the worktree's index."""
        return _read_paths(self._staged) - {""}

    def save_staged(self, paths: set[str]) -> None:
        _write_paths(self._staged, paths)

    def save_message(self, text: str) -> str:
        """Save a message for the agent, and return the id to put in the record's outbox."""
        message_id = os.urandom(6).hex()
        files.write_atomically(self.message(message_id).text, text.encode(), durable=True)
        return message_id

    def message(self, message_id: str) -> MessageFiles:
        """Return the paths of the files of one message for the agent."""
        folder = self.path / shared_names.MESSAGES
        return MessageFiles(*(folder / name for name in shared_names.message_files(message_id)))

    def forget_typing(self) -> None:
        """Delete the markers of half-delivered messages, because a new run starts with an empty input box."""
        any_message = self.message("*")
        for pattern in (any_message.pasted, any_message.entered):
            for mark in pattern.parent.glob(pattern.name):
                mark.unlink()

    def forget_questions(self) -> None:
        """Delete the questions and replies of an earlier run."""
        for pattern in shared_names.question_files("*"):
            for file in self.path.glob(pattern):
                file.unlink()

    def mark_asked(self) -> None:
        """Mark that a person has asked the agent a question, which lasts until its turn ends."""
        files.write_atomically(self.asked, b"")

    def create_hook_files(self) -> list[Path]:
        """Create and return the files and folders that the agent's hook writes.

        A sandbox can leave a path writable only if it exists.
        """
        subfolders = [self.path / shared_names.MESSAGES, self.path / shared_names.QUESTIONS]
        for folder in subfolders:
            folder.mkdir(exist_ok=True)
        logs = [self.activity, self.turn_log, self.command_log, self.refused_writes]
        for log in logs:
            log.touch()
        return [*subfolders, *logs]

    def signal(self, kind: str, detail: str = "") -> None:
        """Append an entry to the agent's activity log."""
        append_activity(str(self.activity), kind, detail=detail)

    def agent_activity(self) -> ActivityState:
        """Return what the agent is doing, according to its activity log."""
        return activity_state(self.signals())

    def signals(self) -> list[ActivityEntry]:
        """Return the latest entries of the agent's activity log, oldest first."""
        return read_lines(files.tail(self.activity, WINDOW), ActivityEntry)

    def question(self, state: ActivityState) -> Question | None:
        """Return the question of the oldest open dialog that has one."""
        for question_id in state.questions:
            question = QuestionFiles(self.path, question_id).read()
            if question is not None:
                return question
        return None

    def agent_commands(self) -> list[AgentCommand]:
        """Return the latest shell commands that the agent ran, oldest first, as they were logged."""
        return read_lines(files.tail(self.command_log, _TURN_LOG_WINDOW), AgentCommand)

    def turns(self) -> list[Turn]:
        """Return the agent's latest turns, oldest first."""
        return as_turns(read_lines(files.tail(self.turn_log, _TURN_LOG_WINDOW), Utterance))
