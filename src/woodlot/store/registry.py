"""registry.json, the source of truth about features. Other tools may write it too, and what they wrote is kept."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from woodlot.model.errors import BadInput, NotFound, WoodlotError, WrongState
from woodlot.model.features.addresses import addresses
from woodlot.model.features.events import Event, as_leads_events, events_between
from woodlot.model.features.history import HistoryEntry, ended_wait
from woodlot.model.features.record import Feature
from woodlot.model.results import Json
from woodlot.model.text import printable
from woodlot.model.transitions import groups
from woodlot.store import damage, guard_index, migrate, record_copies, status_files
from woodlot.store.event_log import Batch, EventLog
from woodlot.store.home import FORMAT_VERSION, Home
from woodlot.system import clock, files, locks

_FINISHED_KEPT = 50  # older finished features move to the archive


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
        self.last_events = _decode_batch(document.get("lastEvents"))
        self.last_history = _decode_batch(document.get("lastDeeds"))
        self._assign_addresses()

    def _assign_addresses(self) -> None:
        """Work out the shortest unambiguous name of each record, and set it on woodlot's features."""
        # A key has a colon only if its name was also in use in another repository.
        if any(":" in key for key in self.records):
            self.addresses = addresses(self.known_leads())
            self.addresses |= {key: self.addresses[lead] for key, lead in self.lead_keys().items()}
        else:
            self.addresses = {key: key for key in self.records}
        for key, feature in self.features.items():
            if feature.name != self.addresses[key]:
                self.features[key] = replace(feature, address=self.addresses[key])

    def known(self) -> dict[str, tuple[str, str]]:
        """Return the bare name and the repository of each record, by key."""
        return {key: (self._bare_name(key), str(record.get("repo"))) for key, record in self.records.items()}

    def lead_keys(self) -> dict[str, str]:
        """Map the key of each member of a group, other than its lead, to the key of that lead."""
        grouped = {feature.id: feature for feature in self.features.values() if feature.group}
        return {
            member.key: grouped[member.lead_id].key
            for member in grouped.values()
            if not member.is_lead and member.lead_id in grouped
        }

    def known_leads(self) -> dict[str, tuple[str, str]]:
        """Return what `known` does, with one entry for each group."""
        lead_keys = self.lead_keys()
        return {key: names for key, names in self.known().items() if key not in lead_keys}

    def members(self, feature: Feature) -> list[Feature]:
        """Return the records that the registry has of a feature's group, in order. A feature alone has its own."""
        if not feature.group:
            return [feature]
        by_id = {other.id: other for other in self.features.values() if other.group == feature.group}
        return [by_id[member.id] for member in feature.group if member.id in by_id]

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
        """Return the ports that unfinished features and unreadable records have reserved."""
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

    def is_finished(self, key: str) -> bool:
        if key in self.features:
            return self.features[key].finished
        return key not in self.unreadable and self.records[key].get("status") in ("done", "abandoned")

    def current(self, feature: Feature) -> Feature:
        """Return the latest state of this feature. Raise NotFound if it is gone, even if another has its name."""
        self.require_readable(feature.key)
        latest = self.features.get(feature.key)
        if latest is None or latest.id != feature.id:
            raise NotFound(f"{feature.name} was removed meanwhile", hint="woodlot list --all")
        return latest


