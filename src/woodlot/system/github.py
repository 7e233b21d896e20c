"""GitHub, through `gh`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from woodlot.model.ci import Check
from woodlot.model.problem import BadInput, External, Problem
from woodlot.model.pull_requests import Sighting
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result
from woodlot.system.remotes import Hosted

_LOGGED_OUT = 4
_RAW = "--allow-escape-sequences"
# What gh's error says, what that means, and what to do.
_CAUSES = (
    (r"rate limit", "GitHub's rate limit is used up", "try again in a while"),
    (
        r"HTTP 401|Bad credentials|gh auth login",
        "gh is not logged in to {host}",
        "gh auth login --hostname {host}",
    ),
    (r"HTTP 5\d\d", "GitHub had a server error", "try again in a while"),
    (r"dial tcp|connect|EOF|timeout", "GitHub could not be reached", "check the network, then try again"),
)

_CHECKS = """
fragment checks on StatusCheckRollupContextConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    ... on CheckRun {
      name status conclusion databaseId detailsUrl title summary
      checkSuite { app { slug } workflowRun { event workflow { name } } }
    }
    ... on StatusContext { context state description targetUrl }
  }
}"""
_PULL = """pull%(number)d: pullRequest(number: %(number)d) {
  state headRefOid
  commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100) { ...checks } } } } }
}"""
_MORE_CHECKS = """object(oid: $commit) {
  ... on Commit { statusCheckRollup { contexts(first: 100, after: $after) { ...checks } } }
}"""
_OPEN_PULLS = """pullRequests(headRefName: $branch, states: OPEN, first: 100) {
  nodes { id number url body baseRefName headRepositoryOwner { login } }
}"""
_THREADS = """pullRequest(number: $number) {
  latestOpinionatedReviews(first: 100) { nodes { state author { login } body } }
  reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved path line originalLine comments(first: 100) { nodes { author { login } body } } }
  }
}"""
_EDIT = """mutation WoodlotEdit($id: ID!, $body: String!) {
  updatePullRequest(input: {pullRequestId: $id, body: $body}) { clientMutationId }
}"""


class Refused(External):
    """GitHub's answer was no, so asking again will not help."""


class OpenPull(NamedTuple):
    id: str
    number: int
    url: str
    body: str
    base: str


class Comment(NamedTuple):
    path: str
    line: int | None
    author: str
    body: str


