"""Comments on a request: how they are stored and shown, and how agents read and write them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from woodlot.model.features.record import Record
from woodlot.model.results import Result
from woodlot.model.text import from_storable, printable, shortened

MAX_COMMENT_BYTES = 20_000
LONGEST_QUOTE = 500  # characters of each quoted line
PERSON = "person"  # the author of a comment that a person wrote
Side = Literal["new", "old"]

_QUOTED_LINES = 8
_PLACE = r"(.+?):(\d{1,9})(?:-(\d{1,9}))?"
# An optional list marker, then a path and its lines, perhaps in backticks or bold.
_FINDING = r"(?m)^ {0,3}(?:[-*] +|\d+[.)] +)?[`*]*([^\s:`*][^:`*\n]*):(\d{1,9})(?:[-\u2013](\d{1,9}))?[`*]*[:\s][`*]*"
_REPLY = r"(?m)^[ *-]*(?:[Cc]omment )?#(\d{1,9})\b(?: \([^)\n]*\))?[:.)* -]*"
_LIST_ITEM = r"(?m)^(\d{1,9})[.)] +"


class Place(NamedTuple):
    """What a comment is about: the whole change, a file, or some lines of a file."""

    path: str  # empty for the change as a whole
    lines: range = range(0)  # empty for the file as a whole

    @classmethod
    def parse(cls, text: str) -> "Place":
        """Parse `PATH`, `PATH:LINE` or `PATH:LINE-LINE`."""
        match = re.fullmatch(_PLACE, text, re.DOTALL)
        if match is None:
            return cls(text)
        return cls.of(*match.groups())

    @classmethod
    def of(cls, path: str, first: str, last: str | None) -> "Place":
        """Return the place from line `first` to line `last`, which may be missing or come in either order."""
        start, end = sorted([int(first), int(last or first)])
        return cls(path, range(start, end + 1))

    def __str__(self) -> str:
        if not self.lines:
            return self.path
        if self.lines[0] == self.lines[-1]:
            return f"{self.path}:{self.lines[0]}"
        return f"{self.path}:{self.lines[0]}-{self.lines[-1]}"


class StoredComment(Record, frozen=True):
    """A comment as it is stored, with the lines that it was written on."""

    id: int
    text: str
    author: str
    at: str
    tree: str  # the tree that its line numbers refer to
    path: str
    line: int = 0
    end_line: int = 0
    side: Side = "new"
    quoted: tuple[str, ...] = ()
    chosen: bool = True  # `revise` sends it
    base: str = ""  # the feature's base when the comment was written

    @property
    def place(self) -> Place:
        path = from_storable(self.path)
        if not self.line:
            return Place(path)
        return Place(path, range(self.line, self.end_line + 1))

    def numbered(self, number: int) -> "StoredComment":
        """Return the comment with this number as its id."""
        return replace(self, id=number)

    def reworded(self, text: str) -> "StoredComment":
        """Return the comment with new text, which also chooses it to be sent."""
        return replace(self, text=text, chosen=True)

    def choice(self, chosen: bool) -> "StoredComment":
        """Return the comment, marked as chosen to be sent or not."""
        return replace(self, chosen=chosen)


class Comment(Result, frozen=True):
    """A comment, with the position that its lines have now."""

    id: int  # its number, which is never reused
    path: str  # the file that it is about; empty if it is about the whole change
    line: int | None  # the first of its lines; null if it is about a whole file
    end_line: int | None  # the last of its lines
    side: Side  # old if its lines are among those that the change removes
    text: str  # what it says
    author: str  # person, or the name of the agent that gave a second opinion
    at: str  # when it was written
    quoted: tuple[str, ...]  # its lines, as they were when it was written
    changed: bool  # those lines have changed since
    chosen: bool  # `revise` sends it; an agent's comment is sent only once a person chooses it
    sent: bool  # it has gone to the feature's agent
    reply: str  # what that agent answered

    @property
    def place(self) -> Place:
        if not self.line:
            return Place(self.path)
        last_line = self.end_line or self.line
        return Place(self.path, range(self.line, last_line + 1))

    @property
    def due(self) -> bool:
        """Whether the next `revise` will send this comment."""
        return self.chosen and not self.sent

    @property
    def status_label(self) -> str:
        """The comment's state in a few words, such as "to send" or "sent, lines changed"."""
        parts = []
        if self.author != PERSON:
            parts.append(self.author)

        if self.sent:
            parts.append("sent")
            change = "changed" if self.changed else "unchanged"
            if self.line:
                parts.append(f"lines {change}")
            elif self.path:
                parts.append(f"file {change}")
        elif self.chosen:
            parts.append("to send")
        else:
            parts.append("not chosen")
        return ", ".join(parts)


def as_feedback(general: str, comments: Sequence[Comment]) -> str:
    """Return the message that gives an agent the reviewer's general remarks and comments."""
    paragraphs = []
    if general.strip():
        paragraphs.append(general.strip())
    paragraphs.extend(_format_for_agent(comment) for comment in comments)
    return "\n\n".join(paragraphs)


def _format_for_agent(comment: Comment) -> str:
    heading = f"#{comment.id} {printable(str(comment.place))}"
    if comment.side == "old":
        heading += " (removed lines)"
    quoted = [f"> {shortened(line.rstrip(), 200)}" for line in comment.quoted[:_QUOTED_LINES]]
    return "\n".join([heading.strip(), *quoted, comment.text])


def reply_to(number: int, message: str, sent_together: Sequence[int] = ()) -> str:
    """Return the part of an agent's message that answers a comment, or all of it if it has no numbered answers.

    `sent_together` are the numbers of all the comments that the message answers, in order.
    """
    answers = _numbered_parts(_REPLY, message)
    if not answers:
        items = _numbered_parts(_LIST_ITEM, message)
        if len(sent_together) < 2 or len(items) != len(sent_together):
            return message.strip()
        answers = dict(zip(sent_together, items.values(), strict=True))  # a list with an item for each
    return answers.get(number, "").strip().partition("\n\n")[0]


def _numbered_parts(pattern: str, message: str) -> dict[int, str]:
    """Return the text that follows each match of a pattern, by the number that the pattern captures."""
    _, *parts = re.split(pattern, message)
    return {int(label): text for label, text in zip(parts[::2], parts[1::2], strict=True)}


def findings(opinion: str) -> Iterable[tuple[Place, str]]:
    """Split a reviewing agent's message at each line that begins with a place, and yield each place and its text.

    The text before the first such line comes first, as a remark on the whole change.
    """
    preamble, *parts = re.split(_FINDING, opinion)
    yield Place(""), preamble.strip()
    for start in range(0, len(parts), 4):
        path, first, last, text = parts[start : start + 4]
        yield Place.of(path, first, last), text.strip().removeprefix("- ")
