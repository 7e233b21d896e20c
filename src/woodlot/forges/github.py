"""GitHub, through `gh`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import woodlot.forges.github_queries as queries
from woodlot.forges.forge import OpenPull, Refused, Remark, reading_replies, request_timeout
from woodlot.model.errors import BadInput, External, WoodlotError
from woodlot.model.landing.ci import Check, adds_to_its_jobs, latest, workflow_check
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.programs import Result
from woodlot.system.remotes import Hosted

_LOGGED_OUT = 4
_OF_CHECKS = {"statusCheckRollup", "checkSuites"}
_FRAGMENTS = {"...checks": queries.CHECKS, "...suites": queries.SUITES}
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
    # Whole phrases, as a refusal may quote a name such as `connect-db`.
    (
        r'(Get|Post) "http|dial tcp|error connecting|connection (reset|refused)|unexpected EOF|\b(a|i/o) timeout',
        "GitHub could not be reached",
        "check the network, then try again",
    ),
)


class GitHub:
    name = "GitHub"

    def __init__(self, repository: Hosted, env: Environment) -> None:
        self.repository = repository
        self._env = dict(env)
        self._hidden: dict[str, str] = {}  # why, by the field whose checks the token may not read

    def require_login(self) -> None:
        host = self.repository.host
        programs.require(
            "gh", "install the GitHub CLI: `sudo apt install gh` or `brew install gh`", self._env
        )
        known = host in ("github.com", self._env.get("GH_HOST"))
        # For another host, a token from the environment proves nothing: only a login there does.
        if not known and self._call("config", "get", "--host", host, "user").code != 0:
            hint = (
                f'land it with `woodlot merge`; for Gitea or Forgejo, set `forge = "gitea"`;'
                f" for GitHub Enterprise, run `gh auth login --hostname {host}`"
            )
            raise BadInput(f"the remote is at {host}, which is not GitHub", hint=hint)

    @reading_replies()
    def open_pull(self, fork: Hosted, branch: str) -> OpenPull | None:
        found = self._query("OpenPulls", "$branch: String!", queries.OPEN_PULLS, branch=branch)[
            "pullRequests"
        ]
        # Other forks may have a branch of the same name.
        pulls = {
            (pull["headRepositoryOwner"] or {}).get("login", "").lower(): pull for pull in found["nodes"]
        }
        pull = pulls and (pulls.get(fork.owner.lower()) or pulls.get(self._present_owner(fork).lower()))
        return (
            OpenPull(pull["id"], pull["number"], pull["url"], pull["body"], pull["baseRefName"])
            if pull
            else None
        )

    def _present_owner(self, fork: Hosted) -> str:
        """After a rename or a transfer, the old address still works, but replies have the new name."""
        return str(GitHub(fork, self._env)._query("Owner", "", "owner { login }")["owner"]["login"])

    @reading_replies()
    def create_pull(
        self, fork: Hosted, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None:
        head = branch if fork == self.repository else f"{self._present_owner(fork)}:{branch}"
        flags = [
            f"--repo={self.repository}",
            f"--head={head}",
            f"--base={base}",
            f"--title={title}",
            *["--draft"] * draft,
        ]
        self._run("pr", "create", *flags, "--body-file=-", stdin=body)

    def edit_pull(self, pull: OpenPull, body: str) -> None:
        self._graphql(queries.EDIT, {"id": pull.id, "body": body})

    @reading_replies()
    def move_pull(self, number: int, base: str) -> None:
        found = self._query("Id", "$number: Int!", "pullRequest(number: $number) { id }", number=number)
        self._graphql(queries.MOVE, {"id": found["pullRequest"]["id"], "base": base})

    @reading_replies()
    def sight(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        """One request for all of them, and one more for each further page of checks."""
        numbers = list(numbers)
        self._hidden.clear()
        found = self._query("Pulls", "", "\n".join(queries.PULL % {"number": number} for number in numbers))
        return {
            number: self._sighting(number, pull) for number in numbers if (pull := found[f"pull{number}"])
        }

    def _sighting(self, number: int, pull: dict[str, Any]) -> PullRequestStatus:
        checks = self._checks(pull)  # first, as a later page may be hidden too
        return PullRequestStatus(
            pull["state"],
            pull["headRefOid"],
            checks,
            pull["baseRefName"],
            activity=str((pull["reviews"] or {}).get("totalCount") or ""),
            conflicting={"CONFLICTING": True, "MERGEABLE": False}.get(pull["mergeable"]),
            hidden=self._hidden.get(f"pull{number}") or self._hidden.pop("object", ""),
        )

    def job_log(self, check: Check) -> str:
        _, owner, name = self.repository
        request = [
            "api",
            f"--hostname={self.repository.host}",
            f"repos/{owner}/{name}/actions/jobs/{check.run}/logs",
        ]
        # Logs are coloured, which a recent gh refuses to print without a flag that an older one does not know.
        return self._run(*request, *[_RAW] * (_RAW in self._run("api", "--help")))

    @reading_replies()
    def unresolved_comments(self, number: int) -> list[Remark]:
        pages = self._pages(
            "Threads", "$number: Int!", queries.THREADS, ("pullRequest", "reviewThreads"), number=number
        )
        if not pages:
            raise Refused(f"GitHub no longer has pull request #{number}", hint="woodlot sync")
        reviews = (pages[0]["latestOpinionatedReviews"] or {}).get("nodes", [])
        requests = (said for said in reviews if said["state"] == "CHANGES_REQUESTED" and said["body"])
        return [Remark("", None, _author(said), said["body"]) for said in requests] + [
            Remark(
                thread["path"],
                thread["line"] or thread["originalLine"],
                _author(said),
                said["body"],
                commit="" if thread["line"] and thread["diffSide"] == "RIGHT" else None,
                id=said["databaseId"],
            )
            for page in pages
            for thread in page["reviewThreads"]["nodes"]
            if not thread["isResolved"]
            for said in thread["comments"]["nodes"]
        ]

    @reading_replies()
    def issue(self, number: int) -> Issue | None:
        if not (
            pages := self._pages(
                "Issue", "$number: Int!", queries.ISSUE, ("issue", "comments"), number=number
            )
        ):
            return None
        found, comments = pages[0], (said for page in pages for said in page["comments"]["nodes"])
        said = [(_author(one), one["body"]) for one in (found, *comments)]
        return Issue(number, found["url"], found["title"], said, found["state"] == "OPEN")

    @reading_replies()
    def labelled(self, label: str) -> dict[int, str]:
        pages = self._pages("Labelled", "$label: String!", queries.LABELLED, ("issues", ""), label=label)
        return {issue["number"]: issue["url"] for page in pages for issue in page["nodes"]}

    def _pages(
        self, name: str, declared: str, fields: str, place: tuple[str, str], **variables: object
    ) -> list[dict[str, Any]]:
        """The field `place[0]`, once for each page of its list `place[1]`, or of itself."""
        pages, after = [], None
        while page := self._query(name, f"{declared}, $after: String", fields, after=after, **variables)[
            place[0]
        ]:
            pages.append(page)
            if not (info := page.get(place[1], page)["pageInfo"])["hasNextPage"]:
                break
            after = info["endCursor"]
        return pages

    def _checks(self, pull: dict[str, Any]) -> list[Check]:
        commits = (node["commit"] for node in pull["commits"]["nodes"] or [] if node)
        head: dict[str, Any] = next((commit for commit in commits if commit["oid"] == pull["headRefOid"]), {})
        jobs = self._jobs(head)
        checks = list(jobs)
        for workflow in latest(self._workflows(head)):
            own_jobs = [job for job in jobs if job.source == workflow.source]
            if adds_to_its_jobs(workflow, own_jobs):
                checks.append(workflow)
        return checks

    def _jobs(self, commit: dict[str, Any]) -> list[Check]:
        """The commit's check runs and statuses."""
        jobs = []
        rollup = commit.get("statusCheckRollup")
        while rollup:
            jobs += [_check(node) for node in rollup["contexts"]["nodes"] if node]
            page = rollup["contexts"]["pageInfo"]
            if not page["hasNextPage"]:
                break
            rollup = self._next_page("Checks", queries.MORE_CHECKS, commit, page)["statusCheckRollup"]
        return jobs

    def _workflows(self, commit: dict[str, Any]) -> list[Check]:
        """The commit's workflow runs."""
        workflows = []
        suites = commit.get("checkSuites")
        while suites:
            # GitHub also opens a suite for each installed app, which stays queued if the app runs nothing.
            workflows += [
                _workflow(suite) for suite in suites["nodes"] or [] if suite and suite["workflowRun"]
            ]
            page = suites["pageInfo"]
            if not page["hasNextPage"]:
                break
            suites = self._next_page("Suites", queries.MORE_SUITES, commit, page)["checkSuites"]
        return workflows

    def _next_page(self, name: str, fields: str, commit: dict[str, Any], page: dict[str, Any]) -> Any:
        declared = "$commit: GitObjectID!, $after: String"
        return self._query(name, declared, fields, commit=commit["oid"], after=page["endCursor"])["object"]

    def _query(self, name: str, declared: str, fields: str, **variables: object) -> dict[str, Any]:
        head = f"query Woodlot{name}($owner: String!, $name: String!{declared and ', '}{declared})"
        fragment = "".join(text for spread, text in _FRAGMENTS.items() if spread in fields)
        query = f"{head} {{ repository(owner: $owner, name: $name) {{ {fields} }} }}{fragment}"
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
            # One pull request that is gone must not hide the others of its batch, nor a hidden check its state.
            errors = [error for error in reply.get("errors", []) if error.get("type") != "NOT_FOUND"]
            if any(reply["data"].values()) and all(_OF_CHECKS & set(error["path"]) for error in errors):
                for error in errors:
                    self._hidden[error["path"][1]] = f"GitHub hides some checks: {error['message']}"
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
        timeout = request_timeout(env)
        return programs.run(
            ["gh", *args], cwd=Path("/"), env=env, stdin=stdin, accept=programs.ANY_EXIT, timeout=timeout
        )

    def _problem(self, result: Result) -> WoodlotError:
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
            hint="fix that, then try again",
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
        source=_source(run) if run else f"app {app}",
        has_log=app == "github-actions",
        summary="\n".join(filter(None, [node["title"], node["summary"]])),
        url=node["detailsUrl"] or "",
    )


def _workflow(suite: dict[str, Any]) -> Check:
    run = suite["workflowRun"]
    conclusion = suite["conclusion"] or ""
    # A run that awaits approval will not finish by itself, whatever its status.
    if suite["status"] != "COMPLETED" and conclusion != "ACTION_REQUIRED":
        conclusion = ""
    name = run["workflow"]["name"]
    return workflow_check(name, conclusion, run=run["databaseId"] or 0, source=_source(run), url=run["url"])


def _source(run: dict[str, Any]) -> str:
    # By id, since two workflow files may have the same name.
    return f"{run['workflow']['id']} {run['event']}"


def _author(said: dict[str, Any]) -> str:
    return str((said["author"] or {}).get("login", "ghost"))
