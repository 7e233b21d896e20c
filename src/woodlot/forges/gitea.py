"""Gitea and Forgejo."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, urljoin

from woodlot.forges.forge import OpenPull, Refused, Remark, reading_replies
from woodlot.forges.gitea_api import Api, Missing
from woodlot.model.errors import NotFound
from woodlot.model.landing.ci import Check, adds_to_its_jobs, latest, workflow_check
from woodlot.model.landing.pull_requests import PullRequestStatus
from woodlot.model.spawning.issues import Issue
from woodlot.system.environment import Environment
from woodlot.system.remotes import Hosted

# Gitea itself counts a warning as a success, but its branch protection does not.
_CONCLUSIONS = {
    "success": "SUCCESS",
    "skipped": "SKIPPED",
    "failure": "FAILURE",
    "error": "ERROR",
    "warning": "FAILURE",
}
_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")


class Gitea:
    name = "Gitea"

    def __init__(self, repository: Hosted, server: str, env: Environment) -> None:
        self.repository, self._server, self._api = repository, server, Api(server, env)
        self._about = cache(self._look_up)

    @property
    def _path(self) -> str:
        return f"repos/{self._about(self.repository)['full_name']}"

    def _look_up(self, repository: Hosted) -> Any:
        """Under its present name, if it has been renamed."""
        try:
            return self._api.get(f"repos/{quote(repository.owner, '')}/{quote(repository.name, '')}")
        except Missing:
            raise NotFound(
                f"{self._server} shows no repository {repository.owner}/{repository.name}",
                hint="check the remote, forge_url, and what the token may read",
            ) from None

    @reading_replies()
    def require_login(self) -> None:
        self._about(self.repository)

    @reading_replies()
    def open_pull(self, fork: Hosted, branch: str) -> OpenPull | None:
        ours = self._about(fork)["id"]
        for pull in self._api.pages(f"{self._path}/pulls", state="open"):  # it cannot search by branch
            if (pull["head"]["repo_id"], pull["head"]["label"]) == (ours, branch):
                return OpenPull(
                    str(pull["id"]),
                    pull["number"],
                    pull["html_url"],
                    pull["body"] or "",
                    pull["base"]["label"],
                )
        return None

    @reading_replies()
    def create_pull(
        self, fork: Hosted, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> None:
        head = branch if fork == self.repository else f"{self._about(fork)['owner']['login']}:{branch}"
        pull = {"head": head, "base": base, "title": f"{'WIP: ' * draft}{title}"[:255], "body": body}
        self._api.call("POST", f"{self._path}/pulls", pull)

    @reading_replies()
    def edit_pull(self, pull: OpenPull, body: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{pull.number}", {"body": body})

    @reading_replies()
    def move_pull(self, number: int, base: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{number}", {"base": base})

    @reading_replies()
    def sight(self, numbers: Iterable[int]) -> dict[int, PullRequestStatus]:
        found, path = {}, self._path
        for number in numbers:
            with suppress(Missing):
                found[number] = self._sighting(self._api.get(f"{path}/pulls/{number}"))
        return found

    def _sighting(self, pull: Any) -> PullRequestStatus:
        """`mergeable` is passed over: it is also false for a draft, and while Gitea works it out."""
        head, state = pull["head"]["sha"], "MERGED" if pull["merged"] else pull["state"].upper()
        activity = f"{pull.get('review_comments')} {pull['updated_at']}"
        seen = PullRequestStatus(state, head, [], pull["base"]["label"], activity)
        try:
            statuses = self._api.pages(f"{self._path}/commits/{head}/status", "statuses")
            seen = seen._replace(checks=[self._check(status, head) for status in statuses])
            return seen._replace(checks=seen.checks + self._workflows(head, seen.checks))
        except Refused as refused:
            return seen._replace(hidden=refused.message)

    def _workflows(self, commit: str, statuses: list[Check]) -> list[Check]:
        """The workflow runs that the statuses do not account for.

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
        workflows = latest(_workflow(run) for run in runs if run.get("head_sha") == commit)
        return [workflow for workflow in workflows if adds_to_its_jobs(workflow, _jobs_of(workflow, jobs))]

    def _check(self, status: Any, commit: str) -> Check:
        link, summary = status["target_url"] or "", status["description"] or ""
        is_job = bool(_JOB.search(link))
        cancelled = is_job and summary == "Has been cancelled"
        conclusion = "CANCELLED" if cancelled else _CONCLUSIONS.get(status["status"], "")
        url = link and urljoin(self._server, link)
        # Gitea lists only the latest status of each check, so two of one name are two checks.
        source = f"status {status['id']}"
        return Check(status["context"], conclusion, status["id"], source, is_job, summary, url, commit)

    def job_log(self, check: Check) -> str:
        """The numbers in a status's link are a run's in its repository, and a job's place in that run."""
        actions, (run_number, _, place) = f"{self._path}/actions", check.url.split("/")[-3:]
        with suppress(KeyError, TypeError, IndexError):  # Forgejo's replies differ
            for run in self._api.pages(f"{actions}/runs", "workflow_runs", head_sha=check.commit):
                if run["run_number"] == int(run_number):
                    jobs = sorted(
                        job["id"] for job in self._api.pages(f"{actions}/runs/{run['id']}/jobs", "jobs")
                    )
                    log = self._api.call("GET", f"{actions}/jobs/{jobs[int(place)]}/logs")
                    return log.content.decode(errors="replace")
        raise Refused("Gitea has no log of that job", hint=check.url)

    @reading_replies()
    def unresolved_comments(self, number: int) -> list[Remark]:
        path = f"{self._path}/pulls/{number}/reviews"
        reviews = [review for review in self._api.pages(path) if review["state"] != "PENDING"]
        verdicts = {_author(one): one for one in reviews if one["state"] in ("APPROVED", "REQUEST_CHANGES")}
        requests = [
            Remark("", None, author, review["body"])
            for author, review in verdicts.items()
            if review["state"] == "REQUEST_CHANGES" and review["body"] and not review["dismissed"]
        ]
        comments = [
            said
            for review in reviews
            if review["comments_count"]
            for said in self._api.get(f"{path}/{review['id']}/comments")
        ]
        # Only the first comment on a line is marked when its conversation is resolved.
        settled = {_line(said) for said in comments if said.get("resolver")}
        return requests + [
            Remark(
                said["path"],
                said["position"] or None,
                _author(said),
                said["body"],
                said["commit_id"],
                said["id"],
            )
            for said in comments
            if _line(said) not in settled
        ]

    @reading_replies()
    def issue(self, number: int) -> Issue | None:
        path = f"{self._path}/issues/{number}"
        try:
            found = self._api.get(path)
        except Missing:
            return None
        if found.get("pull_request"):
            return None
        said = [(_author(one), one["body"] or "") for one in (found, *self._api.get(f"{path}/comments"))]
        return Issue(number, found["html_url"], found["title"], said, found["state"] == "open")

    @reading_replies()
    def labelled(self, label: str) -> dict[int, str]:
        # Asked for a label that it does not have, Gitea gives every issue.
        found = self._api.pages(f"{self._path}/issues", state="open", type="issues", labels=label)
        return {
            issue["number"]: issue["html_url"]
            for issue in found
            if label.lower() in (one["name"].lower() for one in issue["labels"] or [])
        }


def _workflow(run: Any) -> Check:
    file = run["path"].partition("@")[0]
    conclusion = run["conclusion"].upper() if run["status"] == "completed" else ""
    return workflow_check(file, conclusion, run=run["id"], source=run["event"], url=run["html_url"])


def _jobs_of(workflow: Check, jobs: list[Check]) -> list[Check]:
    run_number = workflow.url.rpartition("/")[2]
    return [job for job in jobs if f"/actions/runs/{run_number}/jobs/" in job.url]


def _author(said: Any) -> str:
    return str((said["user"] or {}).get("login", "ghost"))


def _line(said: Any) -> tuple[object, ...]:
    return said["pull_request_review_id"], said["path"], said["position"], said["original_position"]
