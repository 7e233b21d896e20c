"""The merges that are waiting in a repository, so that the one at the front can check them together with its own."""

from contextlib import suppress
from pathlib import Path

from woodlot.model.features.history import Actor
from woodlot.model.features.record import Process, Record
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import processes


class QueuedMerge(Record, frozen=True):
    feature: str  # the feature's id
    process: Process  # the command that is waiting, and holds the feature's lock
    actor: Actor
    target: str
    since: float  # when it began to wait


class MergeQueue:
    def __init__(self, home: Home, git_dir: Path) -> None:
        self._folder = home.repository(git_dir) / "waiting"

    def add(self, merge: QueuedMerge) -> None:
        with suppress(OSError):  # the merge then lands by itself, outside any train
            JsonFile(self._folder / merge.feature, QueuedMerge, is_cache=True).write(merge)

    def remove(self, feature_id: str) -> None:
        with suppress(OSError):
            (self._folder / feature_id).unlink()

    def waiting(self) -> list[QueuedMerge]:
        """Return the merges whose command is still running, in order of arrival."""
        merges = [JsonFile(path, QueuedMerge, is_cache=True).read() for path in self._folder.glob("[!.]*")]
        alive = [merge for merge in merges if merge and processes.alive(merge.process)]
        return sorted(alive, key=lambda merge: merge.since)
