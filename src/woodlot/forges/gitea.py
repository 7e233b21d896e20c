"""Gitea and Forgejo."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, urljoin

from woodlot.forges.forge import ForgeComment, OpenPull, Refused, reporting_incomplete_replies
from woodlot.forges.gitea_api import Api, Missing
from woodlot.model.errors import NotFound
from woodlot.model.landing.ci import Check, adds_to_its_jobs, latest_runs, workflow_check
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system.environment import Environment
from woodlot.system.remotes import ForgeRepository

# Gitea itself counts a warning as a success, but its branch protection does not.
_CONCLUSIONS = {
    "success": "SUCCESS",
    "skipped": "SKIPPED",
    "failure": "FAILURE",
    "error": "ERROR",
    "warning": "FAILURE",
}
_JOB_URL = re.compile(r"/actions/runs/\d+/jobs/\d+$")
# A cancelled job has the state `failure`. Only its description tells, and the wording depends on the version.
_CANCELLED = re.compile(r"Has been cancelled|Cancell?ed\b")


class Gitea:
    """One repository on a Gitea or Forgejo server. It implements `Forge`."""

    name = "Gitea"

    def __init__(self, repository: ForgeRepository, server: str, env: Environment) -> None:
        self.repository = repository
        self._server = server
        self._api = Api(server, env)
        self._repository_info = cache(self._fetch_repository_info)

    @property
    def _path(self) -> str:
        """The repository's path in the API, under its current name."""
        return f"repos/{self._repository_info(self.repository)['full_name']}"

    def _fetch_repository_info(self, repository: ForgeRepository) -> Any:
        """Return what the server says of a repository. That has its current name, if it has been renamed."""
        try:
            return self._api.get(f"repos/{quote(repository.owner, '')}/{quote(repository.name, '')}")
        except Missing:
            raise NotFound(
                f"{self._server} shows no repository {repository.owner}/{repository.name}",
                hint="check the remote, forge_url, and what the token may read",
            ) from None

    @reporting_incomplete_replies()
    def require_login(self) -> None:
        self._repository_info(self.repository)

    @reporting_incomplete_replies()
    def find_open_pull(self, fork: ForgeRepository, branch: str) -> OpenPull | None:
        fork_id = self._repository_info(fork)["id"]
        for pull in self._api.pages(f"{self._path}/pulls", state="open"):  # it cannot search by branch
            if (pull["head"]["repo_id"], pull["head"]["label"]) == (fork_id, branch):
                return OpenPull(
                    str(pull["id"]),
                    pull["number"],
                    pull["html_url"],
                    pull["body"] or "",
                    pull["base"]["label"],
                )
        return None

    @reporting_incomplete_replies()
    def create_pull(
        self, fork: ForgeRepository, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None:
        head = (
            branch if fork == self.repository else f"{self._repository_info(fork)['owner']['login']}:{branch}"
        )
        if draft:
            title = f"WIP: {title}"  # Gitea marks a draft by its title
        pull = {"head": head, "base": base, "title": title[:255], "body": body}
        self._api.call("POST", f"{self._path}/pulls", pull)

    @reporting_incomplete_replies()
    def edit_pull(self, pull: OpenPull, body: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{pull.number}", {"body": body})

    @reporting_incomplete_replies()
    def retarget_pull(self, number: int, base: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{number}", {"base": base})

    @reporting_incomplete_replies()
    def pull_statuses(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        path = self._path
        statuses = {}
        for number in numbers:
            with suppress(Missing):
                statuses[number] = self._pull_status(self._api.get(f"{path}/pulls/{number}"))
        return statuses

    def _pull_status(self, pull: Any) -> PullRequestStatus:
        """Return a pull request's status, with as many of its head's checks as the token may read."""
        # `mergeable` is ignored: it is also false for a draft, and while Gitea works it out.
        head = pull["head"]["sha"]
        state = "MERGED" if pull["merged"] else pull["state"].upper()
        activity = f"{pull.get('review_comments')} {pull['updated_at']}"
        status = PullRequestStatus(state, head, [], pull["base"]["label"], activity)
        try:
            commit_statuses = self._api.pages(f"{self._path}/commits/{head}/status", "statuses")
            status = status._replace(checks=[self._parse_status(entry, head) for entry in commit_statuses])
            return status._replace(checks=status.checks + self._workflows(head, status.checks))
        except Refused as error:
            return status._replace(hidden=error.message)

    def _workflows(self, commit: str, statuses: list[Check]) -> list[Check]:
        """Return the commit's workflow runs that the statuses do not account for.

        Gitea 1.25 keeps one status for jobs of the same name, even if they are in different workflow files.
        """
        jobs = [status for status in statuses if status.has_log]
        if not jobs:
            return []  # each run has statuses from the moment it is queued
        try:
            runs = self._api.pages(f"{self._path}/actions/runs", "workflow_runs", head_sha=commit)
        except Missing:
            return []  # an older Gitea does not list its runs
        # Forgejo's runs have other keys.
        workflows = latest_runs(_parse_workflow(run) for run in runs if run.get("head_sha") == commit)
        return [workflow for workflow in workflows if adds_to_its_jobs(workflow, _jobs_of(workflow, jobs))]

    def _parse_status(self, status: Any, commit: str) -> Check:
        """Return the check for one of a commit's statuses."""
        link, summary = status["target_url"] or "", status["description"] or ""
        is_job = bool(_JOB_URL.search(link))
        cancelled = is_job and _CANCELLED.match(summary)
        conclusion = "CANCELLED" if cancelled else _CONCLUSIONS.get(status["status"], "")
        url = urljoin(self._server, link) if link else ""
        # Gitea lists only the latest status of each check, so two of one name are two checks.
        source = f"status {status['id']}"
        return Check(status["context"], conclusion, status["id"], source, is_job, summary, url, commit)

    def job_log(self, check: Check) -> str:
        actions = f"{self._path}/actions"
        # The numbers in a link are a run's number and a job's position up to Gitea 1.25, and ids after that.
        # So they are only compared with the links that the same server gives for its runs and jobs.
        link = _within_repository(check.url)
        with suppress(KeyError, TypeError):  # Forgejo's replies differ
            for run in self._api.pages(f"{actions}/runs", "workflow_runs", head_sha=check.commit):
                if not _is_job_of(run["html_url"], check):
                    continue
                for job in self._api.pages(f"{actions}/runs/{run['id']}/jobs", "jobs"):
                    if _within_repository(job["html_url"]) == link:
                        log = self._api.call("GET", f"{actions}/jobs/{job['id']}/logs")
                        return log.content.decode(errors="replace")
        raise Refused("Gitea has no log of that job", hint=check.url)

    @reporting_incomplete_replies()
    def unresolved_comments(self, number: int) -> list[ForgeComment]:
        path = f"{self._path}/pulls/{number}/reviews"
        reviews = [review for review in self._api.pages(path) if review["state"] != "PENDING"]
        change_requests = _change_requests(reviews)

        comments = []
        for review in reviews:
            if review["comments_count"]:
                comments += self._api.get(f"{path}/{review['id']}/comments")
        # Only the first comment on a line is marked when its conversation is resolved.
        resolved = {_conversation_key(comment) for comment in comments if comment.get("resolver")}
        unresolved = [comment for comment in comments if _conversation_key(comment) not in resolved]
        return change_requests + [_parse_comment(comment) for comment in unresolved]

    @reporting_incomplete_replies()
    def issue(self, number: int) -> Issue | None:
        path = f"{self._path}/issues/{number}"
        try:
            issue = self._api.get(path)
        except Missing:
            return None
        if issue.get("pull_request"):
            return None
        posts = [issue, *self._api.get(f"{path}/comments")]
        texts = [(_author(post), post["body"] or "") for post in posts]
        return Issue(number, issue["html_url"], issue["title"], texts, issue["state"] == "open")

    @reporting_incomplete_replies()
    def labelled(self, label: str) -> dict[int, str]:
        urls = {}
        for issue in self._api.pages(f"{self._path}/issues", state="open", type="issues", labels=label):
            # Asked for a label that it does not have, Gitea gives every issue.
            if any(own_label["name"].lower() == label.lower() for own_label in issue["labels"] or []):
                urls[issue["number"]] = issue["html_url"]
        return urls


def _parse_workflow(run: Any) -> Check:
    """Return a check that stands for a whole workflow run."""
    file = run["path"].partition("@")[0]
    conclusion = run["conclusion"].upper() if run["status"] == "completed" else ""
    return workflow_check(file, conclusion, run=run["id"], source=run["event"], url=run["html_url"])


def _jobs_of(workflow: Check, jobs: list[Check]) -> list[Check]:
    """Return those of `jobs` that belong to this workflow run."""
    return [job for job in jobs if _is_job_of(workflow.url, job)]


def _is_job_of(run_url: str, job: Check) -> bool:
    return _within_repository(job.url).startswith(f"{_within_repository(run_url)}/jobs/")


def _within_repository(url: str) -> str:
    """Return the end of a run's or a job's link, which depends on neither the server's address nor a rename."""
    return url.rpartition("/actions/runs/")[2]


def _change_requests(reviews: list[Any]) -> list[ForgeComment]:
    """Return the text of each reviewer's last decision, where that asks for changes and has not been dismissed."""
    last_decisions = {}
    for review in reviews:
        if review["state"] in ("APPROVED", "REQUEST_CHANGES"):
            last_decisions[_author(review)] = review
    return [
        ForgeComment("", None, author, review["body"])
        for author, review in last_decisions.items()
        if review["state"] == "REQUEST_CHANGES" and review["body"] and not review["dismissed"]
    ]


def _parse_comment(comment: Any) -> ForgeComment:
    line = comment["position"] or None
    return ForgeComment(
        comment["path"], line, _author(comment), comment["body"], comment["commit_id"], comment["id"]
    )


def _author(post: Any) -> str:
    """Return the login of whoever wrote an issue, review or comment. A deleted account is "ghost"."""
    return str((post["user"] or {}).get("login", "ghost"))


def _conversation_key(comment: Any) -> tuple[object, ...]:
    """Return what the review comments of one conversation share: their review, file and line."""
    return (
        comment["pull_request_review_id"],
        comment["path"],
        comment["position"],
        comment["original_position"],
    )
