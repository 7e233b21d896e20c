"""backlog.json, the queue of tasks. A task leaves it once its feature's agent has been launched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from woodlot.model.errors import WrongState
from woodlot.model.features.names import command
from woodlot.model.spawning.queue import Dependency, QueuedTask
from woodlot.store import damage
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import locks
from woodlot.system.environment import Environment


class Backlog(msgspec.Struct):
    items: list[QueuedTask] = []
    listed: dict[str, Dependency] = {}  # what each task of a list has become, so that none is added twice

    def put(self, item: QueuedTask) -> QueuedTask:
        """Replace the queued task that has the same id, and return the new one."""
        self.items = [item if old.id == item.id else old for old in self.items]
        return item

    def get(self, item_id: str) -> QueuedTask | None:
        return next((item for item in self.items if item.id == item_id), None)

    def remove(self, item_id: str) -> None:
        self.items = [item for item in self.items if item.id != item_id]


class BacklogFile:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._environments = home.queued_environments
        # The file's bytes when it was last read, and the backlog that they decode to.
        self._cache: tuple[bytes | None, Backlog] = (None, Backlog())

    def read(self) -> Backlog:
        """Return the backlog. This takes no lock, because the file is only ever replaced whole."""
        data = damage.read_bytes(self._home.backlog)
        cached_data, backlog = self._cache
        if data != cached_data:
            backlog = self._decode(data)
            self._cache = (data, backlog)
        return backlog

    def _decode(self, data: bytes | None) -> Backlog:
        if data is None:
            return Backlog()
        return damage.decode_json(self._home.backlog, data, Backlog)

    @contextmanager
    def changing(self) -> Iterator[Backlog]:
        """Lock the backlog and yield it, to be changed in place. It is written when the block ends."""
        with locks.lock(self._home.lock("backlog"), "writing the queue", brief=True):
            backlog = self._decode(damage.read_bytes(self._home.backlog))
            yield backlog
            if backlog.items or backlog.listed:
                JsonFile(self._home.backlog, Backlog).write(backlog)
            else:
                self._home.backlog.unlink(missing_ok=True)
            self._delete_unused_environments(backlog)

    def _delete_unused_environments(self, backlog: Backlog) -> None:
        in_use = {item.environment for item in backlog.items}
        for file in self._environments.glob("*.json"):
            if file.stem not in in_use and not file.is_dir():
                file.unlink()

    def save_environment(self, env: Environment) -> str:
        """Save an environment for a queued task, and return the name of its file.

        Call this only inside `changing`, which deletes the files that no task names.
        """
        name = os.urandom(6).hex()
        self.write_environment(name, env)
        return name

    def write_environment(self, name: str, env: Environment) -> None:
        self._environment_file(name).write(dict(env))

    def _environment_file(self, name: str) -> JsonFile[dict[str, str]]:
        return JsonFile(self._environments / f"{name}.json", dict[str, str])

    def environment(self, item: QueuedTask) -> dict[str, str]:
        """Return the environment that a task was queued with."""
        saved = self._environment_file(item.environment).read()
        if saved is None:
            raise WrongState(
                f"the environment that {item.name} was queued with is lost",
                hint=f"to queue it with yours, run `{command('abandon', item.name)}`,"
                f" then `{command('restore', item.name)}`",
            )
        return saved
