"""What woodlot needs of a forge."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

from woodlot.model.errors import BadInput, External
from woodlot.model.landing.ci import Check
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system.environment import Environment
from woodlot.system.remotes import ForgeRepository

_TIMEOUT = "WOODLOT_GITHUB_TIMEOUT"  # for either forge


class Refused(External):
    """The forge's answer was no, so asking again will not help."""


def request_timeout(env: Environment) -> float:
    """Return how many seconds one request to a forge may take, which is at most a day."""
    with suppress(ValueError):
        seconds = float(env.get(_TIMEOUT) or 60)
        if seconds > 0:
            return min(seconds, 86400)
    raise BadInput(f"{_TIMEOUT} is not a positive number of seconds", hint="correct it, or unset it")


@contextmanager
def reporting_incomplete_replies() -> Iterator[None]:
    """Turn a missing or mistyped field in a forge's reply into an `External` error.

    Each method that takes replies apart is decorated with this, so that half a reply is never taken for an answer.
    """
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise External(
            "the forge's reply is incomplete", output=repr(error), hint="try again in a while"
        ) from None


class OpenPull(NamedTuple):
    """An open pull request."""

    id: str
    number: int
    url: str
    body: str
    base: str
    last_removal: str = ""  # the id of its latest removal from a merge queue


class ForgeComment(NamedTuple):
    """A review comment, or with no path a request for changes."""

    path: str
    line: int | None
    author: str
    body: str
    commit: str | None = None  # the commit that `line` refers to: "" for the head, None if that is not known
    id: int | None = None


class Forge(Protocol):
    """One repository on a forge. In its methods, `fork` is the repository that has the branch, and may be this one."""

    name: str
    repository: ForgeRepository

    def require_login(self) -> None:
        """Raise an error that says what to do, if the forge cannot be used with the caller's tools and login."""

    def find_open_pull(self, fork: ForgeRepository, branch: str) -> OpenPull | None:
        """Return the open pull request from this branch, or None."""

    def create_pull(
        self, fork: ForgeRepository, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None:
        """Open a pull request from `branch` into `base`."""

    def edit_pull(self, pull: OpenPull, body: str) -> None:
        """Replace a pull request's description."""

    def retarget_pull(self, number: int, base: str) -> None:
        """Change the branch that a pull request goes into."""

    def pull_statuses(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        """Return the status of each pull request, by number. One that the forge does not have is left out."""

    def job_log(self, check: Check) -> str:
        """Return the log of the CI job behind a check."""

    def unresolved_comments(self, number: int) -> list[ForgeComment]:
        """Return a pull request's standing requests for changes, and then its unresolved review comments."""

    def issue(self, number: int) -> Issue | None:
        """Return an issue with its comments, or None if there is no such issue."""

    def labelled(self, label: str) -> dict[int, str]:
        """Return the URL of each open issue with this label, by number."""
