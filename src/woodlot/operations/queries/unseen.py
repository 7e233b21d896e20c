"""`history --unseen`: what has happened to each feature since the person last looked."""

import time
from contextlib import suppress

import msgspec

from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import State
from woodlot.model.features.history import WAITED, HistoryEntry, wait_reason
from woodlot.model.features.news import Facts, News, Seen, Wait, news_of
from woodlot.model.features.record import Feature
from woodlot.model.landing.conflict_rules import paths_in_reason, union_advice
from woodlot.model.results import Result
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.queries.status import quick_view
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree.landed import was_reverted
from woodlot.store.json_file import JsonFile
from woodlot.system import clock

_FIRST_LOOK_SECONDS = 24 * 3600  # how far back a person's first look goes
_FIRST_LOOK_BYTES = 2_000_000


class Unseen(Result, frozen=True):
    """What has happened since the person last looked."""

    features: list[News]  # those that need a person come first
    advice: list[str]  # how to end conflicts that kept coming back
    unattended: bool  # some of it was not the person's own doing
    seen: Seen  # what to give `mark_seen` once they have read this

    @property
    def lines(self) -> list[str]:
        """All of it, for people to read."""
        return ["\n  ".join(news.lines) for news in self.features] + self.advice


@query
def unseen(fleet: Fleet) -> Unseen:
    """Return the news of each feature that has any. This does not mark it as seen."""
    last = _seen_file(fleet).read()
    entries, offset = _new_entries(fleet, last)
    features = {feature.id: feature for feature in fleet.registry.read().features.values()}
    open_waits = {
        feature.lead_id: feature.waiting_since for feature in features.values() if wait_reason(feature)
    }
    new_waits = [key for key, since in open_waits.items() if last is None or last.waits.get(key) != since]
    features |= fleet.registry.archived(entries.keys() - features.keys())

    news = []
    for feature_id in dict.fromkeys([*entries, *new_waits]):
        feature = features.get(feature_id)
        if feature and not (feature.reverts and feature.finished):  # the reverted feature's news says that
            own_entries = entries.get(feature_id, [])
            news.append(news_of(_facts(fleet, feature, own_entries), own_entries))
    news.sort(key=lambda item: not item.needs_person)

    conflicts = [[path for reason in item.came_back for path in paths_in_reason(reason)] for item in news]
    by_others = any(entry.actor.kind != "person" for own in entries.values() for entry in own)
    return Unseen(news, union_advice(conflicts), by_others or bool(new_waits), Seen(offset, open_waits))


@operation("review")
def mark_seen(fleet: Fleet, seen: Seen) -> None:
    """Record that the person has read the news up to this point."""
    _seen_file(fleet).write(seen)


def _seen_file(fleet: Fleet) -> JsonFile[Seen]:
    return JsonFile(fleet.home.seen, Seen, is_cache=True)


def _new_entries(fleet: Fleet, last: Seen | None) -> tuple[dict[str, list[HistoryEntry]], int]:
    """Return the history's entries since the last look, by feature id, and the offset at which they end."""
    log = fleet.registry.history
    lines, offset = log.read_from(last.offset if last else max(0, log.size() - _FIRST_LOOK_BYTES))
    oldest = "" if last else clock.iso(time.time() - _FIRST_LOOK_SECONDS)

    entries: dict[str, list[HistoryEntry]] = {}
    for line in lines:
        with suppress(msgspec.ValidationError):  # a damaged line spoils only itself
            entry = msgspec.convert(line, HistoryEntry)
            if entry.ts >= oldest:
                entries.setdefault(str(line.get("id")), []).append(entry)
    return entries, offset


def _facts(fleet: Fleet, feature: Feature, entries: list[HistoryEntry]) -> Facts:
    """Gather a feature's state, its waits and its use of tokens."""
    waits = [
        Wait(entry.why, round(clock.epoch(entry.ts) - clock.epoch(entry.since)), ended=True)
        for entry in entries
        if entry.action == WAITED and entry.since
    ]
    if wait_reason(feature) and feature.waiting_since:
        waits.append(
            Wait(wait_reason(feature), round(clock.seconds_since(feature.waiting_since)), ended=False)
        )

    tokens = None
    with suppress(WoodlotError):  # its host cannot be reached
        tokens = token_use(fleet, feature)

    view = quick_view(fleet, feature.id)
    with suppress(WoodlotError, OSError):  # its repository is gone
        if feature.merged_at and any(map(was_reverted, Workspace(fleet, feature).members)):
            name = view.address if view else feature.name
            return Facts(name, feature.repo, State.REVERTED.value, False, waits, tokens)
    if view is None:  # its record is in the archive
        state = State.CLEANED if feature.cleaned_at else State.ABANDONED
        return Facts(feature.name, feature.repo, state.value, False, waits, tokens)
    return Facts(view.address, feature.repo, view.label, view.needs_person, waits, tokens)
