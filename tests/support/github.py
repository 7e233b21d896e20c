"""A fake GitHub on loopback, which the real gh reaches as its HTTP proxy.

woodlot's own GraphQL is validated and executed against GitHub's published schema. gh's own queries
are recognised by their names.
"""

import json
import os
import re
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import graphql

from support.project import Folder
from support.world import CHECKOUT

HOST = "github.localhost"
# A pre-receive hook that refuses a push to a branch in the merge queue, with the error that GitHub gives.
_QUEUE_HOOK = """#!/bin/sh
while read -r old new ref; do
    grep -qxF "$ref" queued-branches || continue
    echo "error: GH006: Protected branch update failed for $ref."
    echo "- A pull request for this branch has been added to a merge queue. Branches that"
    echo "  are queued for merging cannot be updated."
    exit 1
done
"""


@cache
def _schema():
    text = (CHECKOUT / ".clients/node_modules/@octokit/graphql-schema/schema.graphql").read_text()
    return graphql.build_schema(re.sub(r'"""[\s\S]*?"""', "", text), assume_valid=True, no_location=True)


def _workflow_run(workflow, run):
    """Return a run of a workflow. Every workflow is called CI, so only its id, `workflow`, tells it from another."""
    return {
        "databaseId": run,
        "event": "pull_request",
        "url": f"http://{HOST}/acme/shop/actions/runs/{run}",
        "workflow": {"id": f"W_{workflow}", "name": "CI"},
    }


def check_suite(status, conclusion=None, *, workflow=1, run=1):
    """Return a check suite. With no `workflow`, it is the suite that GitHub opens for any installed app."""
    return {
        "status": status,
        "conclusion": conclusion,
        "workflowRun": _workflow_run(workflow, run) if workflow else None,
    }


def check_run(name, conclusion, *, run=1, app="github-actions", summary=None, workflow=1):
    """Return a check run. With no `conclusion`, it is still in progress."""
    workflow = _workflow_run(workflow, run) if app == "github-actions" else None
    status = "COMPLETED" if conclusion else "IN_PROGRESS"
    suite = {"app": {"slug": app}, "workflowRun": workflow}
    return {
        "__typename": "CheckRun",
        "name": name,
        "status": status,
        "conclusion": conclusion,
        "databaseId": run,
        "summary": summary,
        "checkSuite": suite,
    }


def commit_status(context, state):
    return {
        "__typename": "StatusContext",
        "context": context,
        "state": state,
        "description": f"{context} says so",
    }


def _comment(body):
    return {"author": {"__typename": "User", "login": "reviewer"}, "body": body}


def _paginated(items):
    """Return a GraphQL resolver that serves these items a page at a time."""

    def page(_info, first=None, after=None, **_):
        start = int(after or 0)
        end = start + first
        return {
            "nodes": items[start:end],
            "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end)},
        }

    return page


