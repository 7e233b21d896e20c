"""A real Gitea on loopback, driven through the same methods as the fake GitHub."""

import http.client
import os
import re
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from support.ports import free_port
from support.requirements import find_or_skip, find_server
from support.waiting import until
from support.world import CHECKOUT

_SETTINGS = """
RUN_USER = nobody
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


@contextmanager
def running_gitea(folder):
    """Run a Gitea in `folder`. Yield its URL, and the tokens of its users "acme" and "reviewer"."""
    program = _find_gitea()
    port = free_port()
    (folder / "custom/conf").mkdir(parents=True)
    (folder / "custom/conf/app.ini").write_text(_SETTINGS.format(port=port))

    # Gitea will not run as root.
    as_nobody = [
        find_or_skip("bwrap"),
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--uid",
        "65534",
        "--die-with-parent",
    ]
    gitea = [*as_nobody, program]
    env = {"HOME": str(folder), "USER": "nobody", "PATH": "/usr/bin:/bin", "GITEA_WORK_DIR": str(folder)}
    subprocess.run([*gitea, "migrate"], env=env, check=True, capture_output=True)
    tokens = {user: _create_user(gitea, env, user) for user in ("acme", "reviewer")}

    with subprocess.Popen([*gitea, "web"], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: _is_listening(port))
            yield f"http://127.0.0.1:{port}", tokens
        finally:
            process.kill()


def _find_gitea():
    """Return the path of the Gitea that WOODLOT_TEST_GITEA names, or else of the pinned one."""
    named = os.environ.get("WOODLOT_TEST_GITEA")
    if not named:
        return find_server("gitea", str(CHECKOUT / ".servers/bin"))
    assert os.path.isfile(named), f"WOODLOT_TEST_GITEA names {named}, which is not a file"
    return find_server(os.path.abspath(named))


def _create_user(gitea, env, user):
    """Create a user with the command `gitea`, and return their access token."""
    command = [*gitea, "admin", "user", "create", "--must-change-password=false"]
    flags = ["--username", user, "--email", f"{user}@example.com", "--random-password", "--access-token"]
    output = subprocess.check_output([*command, *flags], env=env, text=True)
    return re.search(r"\b[0-9a-f]{40}\b", output)[0]


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Gitea:
    """A new repository on a running Gitea, which becomes the project's origin."""

    def __init__(self, project, url, tokens, name):
        self.project = project
        self.url = url
        self.tokens = tokens
        self.path = f"repos/acme/{name}"
        self.settings = {"forge": "gitea"}  # what the project's config needs for this forge
        self._session = requests.Session()
        self._session.trust_env = False

        self.call("POST", "/user/repos", name=name, default_branch="main")
        project.world.env["GITEA_TOKEN"] = tokens["acme"]
        project.git("config", "--global", f"http.{url}.extraHeader", f"Authorization: token {tokens['acme']}")
        project.git("remote", "add", "origin", f"{url}/acme/{name}.git")

    def call(self, method, path, user="acme", accept=(), **body):
        """Call the API as `user`, and return the reply, or None if its status is in `accept`.

        A path that starts with a slash is relative to the API's root, and any other to the repository.
        """
        if path.startswith("/"):
            route = path[1:]
        else:
            route = f"{self.path}/{path}".rstrip("/")
        headers = {"Authorization": f"token {self.tokens[user]}"}
        reply = self._session.request(
            method, f"{self.url}/api/v1/{route}", json=body or None, headers=headers
        )
        if reply.status_code in accept:
            return None
        assert reply.ok, reply.text
        return reply.json() if reply.content else True

    def pull(self, number):
        """Return a pull request's base, body and title."""
        pull = self.call("GET", f"pulls/{number}")
        return {"base": pull["base"]["label"], "body": pull["body"], "title": pull["title"]}

    def head(self, number):
        """Return the commit that was last pushed to a pull request, once Gitea has noticed it."""
        branch = self.call("GET", f"pulls/{number}")["head"]["label"]
        pushed = self.project.git("ls-remote", "origin", f"refs/heads/{branch}").split()[0]
        until(lambda: self.call("GET", f"pulls/{number}")["head"]["sha"] == pushed)
        return pushed

    def report(self, commit, context, state):
        """Set a commit status, as a CI service would."""
        self.call(
            "POST", f"statuses/{commit}", context=context, state=state, description=f"{context} says so"
        )

    def squash_merge(self, number):
        head = self.head(number)
        # It answers 405 while it looks for conflicts.
        until(
            lambda: self.call("POST", f"pulls/{number}/merge", accept=[405], Do="squash", head_commit_id=head)
        )

    def change_base(self, number, base):
        self.call("PATCH", f"pulls/{number}", base=base)

    def comment_on_line(self, number, path, line, body):
        comments = [{"path": path, "new_position": line, "body": body}]
        self.call("POST", f"pulls/{number}/reviews", "reviewer", event="COMMENT", comments=comments)

    def fail_a_job(self, name, log):
        """Act as a runner: pass each job until the one of that name comes, and fail that one with this log."""
        runner = self.runner()
        while True:
            task = self.take_job(runner)
            failed = task["context"]["job"] == name
            self.finish_job(runner, task, log if failed else "all is well", failed=failed)
            if failed:
                return

    def runner(self):
        """Register an Actions runner, and return the headers that identify it."""
        token = self.call("POST", "actions/runners/registration-token")["token"]
        runner = self._as_runner("Register", {}, name="runner", token=token, labels=["any"])["runner"]
        return {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def take_job(self, runner):
        """Wait for a job for this runner, and return it."""
        return until(lambda: self._as_runner("FetchTask", runner).get("task"))

    def finish_job(self, runner, task, log, *, failed):
        now = "2026-01-01T00:00:00Z"
        self._as_runner(
            "UpdateLog", runner, taskId=task["id"], rows=[{"time": now, "content": log}], noMore=True
        )
        result = "RESULT_FAILURE" if failed else "RESULT_SUCCESS"
        self._as_runner("UpdateTask", runner, state={"id": task["id"], "result": result, "stoppedAt": now})

    def _as_runner(self, method, headers, **body):
        """Call a method of the runners' API."""
        url = f"{self.url}/api/actions/runner.v1.RunnerService/{method}"
        reply = self._session.post(url, json=body, headers=headers)
        assert reply.ok, reply.text
        return reply.json()

    def add_issue(self, title, body="", comments=(), label=""):
        """Open an issue, and return its number and URL."""
        labels = [self._label_id(label)] if label else []
        issue = self.call("POST", "issues", title=title, body=body, labels=labels)
        for comment in comments:
            self.call("POST", f"issues/{issue['number']}/comments", "reviewer", body=comment)
        return issue["number"], issue["html_url"]

    def _label_id(self, name):
        """Return the id of a label, which is created if it is new."""
        for label in self.call("GET", "labels"):
            if label["name"] == name:
                return label["id"]
        return self.call("POST", "labels", name=name, color="00aa00")["id"]


class GiteaProxy(ThreadingHTTPServer):
    """A proxy in front of a Gitea. It lists requests in `calls`, and answers them all with `status` if that is set."""

    def __init__(self, gitea):
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.gitea = gitea
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.status = None
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _ProxyHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.calls.append(self.path)
        upstream = http.client.HTTPConnection(proxy.gitea.url.removeprefix("http://"))
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        self.send_response(proxy.status or reply.status)
        self.send_header("X-Total-Count", reply.headers.get("X-Total-Count", ""))
        self.end_headers()
        self.wfile.write(b"{}" if proxy.status else reply.read())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