class Transaction(Contents):
    """Changes that are saved together or not at all."""

    def __init__(self, contents: Contents) -> None:
        document = contents.document | {"features": dict(contents.records)}
        super().__init__(document, dict(contents.features), dict(contents.unreadable))
        self.events: list[Event] = []
        self.history_entries: list[Json] = []
        self.changed: list[tuple[Feature | None, Feature]] = []  # each record before and after
        self.retired: list[Json] = []  # records to move to the archive
        self.dirty = False

    def put(self, feature: Feature) -> Feature:
        """Store a new or changed feature, derive its events, and return it with its new `updated_at`.

        If this withdraws its request or its approval, the other members of its group lose theirs too.
        """
        before = self.features.get(feature.key)
        feature = self._store(feature)
        if before and feature.group:
            for other in self.members(feature):
                if other.id != feature.id:
                    self._store(groups.keep_in_step(other, before, feature))
        return feature

    def _lead_of(self, feature: Feature) -> Feature:
        """Return the lead of a feature's group or, if that record is lost, the feature."""
        return next((member for member in self.members(feature) if member.is_lead), feature)

    def _store(self, feature: Feature) -> Feature:
        before = self.features.get(feature.key)
        if feature == before:
            return feature
        now = clock.now()
        feature = replace(feature, updated_at=now)
        stored = self.records.get(feature.key, {})
        self.records[feature.key] = _keep_unknown(
            stored, _encode_feature(before or feature), _encode_feature(feature)
        )
        self.features[feature.key] = feature
        events = events_between(before, feature, now)
        if not feature.is_lead:
            events = as_leads_events(events, feature, self._lead_of(feature))
        self.events += events
        wait = ended_wait(before, feature, now) if before and before.id == feature.id else None
        if wait:
            self.note(feature, wait)
        self.changed.append((before, feature))
        self.dirty = True
        return feature

    def note(self, feature: Feature, entry: HistoryEntry) -> None:
        """Add an entry to a feature's history, which outlives its record. A group has one history, its lead's."""
        lead = self._lead_of(feature)
        identity = {"feature": lead.bare_name, "id": lead.id, "repo": lead.repo}
        self.history_entries.append(identity | msgspec.to_builtins(entry))
        self.dirty = True

    def recover(self, feature: Feature) -> None:
        """Put back a record that was lost. Nothing has happened to the feature, so there is no event."""
        event_count = len(self.events)
        self.put(feature)
        del self.events[event_count:]

    def drop(self, key: str) -> Json:
        """Remove a record from the registry, and return it as it was stored."""
        self.features.pop(key, None)
        self.unreadable.pop(key, None)
        self.dirty = True
        return self.records.pop(key)

    def archive(self, key: str) -> None:
        """Move a record from the registry to the archive, with the finished members of its group."""
        members = self.members(self.features[key]) if key in self.features else []
        for leaving in dict.fromkeys([key, *(member.key for member in members if member.finished)]):
            if leaving in self.records:
                self.retired.append({"name": leaving, **self.drop(leaving)})


