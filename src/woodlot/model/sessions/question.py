"""The question in an agent's dialog, and a person's reply to it."""

from typing import Literal

from woodlot.model.features.record import Record
from woodlot.model.text import first_line

ALLOW = "allow"
ALWAYS = "always"
DENY = "deny"


class Question(Record, frozen=True):
    """What an agent asks."""

    id: str  # what `answer --id` takes; no other question has it
    kind: Literal["permission", "question"]  # whether it wants to do something, or to know something
    text: str  # the question, or all that it wants to run or write
    options: tuple[str, ...]  # what `answer --choose` takes
    tool: str = ""  # for a permission: the tool that it wants to use
    descriptions: tuple[str, ...] = ()  # the description of each option, if the agent gave any
    multiple: bool = False  # several options may be chosen
    subagent: bool = False  # the question comes from one of the agent's subagents
    always: tuple[str, ...] = ()  # the rules that `answer --always` would add; empty if it cannot be used
    answerable: bool = False  # `answer` can answer it; otherwise a person has to `attach`

    @property
    def title(self) -> str:
        """Who is asking and for what, such as "it asks permission to use Bash"."""
        asker = "a subagent" if self.subagent else "it"
        if self.kind == "permission":
            return f"{asker} asks permission to use {self.tool or 'a tool'}"
        return f"{asker} asks"

    @property
    def always_label(self) -> str:
        """The rules that `answer --always` would add, for people to read."""
        return " and ".join(f"`{rule}`" for rule in self.always)

    @property
    def gist(self) -> str:
        """The question in one line: the tool, if there is one, and the first line of the text."""
        line = first_line(self.text)
        if self.tool:
            line = f"{self.tool}: {line}"
        if "\n" in self.text.strip():
            line += " …"
        return line


class Reply(Record, frozen=True):
    """A person's answer, as the hook reads it."""

    allow: bool
    text: str = ""  # the chosen option, or the reason for a denial
