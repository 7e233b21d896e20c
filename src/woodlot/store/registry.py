"""registry.json, the one truth about features. Other tools may write it too, and what they wrote is kept."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from woodlot.model.errors import BadInput, NotFound, WoodlotError, WrongState
from woodlot.model.features.addresses import addresses
from woodlot.model.features.events import Event, events_between
from woodlot.model.features.history import HistoryEntry
from woodlot.model.features.record import Feature
from woodlot.model.results import Json
from woodlot.model.text import printable
from woodlot.store import damage, guard_index, migrate, record_copies, status_files
from woodlot.store.event_log import Batch, EventLog
from woodlot.store.home import FORMAT_VERSION, Home
from woodlot.system import clock, files, locks

_FINISHED_KEPT = 50


class Damaged(WrongState):
    """The registry cannot be read."""


class Unreadable(NamedTuple):
    """A record that this woodlot cannot read. It keeps its name and its ports, and is written back as it was."""

    why: str
    text: bytes


class Contents:
    """The registry at one moment."""

    def __init__(
        self, document: Json, features: dict[str, Feature], unreadable: dict[str, Unreadable]
    ) -> None:
        self.document = document
        self.features = features  # woodlot's own, by key
        self.unreadable = unreadable  # by key
        self.last_events = _batch(document.get("lastEvents"))
        self.last_deeds = _batch(document.get("lastDeeds"))
        self._give_addresses()

    def _give_addresses(self) -> None:
        shared = any(":" in key for key in self.records)
        self.addresses = addresses(self.known()) if shared else {key: key for key in self.records}
        for key, feature in self.features.items():
            if feature.name != self.addresses[key]:
                self.features[key] = replace(feature, address=self.addresses[key])

    def known(self) -> dict[str, tuple[str, str]]:
        """The bare name and the repository of each record."""
        return {key: (self._bare_name(key), str(record.get("repo"))) for key, record in self.records.items()}

    def _bare_name(self, key: str) -> str:
        if key in self.features:
            return self.features[key].bare_name
        if key in self.unreadable:
            return str(self.records[key].get("localName") or key)
        return key

    def require_readable(self, key: str) -> None:
        if key in self.unreadable:
            raise WrongState(
                f"the record of {key} is damaged, and was left as it is: {self.unreadable[key].why}",
                hint="woodlot doctor --fix",
            )

    def unreadable_ids(self) -> set[str]:
        return {str(self.records[key].get("woodlotId")) for key in self.unreadable}

    def leased_ports(self) -> set[int]:
        leased = {port for feature in self.unfinished() for port in feature.ports.values()}
        for key in self.unreadable:
            with suppress(msgspec.ValidationError):
                leased.update(msgspec.convert(self.records[key].get("ports"), dict[str, int]).values())
        return leased

    @property
    def records(self) -> dict[str, Json]:
        """Every feature as it is stored, other tools' included."""
        records: dict[str, Json] = self.document["features"]
        return records

    def unfinished(self) -> list[Feature]:
        return [feature for feature in self.features.values() if not feature.finished]

    def is_finished(self, name: str) -> bool:
        if name in self.features:
            return self.features[name].finished
        return name not in self.unreadable and self.records[name].get("status") in ("done", "abandoned")

    def current(self, feature: Feature) -> Feature:
        """The latest state of the same record, never of a namesake."""
        self.require_readable(feature.key)
        found = self.features.get(feature.key)
        if found is None or found.id != feature.id:
            raise NotFound(f"{feature.name} was removed meanwhile", hint="woodlot list --all")
        return found


class Transaction(Contents):
    """Changes that are saved together or not at all."""

    def __init__(self, contents: Contents) -> None:
        document = contents.document | {"features": dict(contents.records)}
        super().__init__(document, dict(contents.features), dict(contents.unreadable))
        self.events: list[Event] = []
        self.deeds: list[Json] = []
        self.changed: list[tuple[Feature | None, Feature]] = []
        self.retired: list[Json] = []
        self.dirty = False

    def put(self, feature: Feature) -> Feature:
        before = self.features.get(feature.key)
        if feature == before:
            return feature
        now = clock.now()
        feature = replace(feature, updated_at=now)
        stored = self.records.get(feature.key, {})
        self.records[feature.key] = _keep_unknown(stored, _record(before or feature), _record(feature))
        self.features[feature.key] = feature
        self.events += events_between(before, feature, now)
        self.changed.append((before, feature))
        self.dirty = True
        return feature

    def note(self, feature: Feature, deed: HistoryEntry) -> None:
        """Add to a feature's history, which outlives its record."""
        about = {"feature": feature.bare_name, "id": feature.id, "repo": feature.repo}
        self.deeds.append(about | msgspec.to_builtins(deed))
        self.dirty = True

    def recover(self, feature: Feature) -> None:
        """Put back a record that was lost. Nothing has happened to the feature, so there is no event."""
        logged = len(self.events)
        self.put(feature)
        del self.events[logged:]

    def drop(self, name: str) -> Json:
        self.features.pop(name, None)
        self.unreadable.pop(name, None)
        self.dirty = True
        return self.records.pop(name)

    def archive(self, name: str) -> None:
        self.retired.append({"name": name, **self.drop(name)})