class FakeGitHub(ThreadingHTTPServer):
    """The repository acme/shop on GitHub, as the project's origin."""

    daemon_threads = True

    def __init__(self, project):
        super().__init__(("127.0.0.1", 0), _Handler)
        _schema()
        self.project = project
        self.world = project.world
        self.settings = {}  # what the project's config needs for this forge
        self.remotes = {}  # owner -> their bare repository
        self.other_owners = []  # those of repositories that are no forks of acme/shop
        self.queries = []  # every GraphQL query that has been received

        # Tests change these to say what GitHub has.
        self.pulls = []
        self.issues = []
        self.threads = []  # review threads, which show on every pull request unless they have a `pull`
        self.suites = []  # check suites, which show on every commit
        self.checks = {}  # commit -> its check runs and statuses
        self.protected_checks = []  # the names that the base branch's protection requires
        self.ruleset_checks = []  # the names that a ruleset requires
        self.logs = {}  # job id -> its log
        self.renamed = {}  # an owner's old login -> the new one
        self.errors = []  # those that come with the data about pull requests
        self.faults = {}  # operation -> (status, message); "hang"; or "lose the reply"

        self.world.provide("gh", os.environ.get("WOODLOT_TEST_GH"))
        self.world.env |= {
            "GH_HOST": HOST,
            "GH_TOKEN": "dummy",
            "NO_PROXY": "127.0.0.1",
            "HTTP_PROXY": f"http://127.0.0.1:{self.server_port}",
        }
        self.origin = self.add_remote("origin", "acme")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add_remote(self, name, owner, project=None):
        """Add a remote with a GitHub URL, which git maps to a real bare repository. Return that repository."""
        project = project or self.project
        bare = self.world.root / f"{owner}.git"
        url = f"http://{HOST}/{owner}/shop.git"
        project.git("clone", "-q", "--bare", ".", bare)
        project.git("config", "--global", f"url.{bare}.insteadOf", url)
        project.git("remote", "add", name, url)
        self.remotes[owner] = Folder(self.world, bare)
        return self.remotes[owner]

    def add_repository(self, project, owner):
        """Give another project an origin, which belongs to `owner`. Its pull requests are numbered with the rest."""
        self.other_owners.append(owner)
        return self.add_remote("origin", owner, project)

    def _home_of(self, owner):
        """Return the owner of the repository that has the pull requests of `owner`'s."""
        return owner if owner in self.other_owners else "acme"

    def colleague(self, branch="main"):
        """Return another person's clone of the origin."""
        folder = Folder(self.world, self.world.root / f"colleague-{branch}")
        self.world.run("git", "clone", "-q", "-b", branch, self.origin.root, folder.root)
        return folder

    def head(self, number=1):
        """Return the commit at the head of a pull request."""
        pull = self.pulls[number - 1]
        if pull.get("mergedHead"):
            return pull["mergedHead"]
        remote = self.remotes[pull["headRepositoryOwner"]["login"]]
        return remote.git("rev-parse", pull["headRefName"])

    def squash_merge(self, number=1):
        pull = self.pulls[number - 1]
        head = self.head(number)
        base = pull["baseRefName"]
        origin = self.remotes[pull["home"]]
        tree = origin.git("merge-tree", "--write-tree", base, head)
        commit = origin.git("commit-tree", tree, "-p", base, "-m", "Squashed")
        origin.git("update-ref", f"refs/heads/{base}", commit)
        origin.git("branch", "-D", pull["headRefName"])
        pull |= {"state": "MERGED", "mergedHead": head}

    def enqueue(self, number=1):
        """Add a pull request to the merge queue, which locks its branch. Return the commit that the queue checks."""
        pull = self.pulls[number - 1]
        base = pull["baseRefName"]
        tree = self.origin.git("merge-tree", "--write-tree", base, self.head(number))
        entry = f"MQE_{number}_{len(pull['removals'])}"
        commit = self.origin.git("commit-tree", tree, "-p", base, "-m", entry)
        pull["mergeQueueEntry"] = {"id": entry, "commit": commit}
        self._lock_queued_branches()
        return commit

    def dequeue(self, reason, number=1):
        """Remove a pull request from the merge queue. With the reason "merged", the queue's commit lands."""
        pull = self.pulls[number - 1]
        entry = pull["mergeQueueEntry"]
        event = {
            "__typename": "RemovedFromMergeQueueEvent",
            "id": f"removal of {entry['id']}",
            "reason": reason,
            "beforeCommit": None
            if reason == "merge_conflict"
            else lambda _info: self._commit(entry["commit"]),
        }
        changes = {"mergeQueueEntry": None, "removals": [*pull["removals"], event]}
        if reason == "merged":
            self.origin.git("update-ref", f"refs/heads/{pull['baseRefName']}", entry["commit"])
            changes |= {"state": "MERGED", "mergedHead": self.head(number)}
        pull |= changes
        self._lock_queued_branches()

    def _lock_queued_branches(self):
        queued = [pull["headRefName"] for pull in self.pulls if pull["mergeQueueEntry"]]
        self.origin.write("queued-branches", "".join(f"refs/heads/{branch}\n" for branch in queued))
        self.origin.write("hooks/pre-receive", _QUEUE_HOOK, executable=True)

    def pull(self, number):
        return self.pulls[number - 1] | {"base": self.pulls[number - 1]["baseRefName"]}

    def change_base(self, number, base):
        self.pulls[number - 1]["baseRefName"] = base

    def report(self, commit, context, state):
        """Set a commit status, as a CI service would."""
        self.checks.setdefault(commit, []).append(commit_status(context, state.upper()))

    def comment_on_line(self, _number, path, line, body):
        self.threads.append(
            {"isResolved": False, "path": path, "line": line, "comments": {"nodes": [_comment(body)]}}
        )

    def add_issue(self, title, body="", comments=(), label=""):
        """Open an issue, and return its number and URL."""
        number = 101 + len(self.issues)
        url = f"http://{HOST}/acme/shop/issues/{number}"
        issue = {"number": number, "url": url, "title": title, "state": "OPEN", "label": label}
        self.issues.append(_comment(body) | issue | {"comments": _paginated(list(map(_comment, comments)))})
        return number, url

    def _owner(self, login):
        return {"__typename": "User", "login": self.renamed.get(login, login)}

    def create(self, fields):
        """Open a pull request with these fields, and return it."""
        owner, _, branch = fields["headRefName"].rpartition(":")
        number = len(self.pulls) + 1
        home = fields.get("repositoryId", "R_acme").removeprefix("R_")
        assigned = {
            "id": f"PR_{number}",
            "home": home,
            "number": number,
            "url": f"http://{HOST}/{home}/shop/pull/{number}",
            "state": "OPEN",
            "mergeable": "MERGEABLE",
            "mergeQueueEntry": None,
            "removals": [],  # from the merge queue
            "timelineItems": lambda _info, last, **_: {"nodes": self.pulls[number - 1]["removals"][-last:]},
        }
        self.pulls.append(
            fields | assigned | {"headRefName": branch, "headRepositoryOwner": self._owner(owner or home)}
        )
        return self.pulls[-1]

    def answer(self, operation, query, variables):
        """Return the data that answers a GraphQL query."""
        if operation.startswith("Woodlot"):
            root = {"repository": self._repository, "updatePullRequest": self._update}
            result = graphql.graphql_sync(_schema(), query, root, variable_values=variables)
            assert not result.errors, result.errors
            return result.data
        if operation == "PullRequestCreate":
            pull = self.create(variables["input"])
            return {"createPullRequest": {"pullRequest": {"id": pull["id"], "url": pull["url"]}}}
        if operation == "PullRequestForBranch":
            return {"repository": {"pullRequests": {"nodes": []}, "defaultBranchRef": {"name": "main"}}}
        assert operation == "RepositoryInfo", query
        home = self._home_of(variables["owner"])
        about = {"id": f"R_{home}", "name": "shop", "owner": {"login": home}, "viewerPermission": "WRITE"}
        return {"repository": about | {"defaultBranchRef": {"name": "main"}}}

    def _repository(self, _info, owner, **_):
        """Resolve GraphQL's `repository` field."""

        def by_branch(_info, headRefName, states, **_):
            return {
                "nodes": [
                    pull
                    for pull in self.pulls
                    if pull["headRefName"] == headRefName
                    and pull["state"] in states
                    and pull["home"] == self._home_of(owner)
                ]
            }

        def by_number(_info, number):
            head = self.head(number)
            threads = [thread for thread in self.threads if thread.get("pull", number) == number]
            extra = {
                "headRefOid": head,
                "baseRef": self._base_ref(),
                "commits": {"nodes": [{"commit": self._commit(head)}]},
                "reviewThreads": _paginated([{"diffSide": "RIGHT"} | thread for thread in threads]),
                "reviews": {"totalCount": len(threads)},
            }
            return self.pulls[number - 1] | extra

        def issue_by_number(_info, number):
            for issue in self.issues:
                if issue["number"] == number:
                    return issue
            return None

        def labelled(info, labels, **page):
            return _paginated([issue for issue in self.issues if issue["label"] in labels])(info, **page)

        return {
            "owner": self._owner(owner),
            "issue": issue_by_number,
            "issues": labelled,
            "pullRequests": by_branch,
            "pullRequest": by_number,
            "object": lambda _info, oid: self._commit(oid),
        }

    def _base_ref(self):
        required = [{"context": name} for name in self.ruleset_checks]
        rules = [
            {"parameters": None},
            {"parameters": {"__typename": "MergeQueueParameters"}},
            {
                "parameters": {
                    "__typename": "RequiredStatusChecksParameters",
                    "requiredStatusChecks": required,
                }
            },
        ]
        protection = {"requiredStatusCheckContexts": self.protected_checks} if self.protected_checks else None
        return {"refUpdateRule": protection, "rules": {"nodes": rules}}

    def _commit(self, oid):
        rollup = {"contexts": _paginated(self.checks[oid])} if self.checks.get(oid) else None
        return {
            "__typename": "Commit",
            "oid": oid,
            "statusCheckRollup": rollup,
            "checkSuites": _paginated(self.suites),
        }

    def _update(self, _info, input):
        """Resolve the `updatePullRequest` mutation."""
        number = int(input.pop("pullRequestId").removeprefix("PR_"))
        self.pulls[number - 1] |= input
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        """Answer a GraphQL query."""
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        operation = re.search(r"(?:query|mutation) (\w+)", request["query"])[1]
        self.server.queries.append(request["query"])
        fault = self.server.faults.get(operation)
        if "dummy" not in self.headers.get("authorization", ""):
            fault = (401, "This endpoint requires you to be authenticated.")
        if fault == "hang":
            return threading.Event().wait(20)
        if isinstance(fault, tuple):
            return self._reply(fault[0], json.dumps({"message": fault[1]}))
        data = self.server.answer(operation, request["query"], request.get("variables"))
        if fault:  # the operation has taken effect, but its reply is lost
            return self._reply(502, "{}")

        reply = {"data": data}
        if operation == "WoodlotPulls" and self.server.errors:
            reply["errors"] = self.server.errors
        return self._reply(200, json.dumps(reply))

    def do_GET(self):
        """Serve a job's log, by way of a redirect as GitHub does."""
        fault = self.server.faults.get("log")
        if fault:
            return self._reply(fault[0], json.dumps({"message": fault[1]}))

        job = re.search(r"/actions/jobs/(\d+)/logs$", self.path)
        if job:
            return self._reply(302, "", location=f"http://logs.{HOST}/{job[1]}")
        log = self.server.logs.get(self.path.rpartition("/")[2])
        if log:
            return self._reply(200, log, "text/plain")
        return self._reply(404, '{"message": "Not Found"}')

    def _reply(self, status, body, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(body.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """Log nothing."""
