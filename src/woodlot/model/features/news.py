"""What has happened to a feature since the person last looked, in a line or two."""

from typing import NamedTuple

from msgspec import field

from woodlot.model.features.history import WAITED, HistoryEntry
from woodlot.model.features.record import Record
from woodlot.model.features.view import TokenUse
from woodlot.model.sessions.stalls import STOPPED_AND_SAID
from woodlot.model.text import age, format_count, format_dollars, shortened

_QUESTION_STARTS = ("it asks", "it has a question", STOPPED_AND_SAID)
_LONGEST_REASON = 120  # characters, in the lines for people


class Seen(Record, frozen=True):
    """How far a person has read. It is stored."""

    offset: int = 0  # in the history's file, in bytes
    waits: dict[str, str] = field(
        default_factory=dict
    )  # when each wait that was then open began, by feature id


class Wait(Record, frozen=True):
    """A time during which an agent could not go on."""

    reason: str  # what it waited for
    seconds: int  # how long it lasted, or has so far
    ended: bool  # it is over

    @property
    def is_question(self) -> bool:
        return self.reason.startswith(_QUESTION_STARTS)


class News(Record, frozen=True):
    """What has happened to one feature since the person last looked."""

    name: str  # the shortest name that means the feature from any folder
    repo: str  # the main checkout of its repository
    state: str  # its state now, as the screens show it
    needs_person: bool  # it cannot continue without a person
    landed: bool  # it has landed in this time
    commit: str  # the commit that it landed as, if that is known
    came_back: list[str]  # the reason for each time that it went back to its agent, a revert included
    asked: list[Wait]  # its agent's questions
    stalled: list[Wait]  # the other times that its agent could not go on
    tokens: TokenUse | None  # of its whole life; null if no transcript was found
    lines: list[str]  # all of that, for people to read


class Facts(NamedTuple):
    """What a feature's news is made from, besides its history."""

    name: str
    repo: str
    state: str
    needs_person: bool
    waits: list[Wait]
    tokens: TokenUse | None


def news_of(facts: Facts, entries: list[HistoryEntry]) -> News:
    """Return a feature's news. `entries` are the new ones in its history, oldest first."""
    landings = [entry for entry in entries if entry.action in ("merge", "revert")]
    landed = bool(landings) and landings[-1].action == "merge"
    commit = landings[-1].commit if landed else ""
    # A revert has an entry for each repository, all of the same moment.
    setbacks = {
        (entry.ts, entry.action, entry.why): entry
        for entry in entries
        if entry.why and entry.action != WAITED
    }
    came_back = [
        f"reverted: {entry.why}" if entry.action == "revert" else entry.why for entry in setbacks.values()
    ]
    asked = [wait for wait in facts.waits if wait.is_question]
    stalled = [wait for wait in facts.waits if not wait.is_question]

    details = [_came_back_phrase(came_back), _waits_phrase("asked", asked), _waits_phrase("stalled", stalled)]
    lines = [_headline(facts, landed=landed, commit=commit), "; ".join(filter(None, details))]
    return News(
        facts.name,
        facts.repo,
        facts.state,
        facts.needs_person,
        landed,
        commit,
        came_back,
        asked,
        stalled,
        facts.tokens,
        [line for line in lines if line],
    )


def _headline(facts: Facts, *, landed: bool, commit: str) -> str:
    """Return a line such as "login: landed as 1a2b3c4d5e (15k tokens, $0.42)"."""
    state = facts.state
    if landed:
        landing = f"landed as {commit[:10]}" if commit else "landed"
        state = landing if state in ("merged", "cleaned") else f"{landing}, and now {state}"

    if facts.tokens is None:
        return f"{facts.name}: {state}"
    use = f"{format_count(facts.tokens.total)} tokens"
    if facts.tokens.cost:
        use += f", {format_dollars(facts.tokens.cost)}"
    return f"{facts.name}: {state} ({use})"


def _came_back_phrase(reasons: list[str]) -> str:
    if not reasons:
        return ""
    how_often = "" if len(reasons) == 1 else f" {len(reasons)} times, last"
    return f"came back{how_often}: {shortened(reasons[-1], _LONGEST_REASON)}"


def _waits_phrase(verb: str, waits: list[Wait]) -> str:
    """Return how often and how long an agent waited, with the reason for an open wait or else for the longest."""
    if not waits:
        return ""
    shown = max(waits, key=lambda wait: (not wait.ended, wait.seconds))
    duration = age(sum(wait.seconds for wait in waits))
    how_often = "" if len(waits) == 1 else f" {len(waits)} times,"
    how_long = f"and waited {duration}" if shown.is_question else f"for {duration}"
    if not shown.ended:
        how_long += " so far"

    reason = shown.reason.removeprefix("it asks: ").removeprefix("it asks ")
    if reason.startswith(STOPPED_AND_SAID):  # its question is at the end
        said = reason.removeprefix(STOPPED_AND_SAID)
        reason = said if len(said) <= _LONGEST_REASON else f"…{said[1 - _LONGEST_REASON :]}"
    return f"{verb}{how_often} {how_long}: {shortened(reason, _LONGEST_REASON)}"