class Registry:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.log = EventLog(home.events)
        self.history = EventLog(home.history)
        self._archived: dict[str, Feature | None] = {}
        # The file's bytes and their contents at the last read. A command reads often, and decodes only what is new.
        self._last: tuple[bytes, Contents] | None = None

    def read(self) -> Contents:
        """Return the registry's contents. This takes no lock, because the file is only ever replaced whole."""
        try:
            data = damage.read_bytes(self.home.registry)
        except damage.DamagedFile:
            raise self._damaged_error(damage.A_FOLDER) from None
        if data is None:
            return Contents({"version": FORMAT_VERSION, "updated": "", "features": {}}, {}, {})
        last = self._last
        if last is None or last[0] != data:
            last = (data, self._decode(data))
            self._last = last
        return last[1]

    def _decode(self, data: bytes) -> Contents:
        try:
            text = data.decode("utf-8-sig")
            document = msgspec.json.decode(text, type=dict)
            self._check_version(msgspec.convert(document, _Versioned).version)
            msgspec.convert(document, _Outline)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self._damaged_error(str(error)) from None
        return _parse_contents(document, text)

    def _damaged_error(self, why: str) -> Damaged:
        return Damaged(
            f"{self.home.registry} is damaged, and was left as it is: {why}",
            hint="`woodlot doctor --fix` rebuilds it from what each repository holds",
        )

    def archived(self, ids: Collection[str]) -> dict[str, Feature]:
        """Return the last archived record of each of these features that has one. Each id is searched for only once."""
        new_ids = {feature_id for feature_id in ids if feature_id not in self._archived}
        if new_ids:
            self._load_archived(new_ids)

        features = {}
        for feature_id in ids:
            feature = self._archived.get(feature_id)
            if feature is not None:
                features[feature_id] = feature
        return features

    def _load_archived(self, ids: set[str]) -> None:
        """Search the archive from its end for these features, and cache each one's record, or None."""
        self._archived |= dict.fromkeys(ids)
        wanted = set(ids)
        for line in files.lines_from_end(self.home.archive):
            with suppress(ValueError, KeyError, TypeError):  # a damaged line is skipped
                record = msgspec.json.decode(line, type=dict)
                if record.get("woodlotId") in wanted:
                    self._archived[record["woodlotId"]] = _decode_feature(record["name"], record)
                    wanted.remove(record["woodlotId"])
            if not wanted:
                break

    def index_for_guard(self) -> str:
        """Write the hook's index again, after another program has written the registry, and return its text."""
        # The stat comes before the read, so that a write in between leaves the index stale, not wrong.
        stat = self.home.registry.stat()
        try:
            contents = self.read()
            return guard_index.write(self.home, stat, contents.unfinished(), contents.unreadable)
        except WoodlotError:
            last_index = guard_index.renew_last(self.home, stat)
            if last_index:
                return last_index
            raise

    def set_aside_damaged(self) -> Path:
        """Replace a damaged registry with the records that can still be read, and return where the old file is
        kept.
        """
        with locks.lock(self.home.lock("registry"), "writing the registry", brief=True):
            if self.home.registry.is_dir():
                return damage.set_aside(self.home.registry)
            data = self.home.registry.read_bytes()
            kept_path = damage.set_aside_path(self.home.registry)
            files.write_atomically(kept_path, data, durable=True)
            document = {"version": FORMAT_VERSION, "updated": clock.now(), "features": _intact_records(data)}
            files.write_atomically(self.home.registry, msgspec.json.encode(document), durable=True)
        return kept_path

    def set_aside_record(self, key: str) -> Path | None:
        """Move an unreadable record to a file of its own and return its path, or return None if it can be read by
        now.
        """
        with self.transaction() as change:
            if key not in change.unreadable:
                return None
            kept_path = damage.set_aside_path(self.home.registry)
            files.write_atomically(kept_path, change.unreadable[key].text, durable=True)
            change.drop(key)
        return kept_path

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Lock the registry and yield a transaction, which is saved when the block ends. Do nothing slow inside."""
        with locks.lock(self.home.lock("registry"), "writing the registry", brief=True):
            change = Transaction(self.read())
            self.log.complete(change.last_events)
            self.history.complete(change.last_history)
            yield change
            if change.dirty:
                self._save(change)

    def _save(self, change: Transaction) -> None:
        """Write a transaction to the registry, and then update the files that are derived from it."""
        _archive_oldest_finished(change)
        if change.retired:
            self._append_to_archive(change.retired)
        event_batch = Batch(self.log.size(), tuple(msgspec.to_builtins(change.events)))
        history_batch = Batch(self.history.size(), tuple(change.history_entries))
        batches = msgspec.to_builtins({"lastEvents": event_batch, "lastDeeds": history_batch})
        document = change.document | {"updated": clock.now()} | batches
        data = _encode_registry(document, change.unreadable)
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
            self.log.complete(event_batch)
            self.history.complete(history_batch)

    def _append_to_archive(self, records: list[Json]) -> None:
        archive = EventLog(self.home.archive)
        # Looking back a little keeps a repeat after a kill from adding them twice.
        archive.complete(Batch(max(0, archive.size() - 1_000_000), tuple(records)))

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise WrongState(
                f"{self.home.registry} has format version {version}, and this woodlot reads up to {FORMAT_VERSION}",
                hint="upgrade woodlot; the file was left as it is",
            )


def _archive_oldest_finished(change: Transaction) -> None:
    """Mark all but the latest finished features for the archive."""

    def recency(feature: Feature) -> tuple[str, bool]:
        just_changed = any(feature is after for _, after in change.changed)
        return feature.updated_at, just_changed

    finished = [feature for feature in change.features.values() if feature.finished]
    for feature in sorted(finished, key=recency)[:-_FINISHED_KEPT]:
        change.archive(feature.key)


class _Versioned(msgspec.Struct):
    """The part of a registry that is checked first, since a newer format may differ in all the rest."""

    version: int


class _Outline(msgspec.Struct):
    """The shape that a registry must have for its records to be read one by one."""

    features: dict[str, Any]


class _Verbatim(msgspec.Struct):
    """A registry with each record as its original text."""

    features: dict[str, msgspec.Raw]


def _parse_contents(document: Json, text: str) -> Contents:
    """Decode woodlot's records in a registry, and keep the original text of those that cannot be read."""
    features = {}
    errors = {}
    records = document["features"]
    for key, record in records.items():
        if not isinstance(record, dict):
            errors[key] = "it is not an object"
            records[key] = {}
        elif "woodlotId" in record:
            try:
                features[key] = _decode_feature(key, record)
            except msgspec.ValidationError as error:
                errors[key] = str(error)

    unreadable = {}
    if errors:
        verbatim = msgspec.json.decode(text, type=_Verbatim).features
        unreadable = {key: Unreadable(reason, bytes(verbatim[key])) for key, reason in errors.items()}
    return Contents(document, features, unreadable)