class GitHub:
    def __init__(self, repository: Hosted, env: Environment) -> None:
        self.repository = repository
        self._env = dict(env)

    def require_login(self) -> None:
        host = self.repository.host
        programs.require(
            "gh", "install the GitHub CLI: `sudo apt install gh` or `brew install gh`", self._env
        )
        known = host in ("github.com", self._env.get("GH_HOST"))
        # For another host, a token from the environment proves nothing: only a login there does.
        if not known and self._call("config", "get", "--host", host, "user").code != 0:
            hint = (
                f"land it with `woodlot merge`; for GitHub Enterprise, run `gh auth login --hostname {host}`"
            )
            raise BadInput(f"the remote is at {host}, which is not GitHub", hint=hint)

    def open_pull(self, owner: str, branch: str) -> OpenPull | None:
        found = self._query("OpenPulls", "$branch: String!", _OPEN_PULLS, branch=branch)["pullRequests"][
            "nodes"
        ]
        # Other forks may have a branch of the same name.
        ours = (
            pull
            for pull in found
            if (pull["headRepositoryOwner"] or {}).get("login", "").lower() == owner.lower()
        )
        return next(
            (
                OpenPull(pull["id"], pull["number"], pull["url"], pull["body"], pull["baseRefName"])
                for pull in ours
            ),
            None,
        )

    def create_pull(self, head: str, base: str, title: str, body: str, *, draft: bool) -> None:
        flags = [
            f"--repo={self.repository}",
            f"--head={head}",
            f"--base={base}",
            f"--title={title}",
            *["--draft"] * draft,
        ]
        self._run("pr", "create", *flags, "--body-file=-", stdin=body)

    def edit_pull(self, pull: OpenPull, body: str) -> None:
        self._graphql(_EDIT, {"id": pull.id, "body": body})

    def sight(self, numbers: Iterable[int]) -> dict[int, Sighting]:
        """One request for all of them, and one more for each further page of checks."""
        numbers = list(numbers)
        found = self._query("Pulls", "", "\n".join(_PULL % {"number": number} for number in numbers))
        pulls = {number: pull for number in numbers if (pull := found[f"pull{number}"])}
        return {
            number: Sighting(pull["state"], pull["headRefOid"], self._checks(pull))
            for number, pull in pulls.items()
        }

    def job_log(self, check: Check) -> str:
        _, owner, name = self.repository
        request = [
            "api",
            f"--hostname={self.repository.host}",
            f"repos/{owner}/{name}/actions/jobs/{check.run}/logs",
        ]
        # Logs are coloured, which a recent gh refuses to print without a flag that an older one does not know.
        return self._run(*request, *[_RAW] * (_RAW in self._run("api", "--help")))

    def unresolved_comments(self, number: int) -> list[Comment]:
        comments, after = [], None
        while True:
            page = self._query(
                "Threads", "$number: Int!, $after: String", _THREADS, number=number, after=after
            )
            threads = page["pullRequest"]["reviewThreads"]
            comments += [
                Comment(
                    thread["path"],
                    thread["line"] or thread["originalLine"],
                    _author(said),
                    said["body"],
                )
                for thread in threads["nodes"]
                if not thread["isResolved"]
                for said in thread["comments"]["nodes"]
            ]
            if not threads["pageInfo"]["hasNextPage"]:
                reviews = (page["pullRequest"]["latestOpinionatedReviews"] or {}).get("nodes", [])
                requests = (said for said in reviews if said["state"] == "CHANGES_REQUESTED" and said["body"])
                return [
                    Comment("The whole change", None, _author(said), said["body"]) for said in requests
                ] + comments
            after = threads["pageInfo"]["endCursor"]

    def _checks(self, pull: dict[str, Any]) -> list[Check]:
        commits = [
            node["commit"] for node in pull["commits"]["nodes"] if node["commit"]["oid"] == pull["headRefOid"]
        ]
        rollup, checks = commits[0]["statusCheckRollup"] if commits else None, []
        while rollup:
            checks += [_check(node) for node in rollup["contexts"]["nodes"] if node]
            page, rollup = rollup["contexts"]["pageInfo"], None
            if page["hasNextPage"]:
                declared = "$commit: GitObjectID!, $after: String"
                more = self._query(
                    "Checks", declared, _MORE_CHECKS, commit=pull["headRefOid"], after=page["endCursor"]
                )
                rollup = more["object"]["statusCheckRollup"]
        return checks

    def _query(self, name: str, declared: str, fields: str, **variables: object) -> dict[str, Any]:
        head = f"query Woodlot{name}($owner: String!, $name: String!{declared and ', '}{declared})"
        query = f"{head} {{ repository(owner: $owner, name: $name) {{ {fields} }} }}{_CHECKS * ('...checks' in fields)}"
        found: dict[str, Any] = self._graphql(
            query, {"owner": self.repository.owner, "name": self.repository.name, **variables}
        )["repository"]
        return found

    def _graphql(self, query: str, variables: dict[str, object]) -> dict[str, Any]:
        # A raw field is always text; the other kind would read a value that starts with @ from a file.
        given = {name: value for name, value in {"query": query, **variables}.items() if value is not None}
        fields = [f"--{'raw-' * isinstance(value, str)}field={name}={value}" for name, value in given.items()]
        result = self._call("api", "graphql", f"--hostname={self.repository.host}", *fields)
        try:
            reply = json.loads(result.out)
            # One pull request that is gone must not hide the others of its batch.
            if any(reply["data"].values()) and all(
                error.get("type") == "NOT_FOUND" for error in reply.get("errors", [])
            ):
                return dict(reply["data"])
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise self._problem(result)

    def _run(self, *args: str, stdin: str = "") -> str:
        result = self._call(*args, stdin=stdin)
        if result.code != 0:
            raise self._problem(result)
        return result.out

    def _call(self, *args: str, stdin: str = "") -> Result:
        env = self._env | {
            "GH_PROMPT_DISABLED": "1",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "NO_COLOR": "1",
        }
        for colouring in ("GH_FORCE_TTY", "CLICOLOR_FORCE"):
            env.pop(colouring, None)
        timeout = float(env.get("WOODLOT_GITHUB_TIMEOUT", 60))
        return programs.run(
            ["gh", *args], cwd=Path("/"), env=env, stdin=stdin, accept=programs.ANY_EXIT, timeout=timeout
        )

    def _problem(self, result: Result) -> Problem:
        said = result.err.strip() + (" gh auth login" if result.code == _LOGGED_OUT else "")
        for pattern, cause, hint in _CAUSES:
            if re.search(pattern, said, re.IGNORECASE):
                host = self.repository.host
                return External(
                    cause.format(host=host), output=result.err.strip(), hint=hint.format(host=host)
                )
        return Refused(
            "GitHub refused the request",
            output=said or result.out[:500],
            hint="put that right, then try again",
        )


def _check(node: dict[str, Any]) -> Check:
    if "context" in node:
        return Check(
            node["context"], node["state"], summary=node["description"] or "", url=node["targetUrl"] or ""
        )
    suite = node["checkSuite"] or {}
    app, run = (suite.get("app") or {}).get("slug", ""), suite.get("workflowRun")
    return Check(
        name=f"{run['workflow']['name']} / {node['name']}" if run else node["name"],
        conclusion=node["conclusion"] or "" if node["status"] == "COMPLETED" else "",
        run=node["databaseId"] or 0,
        source=f"{app} {run['event'] if run else ''}",
        has_log=app == "github-actions",
        summary="\n".join(filter(None, [node["title"], node["summary"]])),
        url=node["detailsUrl"] or "",
    )


def _author(said: dict[str, Any]) -> str:
    return str((said["author"] or {}).get("login", "ghost"))
