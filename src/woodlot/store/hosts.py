"""The list of hosts, and what each said last. Only the list matters: the rest is heard again."""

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
    desk_id: str = field(default_factory=lambda: os.urandom(8).hex())  # keeps two desks' clones apart
    hosts: dict[str, Host] = field(default_factory=dict)


def read_hosts(home: Home) -> HostList:
    return JsonFile(home.hosts, HostList).read() or HostList()


def changing_hosts(home: Home) -> AbstractContextManager[HostList]:
    return JsonFile(home.hosts, HostList).changing(home.lock("hosts"), "changing the list of hosts")


class FeatureReport(Struct):
    at: float  # by the host's clock
    row: Json | None  # None if the host has no such feature


class HostStatus(Struct, rename="camel"):
    problem: str = ""  # why the last call got no answer
    tried_at: float = 0
    heard_at: float = 0
    version: str = ""
    supplied: dict[str, int] = field(default_factory=dict)  # a checksum of each clone's settings
    features: dict[str, FeatureReport] = field(default_factory=dict)  # by id


class HostStatusFile:
    def __init__(self, home: Home, host: str) -> None:
        self.path = home.path / "hosts" / f"{host}.json"

    def read(self) -> HostStatus:
        """Not to be changed."""
        try:
            found = self.path.stat()
        except files.NO_FILE:
            return HostStatus()
        return _read_once(self.path, found.st_ino, found.st_mtime_ns)

    def changing(self) -> AbstractContextManager[HostStatus]:
        return _status_file(self.path).changing(self.path.with_suffix(".lock"), "noting what a host said")


@lru_cache(maxsize=256)
def _read_once(path: Path, *_version: int) -> HostStatus:
    return _status_file(path).read() or HostStatus()


def _status_file(path: Path) -> JsonFile[HostStatus]:
    return JsonFile(path, HostStatus, is_cache=True)
