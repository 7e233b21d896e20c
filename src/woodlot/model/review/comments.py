"""Comments on a request: as they are stored, as they stand in a later one, and as agents read and write them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from woodlot.model.features.record import Record
from woodlot.model.results import Result
from woodlot.model.text import from_storable, printable, shortened

MAX_COMMENT_BYTES = 20_000
LONGEST_QUOTE = 500  # characters of a line
PERSON = "person"  # as an author
Side = Literal["new", "old"]

_QUOTED_LINES = 8
_PLACE = r"(.+?):(\d{1,9})(?:-(\d{1,9}))?"
# A list's mark, then a place, perhaps in backticks or bold.
_FINDING = r"(?m)^ {0,3}(?:[-*] +|\d+[.)] +)?[`*]*([^\s:`*][^:`*\n]*):(\d{1,9})(?:[-\u2013](\d{1,9}))?[`*]*[:\s][`*]*"
_REPLY = r"(?m)^[ *-]*(?:[Cc]omment )?#(\d{1,9})\b(?: \([^)\n]*\))?[:.)* -]*"


class Place(NamedTuple):
    path: str  # empty for the change as a whole
    lines: range = range(0)  # empty for the file as a whole

    @classmethod
    def parse(cls, text: str) -> "Place":
        """PATH, PATH:LINE or PATH:LINE-LINE"""
        found = re.fullmatch(_PLACE, text, re.DOTALL)
        return cls.of(*found.groups()) if found else cls(text)

    @classmethod
    def of(cls, path: str, first: str, last: str | None) -> "Place":
        ends = sorted([int(first), int(last or first)])
        return cls(path, range(ends[0], ends[1] + 1))

    def __str__(self) -> str:
        ends = dict.fromkeys([self.lines[0], self.lines[-1]] if self.lines else [])
        return self.path + ":" * bool(ends) + "-".join(map(str, ends))


class Stored(Record, frozen=True):
    id: int
    text: str
    author: str
    at: str
    tree: str  # whose lines are meant
    path: str
    line: int = 0
    end_line: int = 0
    side: Side = "new"
    quoted: tuple[str, ...] = ()
    chosen: bool = True
    base: str = ""  # the feature's, at the time

    @property
    def place(self) -> Place:
        return Place(from_storable(self.path), range(self.line, self.end_line + 1) if self.line else range(0))

    def numbered(self, number: int) -> "Stored":
        return replace(self, id=number)

    def reworded(self, text: str) -> "Stored":
        return replace(self, text=text, chosen=True)

    def choice(self, chosen: bool) -> "Stored":
        return replace(self, chosen=chosen)


class Comment(Result, frozen=True):
    """A comment, where its lines are now."""

    id: int  # its number, which is never used again
    path: str  # empty if it is about the whole change
    line: int | None  # null if it is about a whole file
    end_line: int | None  # the last of its lines
    side: Side  # old if its lines are among those that the change removes
    text: str  # what it says
    author: str  # person, or the name of the agent that gave a second opinion
    at: str  # when it was written
    quoted: tuple[str, ...]  # its lines, as they were then
    changed: bool  # those lines have changed since
    chosen: bool  # `revise` sends it; an agent's comment is not, until a person chooses it
    sent: bool  # it has gone to the feature's agent
    reply: str  # what that agent answered

    @property
    def place(self) -> Place:
        return Place(self.path, range(self.line, (self.end_line or self.line) + 1) if self.line else range(0))

    @property
    def due(self) -> bool:
        return self.chosen and not self.sent

    @property
    def standing(self) -> str:
        """In a few words."""
        who = "" if self.author == PERSON else f"{self.author}, "
        if not self.sent:
            return who + ("to send" if self.chosen else "not chosen")
        what = "lines" if self.line else "file" if self.path else ""
        return f"{who}sent" + f", {what} {'changed' if self.changed else 'unchanged'}" * bool(what)


def as_feedback(general: str, comments: Sequence[Comment]) -> str:
    how = "In your last message, answer each comment on a line that begins with its number, as in `#N: ...`."
    return "\n\n".join(filter(None, [general.strip(), *map(_for_agent, comments), how * bool(comments)]))


def _for_agent(comment: Comment) -> str:
    heading = (
        f"#{comment.id} {printable(str(comment.place))}{' (removed lines)' * (comment.side == 'old')}".strip()
    )
    quoted = (f"> {shortened(line.rstrip(), 200)}" for line in comment.quoted[:_QUOTED_LINES])
    return "\n".join([heading, *quoted, comment.text])


def reply_to(number: int, words: str) -> str:
    """The part of an agent's message that answers one comment; all of it, if it numbers none."""
    before, *parts = re.split(_REPLY, words)
    answers = {int(found): text for found, text in zip(parts[::2], parts[1::2], strict=True)}
    return answers.get(number, "").strip().partition("\n\n")[0] if answers else before.strip()


def findings(opinion: str) -> Iterable[tuple[Place, str]]:
    """A reviewing agent's message, cut at each line that begins with a place."""
    before, *parts = re.split(_FINDING, opinion)
    yield Place(""), before.strip()
    for path, first, last, text in zip(*[iter(parts)] * 4, strict=True):
        yield Place.of(path, first, last), text.strip().removeprefix("- ")
