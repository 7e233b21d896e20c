"""GitHub, through `gh`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import woodlot.forges.github_queries as queries
from woodlot.forges.forge import (
    ForgeComment,
    OpenPull,
    Refused,
    reporting_incomplete_replies,
    request_timeout,
)
from woodlot.forges.github_checks import Node, missing_checks, parse_checks
from woodlot.model.errors import BadInput, External, WoodlotError
from woodlot.model.landing.ci import Check
from woodlot.model.landing.merge_queue import Removal
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result
from woodlot.system.remotes import ForgeRepository

_LOGGED_OUT = 4  # gh's exit code
_CHECK_FIELDS = {"statusCheckRollup", "checkSuites", "baseRef"}
_FRAGMENTS = {"...checks": queries.CHECKS, "...suites": queries.SUITES}
_ALLOW_COLOURS = "--allow-escape-sequences"
# What gh's error says, what that means, and what to do.
_CAUSES = (
    (r"rate limit", "GitHub's rate limit is used up", "try again in a while"),
    (
        r"HTTP 401|Bad credentials|gh auth login",
        "gh is not logged in to {host}",
        "gh auth login --hostname {host}",
    ),
    (r"HTTP 5\d\d", "GitHub had a server error", "try again in a while"),
    # Whole phrases, as a refusal may quote a name such as `connect-db`.
    (
        r'(Get|Post) "http|dial tcp|error connecting|connection (reset|refused)|unexpected EOF|\b(a|i/o) timeout',
        "GitHub could not be reached",
        "check the network, then try again",
    ),
)


class GitHub:
    """One repository on GitHub or GitHub Enterprise. It implements `Forge`."""

    name = "GitHub"

    def __init__(self, repository: ForgeRepository, env: Environment) -> None:
        self.repository = repository
        self._env = dict(env)
        self._hidden: dict[str, str] = {}  # why the token may not read some checks, by the query's field

    def require_login(self) -> None:
        host = self.repository.host
        programs.require(
            "gh", "install the GitHub CLI: `sudo apt install gh` or `brew install gh`", self._env
        )
        is_github = host in ("github.com", self._env.get("GH_HOST"))
        # For another host, a token from the environment proves nothing: only a login there does.
        if not is_github and self._call_gh("config", "get", "--host", host, "user").code != 0:
            hint = (
                f'land it with `woodlot merge`; for Gitea or Forgejo, set `forge = "gitea"`;'
                f" for GitHub Enterprise, run `gh auth login --hostname {host}`"
            )
            raise BadInput(f"the remote is at {host}, which is not GitHub", hint=hint)

    @reporting_incomplete_replies()
    def find_open_pull(self, fork: ForgeRepository, branch: str) -> OpenPull | None:
        reply = self._query("OpenPulls", "$branch: String!", queries.OPEN_PULLS, branch=branch)
        # Other forks may have a branch of the same name.
        pulls_by_owner = {}
        for node in reply["pullRequests"]["nodes"]:
            owner = node["headRepositoryOwner"] or {}
            pulls_by_owner[owner.get("login", "").lower()] = node
        if not pulls_by_owner:
            return None

        pull = pulls_by_owner.get(fork.owner.lower()) or pulls_by_owner.get(self._current_owner(fork).lower())
        if not pull:
            return None
        last_removal = _last_removal(pull).get("id", "")
        return OpenPull(
            pull["id"], pull["number"], pull["url"], pull["body"], pull["baseRefName"], last_removal
        )

    def _current_owner(self, fork: ForgeRepository) -> str:
        """Ask who owns a repository now. After a rename or a transfer, its old address works but replies differ."""
        reply = GitHub(fork, self._env)._query("Owner", "", "owner { login }")
        return str(reply["owner"]["login"])

    @reporting_incomplete_replies()
    def create_pull(
        self, fork: ForgeRepository, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None:
        head = branch if fork == self.repository else f"{self._current_owner(fork)}:{branch}"
        flags = [f"--repo={self.repository}", f"--head={head}", f"--base={base}", f"--title={title}"]
        if draft:
            flags.append("--draft")
        self._gh_output("pr", "create", *flags, "--body-file=-", stdin=body)

    def edit_pull(self, pull: OpenPull, body: str) -> None:
        self._graphql(queries.EDIT, {"id": pull.id, "body": body})

    @reporting_incomplete_replies()
    def retarget_pull(self, number: int, base: str) -> None:
        reply = self._query("Id", "$number: Int!", "pullRequest(number: $number) { id }", number=number)
        self._graphql(queries.MOVE, {"id": reply["pullRequest"]["id"], "base": base})

    @reporting_incomplete_replies()
    def pull_statuses(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        # This takes one request for all of them, and one more for each further page of checks.
        numbers = list(numbers)
        self._hidden.clear()
        fields = "\n".join(queries.PULL % {"number": number} for number in numbers)
        reply = self._query("Pulls", "", fields)

        statuses = {}
        for number in numbers:
            pull = reply[f"pull{number}"]
            if pull:
                statuses[number] = self._pull_status(number, pull)
        return statuses

    def _pull_status(self, number: int, pull: dict[str, Any]) -> PullRequestStatus:
        """Return the status in one pull request's part of a reply, after fetching any further pages of checks."""
        commits = (node["commit"] for node in pull["commits"]["nodes"] or [] if node)
        head: Node = next((commit for commit in commits if commit["oid"] == pull["headRefOid"]), {})
        # These come first, as a later page may be hidden too.
        contexts = self._contexts(head)
        checks = parse_checks(contexts, self._suites(head))
        removal = self._removal(pull)
        return PullRequestStatus(
            pull["state"],
            pull["headRefOid"],
            checks,
            pull["baseRefName"],
            activity=str((pull["reviews"] or {}).get("totalCount") or ""),
            conflicting={"CONFLICTING": True, "MERGEABLE": False}.get(pull["mergeable"]),
            hidden=self._hidden.get(f"pull{number}") or self._hidden.pop("object", ""),
            missing=missing_checks(pull["baseRef"], contexts),
            queued=pull["mergeQueueEntry"] is not None,
            removal=removal,
        )

    def _removal(self, pull: dict[str, Any]) -> Removal | None:
        """Return a pull request's latest removal from the merge queue, unless that was to merge it."""
        event = _last_removal(pull)
        reason = (event.get("reason") or "").lower()
        if not event or reason == "merged":
            return None

        commit = event["beforeCommit"] or {}  # the queue's own; there is none after a conflict
        checks = parse_checks(self._contexts(commit), self._suites(commit))
        # They are kept apart from the head's checks of the same names.
        checks = [check._replace(source=f"queue {check.source}", commit=commit["oid"]) for check in checks]
        return Removal(event["id"], reason, checks)

    def job_log(self, check: Check) -> str:
        _, owner, name = self.repository
        request = [
            "api",
            f"--hostname={self.repository.host}",
            f"repos/{owner}/{name}/actions/jobs/{check.run}/logs",
        ]
        # Logs are coloured, which a recent gh refuses to print without a flag that an older one does not know.
        if _ALLOW_COLOURS in self._gh_output("api", "--help"):
            request.append(_ALLOW_COLOURS)
        return self._gh_output(*request)

    @reporting_incomplete_replies()
    def unresolved_comments(self, number: int) -> list[ForgeComment]:
        pages = self._query_pages(
            "Threads", "$number: Int!", queries.THREADS, "pullRequest", "reviewThreads", number=number
        )
        if not pages:
            raise Refused(f"GitHub no longer has pull request #{number}", hint="woodlot sync")

        comments = []
        for review in (pages[0]["latestOpinionatedReviews"] or {}).get("nodes", []):
            if review["state"] == "CHANGES_REQUESTED" and review["body"]:
                comments.append(ForgeComment("", None, _author(review), review["body"]))
        for page in pages:
            for thread in page["reviewThreads"]["nodes"]:
                if not thread["isResolved"]:
                    comments += [_parse_comment(thread, comment) for comment in thread["comments"]["nodes"]]
        return comments

    @reporting_incomplete_replies()
    def issue(self, number: int) -> Issue | None:
        pages = self._query_pages("Issue", "$number: Int!", queries.ISSUE, "issue", "comments", number=number)
        if not pages:
            return None
        issue = pages[0]
        posts = [issue]
        for page in pages:
            posts += page["comments"]["nodes"]
        texts = [(_author(post), post["body"]) for post in posts]
        return Issue(number, issue["url"], issue["title"], texts, issue["state"] == "OPEN")

    @reporting_incomplete_replies()
    def labelled(self, label: str) -> dict[int, str]:
        pages = self._query_pages("Labelled", "$label: String!", queries.LABELLED, "issues", "", label=label)
        return {issue["number"]: issue["url"] for page in pages for issue in page["nodes"]}

    def _query_pages(
        self, name: str, declared: str, fields: str, field: str, paged_list: str, **variables: object
    ) -> list[dict[str, Any]]:
        """Repeat a `_query` for each page of a list, and return the repository's `field` from each reply.

        `paged_list` is that list's key within the field, or "" if the field is itself the list.
        """
        pages: list[dict[str, Any]] = []
        after = None
        while True:
            reply = self._query(name, f"{declared}, $after: String", fields, after=after, **variables)
            page = reply[field]
            if not page:
                return pages
            pages.append(page)
            page_info = page.get(paged_list, page)["pageInfo"]
            if not page_info["hasNextPage"]:
                return pages
            after = page_info["endCursor"]

    def _contexts(self, commit: Node) -> list[Node]:
        """Return the commit's check runs and statuses, from all pages."""
        nodes = []
        rollup = commit.get("statusCheckRollup")
        while rollup:
            nodes += [node for node in rollup["contexts"]["nodes"] if node]
            page = rollup["contexts"]["pageInfo"]
            if not page["hasNextPage"]:
                break
            rollup = self._next_page("Checks", queries.MORE_CHECKS, commit, page)["statusCheckRollup"]
        return nodes

    def _suites(self, commit: Node) -> list[Node]:
        """Return the commit's check suites, from all pages."""
        nodes = []
        suites = commit.get("checkSuites")
        while suites:
            nodes += [node for node in suites["nodes"] or [] if node]
            page = suites["pageInfo"]
            if not page["hasNextPage"]:
                break
            suites = self._next_page("Suites", queries.MORE_SUITES, commit, page)["checkSuites"]
        return nodes

    def _next_page(self, name: str, fields: str, commit: dict[str, Any], page: dict[str, Any]) -> Any:
        """Query `fields` of a commit again, for the page after the one whose `pageInfo` is `page`."""
        declared = "$commit: GitObjectID!, $after: String"
        return self._query(name, declared, fields, commit=commit["oid"], after=page["endCursor"])["object"]

    def _query(self, name: str, declared: str, fields: str, **variables: object) -> dict[str, Any]:
        """Query `fields` of the repository, and return them. `declared` has the GraphQL declarations of `variables`."""
        parameters = "$owner: String!, $name: String!"
        if declared:
            parameters += f", {declared}"
        fragments = "".join(text for spread, text in _FRAGMENTS.items() if spread in fields)
        selection = f"repository(owner: $owner, name: $name) {{ {fields} }}"
        query = f"query Woodlot{name}({parameters}) {{ {selection} }}{fragments}"

        data = self._graphql(
            query, {"owner": self.repository.owner, "name": self.repository.name, **variables}
        )
        repository: dict[str, Any] = data["repository"]
        return repository

    def _graphql(self, query: str, variables: dict[str, object]) -> dict[str, Any]:
        """Send a query or mutation, and return its data. Errors that only hide checks are noted instead of raised."""
        flags = []
        for name, value in {"query": query, **variables}.items():
            if isinstance(value, str):
                # A raw field is always text. The other kind would read a value that starts with @ from a file.
                flags.append(f"--raw-field={name}={value}")
            elif value is not None:
                flags.append(f"--field={name}={value}")
        result = self._call_gh("api", "graphql", f"--hostname={self.repository.host}", *flags)

        try:
            reply = json.loads(result.out)
            # One pull request that is gone must not hide the others of its batch, nor a hidden check its state.
            errors = [error for error in reply.get("errors", []) if error.get("type") != "NOT_FOUND"]
            has_data = any(reply["data"].values())
            if has_data and all(_CHECK_FIELDS & set(error["path"]) for error in errors):
                for error in errors:
                    if "baseRef" in error["path"]:
                        continue  # a token that may not read the branch's rules still sees every check that ran
                    self._hidden[error["path"][1]] = f"GitHub hides some checks: {error['message']}"
                return dict(reply["data"])
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise self._error_for(result)

    def _gh_output(self, *args: str, stdin: str = "") -> str:
        """Run gh and return its output. Raise if it fails."""
        result = self._call_gh(*args, stdin=stdin)
        if result.code != 0:
            raise self._error_for(result)
        return result.out

    def _call_gh(self, *args: str, stdin: str = "") -> Result:
        """Run gh without prompts or colours, and return its result, whatever its exit code."""
        env = self._env | {
            "GH_PROMPT_DISABLED": "1",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "NO_COLOR": "1",
        }
        for colouring in ("GH_FORCE_TTY", "CLICOLOR_FORCE"):
            env.pop(colouring, None)
        timeout = request_timeout(env)
        return programs.run(
            ["gh", *args], cwd=Path("/"), env=env, stdin=stdin, accept=programs.ANY_EXIT, timeout=timeout
        )

    def _error_for(self, result: Result) -> WoodlotError:
        """Return the error for a failed call of gh: `External` for a known cause, and otherwise `Refused`."""
        output = result.err.strip()
        if result.code == _LOGGED_OUT:
            output += " gh auth login"  # so that it matches that cause
        host = self.repository.host
        for pattern, cause, hint in _CAUSES:
            if re.search(pattern, output, re.IGNORECASE):
                return External(
                    cause.format(host=host), output=result.err.strip(), hint=hint.format(host=host)
                )
        return Refused(
            "GitHub refused the request", output=output or result.out[:500], hint="fix that, then try again"
        )


def _last_removal(pull: dict[str, Any]) -> dict[str, Any]:
    """Return the event of a pull request's latest removal from the merge queue. Empty if it has had none."""
    events = pull["timelineItems"]["nodes"] or [None]
    return events[-1] or {}


def _parse_comment(thread: dict[str, Any], comment: dict[str, Any]) -> ForgeComment:
    """Return one comment of a review thread, at the thread's line."""
    is_on_head = thread["line"] and thread["diffSide"] == "RIGHT"
    return ForgeComment(
        thread["path"],
        thread["line"] or thread["originalLine"],
        _author(comment),
        comment["body"],
        commit="" if is_on_head else None,
        id=comment["databaseId"],
    )


def _author(post: dict[str, Any]) -> str:
    """Return the login of whoever wrote an issue, review or comment. A deleted account is "ghost"."""
    return str((post["author"] or {}).get("login", "ghost"))
