"""An issue on a forge, and the task that it makes."""

from typing import NamedTuple

from woodlot.model.sessions import prompts
from woodlot.model.text import first_line, printable, shortened

_LONGEST = 24_000  # characters, which in any script fit a task's limit in bytes


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    said: list[tuple[str, str]]  # who wrote what: its text, then its comments
    open: bool


def as_task(issue: Issue) -> str:
    text = "\n\n".join(f"{author} wrote:\n{words.strip()}" for author, words in issue.said if words.strip())
    title = printable(first_line(issue.title))
    return prompts.issue(issue.number, title, shortened(printable(text.replace("\r\n", "\n")), _LONGEST))


def closing_line(url: str) -> str:
    return url and f"Closes #{url.rpartition('/')[2]}"