class Registry:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.log = EventLog(home.events)
        self.history = EventLog(home.history)
        self._archived: dict[str, Feature | None] = {}
        self._last: tuple[bytes, Contents] | None = None  # a command reads often, and decodes what is new

    def read(self) -> Contents:
        """Takes no lock: the file is only ever replaced whole."""
        try:
            data = damage.read_bytes(self.home.registry)
        except damage.DamagedFile:
            raise self._damaged(damage.A_FOLDER) from None
        if data is None:
            return Contents({"version": FORMAT_VERSION, "updated": "", "features": {}}, {}, {})
        last = self._last
        if last is None or last[0] != data:
            last = self._last = data, self._decode(data)
        return last[1]

    def _decode(self, data: bytes) -> Contents:
        try:
            text = data.decode("utf-8-sig")
            document = msgspec.json.decode(text, type=dict)
            self._check_version(msgspec.convert(document, _Versioned).version)
            msgspec.convert(document, _Outline)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self._damaged(str(error)) from None
        return _contents(document, text)

    def _damaged(self, why: str) -> Damaged:
        return Damaged(
            f"{self.home.registry} is damaged, and was left as it is: {why}",
            hint="`woodlot doctor --fix` rebuilds it from what each repository holds",
        )

    def archived(self, ids: Collection[str]) -> dict[str, Feature]:
        """The last record of each. One that has been looked for is not looked for again."""
        if wanted := {id for id in ids if id not in self._archived}:
            self._archived |= dict.fromkeys(wanted)
            for line in files.lines_from_end(self.home.archive):
                with suppress(ValueError, KeyError, TypeError):  # a damaged line spoils only itself
                    if (record := msgspec.json.decode(line, type=dict)).get("woodlotId") in wanted:
                        self._archived[record["woodlotId"]] = _feature(record["name"], record)
                        wanted.remove(record["woodlotId"])
                if not wanted:
                    break
        return {id: feature for id in ids if (feature := self._archived.get(id))}

    def index_for_guard(self) -> str:
        """Write the hook's index again, after another program has written the registry."""
        seen = (
            self.home.registry.stat()
        )  # first, so that a write in between leaves the index stale, not wrong
        try:
            contents = self.read()
            return guard_index.write(self.home, seen, contents.unfinished(), contents.unreadable)
        except WoodlotError:
            if last := guard_index.keep_last(self.home, seen):
                return last
            raise

    def set_aside_damaged(self) -> Path:
        """Start again with the records that can still be read. Returns where the damaged file is kept."""
        with locks.lock(self.home.lock("registry"), "writing the registry", brief=True):
            if self.home.registry.is_dir():
                return damage.set_aside(self.home.registry)
            data = self.home.registry.read_bytes()
            kept = damage.place_to_keep(self.home.registry)
            files.write_atomically(kept, data, durable=True)
            document = {"version": FORMAT_VERSION, "updated": clock.now(), "features": _intact_records(data)}
            files.write_atomically(self.home.registry, msgspec.json.encode(document), durable=True)
        return kept

    def set_aside_record(self, key: str) -> Path | None:
        """Move a record that cannot be read to a file of its own. Returns that, or None if it can be read by now."""
        with self.transaction() as change:
            if key not in change.unreadable:
                return None
            kept = damage.place_to_keep(self.home.registry)
            files.write_atomically(kept, change.unreadable[key].text, durable=True)
            change.drop(key)
        return kept

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Holds the registry's lock, so nothing slow belongs inside."""
        with locks.lock(self.home.lock("registry"), "writing the registry", brief=True):
            change = Transaction(self.read())
            self.log.complete(change.last_events)
            self.history.complete(change.last_deeds)
            yield change
            if change.dirty:
                self._save(change)

    def _save(self, change: Transaction) -> None:
        finished = sorted(
            (feature for feature in change.features.values() if feature.finished),
            key=lambda found: (found.updated_at, any(found is after for _, after in change.changed)),
        )
        for feature in finished[:-_FINISHED_KEPT]:
            change.archive(feature.key)
        if change.retired:
            self._archive(change.retired)
        batch = Batch(self.log.size(), tuple(msgspec.to_builtins(change.events)))
        deeds = Batch(self.history.size(), tuple(change.deeds))
        batches = msgspec.to_builtins({"lastEvents": batch, "lastDeeds": deeds})
        document = change.document | {"updated": clock.now()} | batches
        data = _formatted(document, change.unreadable)
        files.write_atomically(self.home.registry, data, durable=True)
        saved = Contents(document, change.features, change.unreadable)
        self._last = data, saved
        # The change is made. What follows is derived from it, and the next write catches up if it fails.
        guard_index.write(self.home, self.home.registry.stat(), saved.unfinished(), saved.unreadable)
        for before, after in change.changed:
            status_files.drop_lock(before, after)
            status_files.refresh(after)
            record_copies.refresh(self.home, after)
        with suppress(OSError):
            self.log.complete(batch)
            self.history.complete(deeds)

    def _archive(self, records: list[Json]) -> None:
        archive = EventLog(self.home.archive)
        # Looking back a little keeps a repeat after a kill from adding them twice.
        archive.complete(Batch(max(0, archive.size() - 1_000_000), tuple(records)))

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise WrongState(
                f"{self.home.registry} has format version {version}, and this woodlot reads up to {FORMAT_VERSION}",
                hint="upgrade woodlot; the file was left as it is",
            )


