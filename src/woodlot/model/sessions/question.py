"""What an agent waits at a dialog to be told."""

from typing import Literal

from woodlot.model.features.record import Record
from woodlot.model.text import first_line

ALLOW, DENY = "allow", "deny"


class Question(Record, frozen=True):
    """What an agent asks."""

    id: str  # what `answer --id` takes; no other question has it
    kind: Literal["permission", "question"]  # whether it wants to do something, or to know something
    text: str  # the question, or all that it wants to run or write
    options: tuple[str, ...]  # what `answer --choose` takes
    tool: str = ""  # for a permission: the tool that it wants to use
    descriptions: tuple[str, ...] = ()  # of the options, if it gave any
    multiple: bool = False  # several options may be chosen
    subagent: bool = False  # one of its subagents asks
    answerable: bool = False  # `answer` reaches it; otherwise it takes `attach`

    @property
    def title(self) -> str:
        wish = f" permission to use {self.tool or 'a tool'}" * (self.kind == "permission")
        return f"{'a subagent' if self.subagent else 'it'} asks{wish}"

    @property
    def gist(self) -> str:
        more = " …" * ("\n" in self.text.strip())
        return f"{self.tool}: " * bool(self.tool) + first_line(self.text) + more


class Reply(Record, frozen=True):
    """A person's answer, as the hook reads it."""

    allow: bool
    text: str = ""  # the choice, or why not
