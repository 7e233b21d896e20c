"""The list of hosts, and what each said last. Only the list matters: the rest is heard again."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct, field

from woodlot.model.hosts.messages import Host
from woodlot.model.results import Json
from woodlot.store import damage
from woodlot.store.home import Home
from woodlot.system import files, locks


class HostList(Struct, rename="camel"):
    desk_id: str = field(default_factory=lambda: os.urandom(8).hex())  # keeps two desks' clones apart
    hosts: dict[str, Host] = field(default_factory=dict)


def read_hosts(home: Home) -> HostList:
    return damage.read_json(home.hosts, HostList) or HostList()


@contextmanager
def changing_hosts(home: Home) -> Iterator[HostList]:
    with locks.lock(home.lock("hosts"), "changing the list of hosts", brief=True):
        yield (roster := read_hosts(home))
        files.write_atomically(home.hosts, msgspec.json.format(msgspec.json.encode(roster)), durable=True)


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

    @contextmanager
    def changing(self) -> Iterator[HostStatus]:
        with locks.lock(self.path.with_suffix(".lock"), "noting what a host said", brief=True):
            yield (news := _read(self.path))
            files.write_atomically(self.path, json.dumps(msgspec.to_builtins(news)).encode())


@lru_cache(maxsize=256)
def _read_once(path: Path, *_version: int) -> HostStatus:
    return _read(path)


def _read(path: Path) -> HostStatus:
    with suppress(ValueError):  # json, not msgspec: a path may hold bytes that are not UTF-8
        return msgspec.convert(json.loads(files.read_bytes(path) or b"{}"), HostStatus)
    return HostStatus()
