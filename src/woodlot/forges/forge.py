"""What woodlot needs of a forge."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

from woodlot.model.errors import BadInput, External
from woodlot.model.landing.ci import Check
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system.environment import Environment
from woodlot.system.remotes import Hosted

_TIMEOUT = "WOODLOT_GITHUB_TIMEOUT"  # for either forge


class Refused(External):
    """The forge's answer was no, so asking again will not help."""


def request_timeout(env: Environment) -> float:
    """In seconds, and at most a day."""
    with suppress(ValueError):
        if (seconds := float(env.get(_TIMEOUT) or 60)) > 0:
            return min(seconds, 86400)
    raise BadInput(f"{_TIMEOUT} is not a positive number of seconds", hint="correct it, or unset it")


@contextmanager
def reading_replies() -> Iterator[None]:
    """For a method that takes replies apart, so that half of one is never taken for an answer."""
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise External(
            "the forge's reply is incomplete", output=repr(error), hint="try again in a while"
        ) from None


class OpenPull(NamedTuple):
    id: str
    number: int
    url: str
    body: str
    base: str


class Remark(NamedTuple):
    """A review comment, or with no path a request for changes."""

    path: str
    line: int | None
    author: str
    body: str
    commit: str | None = None  # whose line that is: "" for the head's, None if that is not known
    id: int | None = None


class Forge(Protocol):
    """One repository there. `fork` is the one that has the branch, and may be the same."""

    name: str
    repository: Hosted

    def require_login(self) -> None: ...

    def open_pull(self, fork: Hosted, branch: str) -> OpenPull | None: ...

    def create_pull(
        self, fork: Hosted, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None: ...

    def edit_pull(self, pull: OpenPull, body: str) -> None: ...

    def move_pull(self, number: int, base: str) -> None: ...

    def sight(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        """One that the forge does not have is left out."""

    def job_log(self, check: Check) -> str: ...

    def unresolved_comments(self, number: int) -> list[Remark]: ...

    def issue(self, number: int) -> Issue | None: ...

    def labelled(self, label: str) -> dict[int, str]:
        """The open issues' addresses, by number."""