def _encode_registry(document: Json, unreadable: dict[str, Unreadable]) -> bytes:
    """Return the registry as indented JSON, with each unreadable record exactly as it was read."""
    # Formatting would change the spacing and spelling of an unreadable record, so its text goes in afterwards.
    placeholders = {key: os.urandom(16).hex() for key in unreadable}
    records = document["features"] | placeholders
    data = msgspec.json.format(msgspec.json.encode(document | {"features": records}))
    for key, placeholder in placeholders.items():
        data = data.replace(f'"{placeholder}"'.encode(), unreadable[key].text)
    return data + b"\n"


def _decode_batch(stored: object) -> Batch:
    """Decode a stored batch. A damaged one counts as empty, since it only repeats a log's last lines."""
    try:
        return msgspec.convert(stored or {}, Batch)
    except msgspec.ValidationError:
        return Batch()


def _decode_feature(key: str, record: Json) -> Feature:
    return migrate.upgrade_feature(msgspec.convert(record | {"name": key, "address": ""}, Feature))


def _intact_records(data: bytes) -> Json:
    """Return the records that are still whole in a damaged registry."""
    records = damage.intact_part(data).get("features")
    return records if isinstance(records, dict) else {}


def _encode_feature(feature: Feature) -> Json:
    """Return a feature as the JSON object that the registry stores."""
    try:
        record: Json = msgspec.json.decode(msgspec.json.encode(feature))
    except UnicodeEncodeError as error:
        raise BadInput(
            f"a name is not valid UTF-8: {printable(error.object)}", hint="rename it in UTF-8"
        ) from None
    del record["name"], record["address"]
    return record


def _keep_unknown(stored: Any, known_before: Any, known_after: Any) -> Any:
    """Return `known_after`, plus the keys of `stored`, at any depth, that woodlot does not know.

    `known_before` and `known_after` are the value as woodlot encodes it, before and after the change.
    """
    if not (isinstance(known_after, dict) and isinstance(known_before, dict) and isinstance(stored, dict)):
        return known_after
    merged = {key: value for key, value in stored.items() if key not in known_before}
    for key, value in known_after.items():
        merged[key] = _keep_unknown(stored.get(key), known_before.get(key), value)
    return merged
