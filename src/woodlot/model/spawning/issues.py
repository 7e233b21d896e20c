"""An issue on a forge, and the task that it makes."""

from typing import NamedTuple

from woodlot.model.sessions import prompts
from woodlot.model.text import first_line, printable, shortened

_LONGEST = 24_000  # characters; in any writing system, this many fit within a task's limit in bytes


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    said: list[tuple[str, str]]  # the author and the text of its description, and then of each comment
    open: bool


def as_task(issue: Issue) -> str:
    """Return the task that tells an agent to work on this issue."""
    posts = [f"{author} wrote:\n{body.strip()}" for author, body in issue.said if body.strip()]
    text = printable("\n\n".join(posts).replace("\r\n", "\n"))
    title = printable(first_line(issue.title))
    return prompts.issue(issue.number, title, shortened(text, _LONGEST))


def closing_line(url: str) -> str:
    """Return the line by which a pull request closes the issue at this address, or "" if there is no address."""
    if not url:
        return ""
    number = url.rpartition("/")[2]
    return f"Closes #{number}"