class _Versioned(msgspec.Struct):
    version: int


class _Outline(msgspec.Struct):
    features: dict[str, Any]


class _Verbatim(msgspec.Struct):
    features: dict[str, msgspec.Raw]


def _contents(document: Json, text: str) -> Contents:
    features, errors = {}, {}
    records = document["features"]
    for key, record in records.items():
        if not isinstance(record, dict):
            errors[key], records[key] = "it is not an object", {}
        elif "woodlotId" in record:
            try:
                features[key] = _feature(key, record)
            except msgspec.ValidationError as error:
                errors[key] = str(error)
    verbatim = msgspec.json.decode(text, type=_Verbatim).features if errors else {}
    return Contents(
        document, features, {key: Unreadable(why, bytes(verbatim[key])) for key, why in errors.items()}
    )


def _formatted(document: Json, unreadable: dict[str, Unreadable]) -> bytes:
    # Formatting would change the spacing and spelling of an unreadable record, so its text goes in afterwards.
    placeholders = {key: os.urandom(16).hex() for key in unreadable}
    data = msgspec.json.format(
        msgspec.json.encode(document | {"features": document["features"] | placeholders})
    )
    for key, placeholder in placeholders.items():
        data = data.replace(f'"{placeholder}"'.encode(), unreadable[key].text)
    return data + b"\n"


def _batch(stored: object) -> Batch:
    """A batch is only a second copy of a log's last lines, so a damaged one is left out."""
    try:
        return msgspec.convert(stored or {}, Batch)
    except msgspec.ValidationError:
        return Batch()


def _feature(name: str, record: Json) -> Feature:
    return migrate.upgrade_feature(msgspec.convert(record | {"name": name, "address": ""}, Feature))


def _intact_records(data: bytes) -> Json:
    records = damage.intact_part(data).get("features")
    return records if isinstance(records, dict) else {}


def _record(feature: Feature) -> Json:
    try:
        record: Json = msgspec.json.decode(msgspec.json.encode(feature))
    except UnicodeEncodeError as error:
        raise BadInput(
            f"a name is not valid UTF-8: {printable(error.object)}", hint="rename it in UTF-8"
        ) from None
    del record["name"], record["address"]
    return record


def _keep_unknown(stored: Any, known_before: Any, known_after: Any) -> Any:
    """`known_after`, plus whatever `stored` has, at any depth, that woodlot does not know."""
    if not (isinstance(known_after, dict) and isinstance(known_before, dict) and isinstance(stored, dict)):
        return known_after
    unknown = {key: value for key, value in stored.items() if key not in known_before}
    return unknown | {
        key: _keep_unknown(stored.get(key), known_before.get(key), value)
        for key, value in known_after.items()
    }
