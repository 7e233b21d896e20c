"""The list of hosts, and a cache of what each one last reported."""

import os
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

from msgspec import Struct, field

from woodlot.model.hosts.messages import Host
from woodlot.model.results import Json
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files


class HostList(Struct, rename="camel"):
    desk_id: str = field(default_factory=lambda: os.urandom(8).hex())  # keeps controllers' clones apart
    hosts: dict[str, Host] = field(default_factory=dict)


def read_hosts(home: Home) -> HostList:
    return JsonFile(home.hosts, HostList).read() or HostList()


def changing_hosts(home: Home) -> AbstractContextManager[HostList]:
    """Lock the list of hosts and yield it, to be changed in place."""
    return JsonFile(home.hosts, HostList).changing(home.lock("hosts"), "changing the list of hosts")


class FeatureReport(Struct):
    """What a host last reported about one feature."""

    at: float  # when it was reported, by the host's clock
    row: Json | None  # None if the host has no such feature


class HostStatus(Struct, rename="camel"):
    """What is known of a host from the latest calls to it."""

    problem: str = ""  # why the last call got no answer
    tried_at: float = 0
    heard_at: float = 0  # when the host last answered
    version: str = ""
    supplied: dict[str, int] = field(default_factory=dict)  # a checksum of each clone's settings, as sent
    features: dict[str, FeatureReport] = field(default_factory=dict)  # by id


class HostStatusFile:
    def __init__(self, home: Home, host: str) -> None:
        self.path = home.path / "hosts" / f"{host}.json"

    def read(self) -> HostStatus:
        """Return the host's status. The value is cached and shared, so the caller must not change it."""
        try:
            stat = self.path.stat()
        except files.NO_FILE:
            return HostStatus()
        return _read_once(self.path, stat.st_ino, stat.st_mtime_ns)

    def changing(self) -> AbstractContextManager[HostStatus]:
        """Lock the host's status and yield it, to be changed in place."""
        return _status_file(self.path).changing(self.path.with_suffix(".lock"), "noting what a host said")


@lru_cache(maxsize=256)
def _read_once(path: Path, *_version: int) -> HostStatus:
    """Read a status file once for each version of it. `_version` is only part of the cache's key."""
    return _status_file(path).read() or HostStatus()


def _status_file(path: Path) -> JsonFile[HostStatus]:
    return JsonFile(path, HostStatus, is_cache=True)
