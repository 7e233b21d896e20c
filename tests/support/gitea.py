"""A real Gitea on loopback, with the same handles as the stand-in for GitHub."""

import http.client
import re
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from support.requirements import find_server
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
def serving(folder):
    program = find_server("gitea", str(CHECKOUT / ".servers/bin"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "custom/conf").mkdir(parents=True)
    (folder / "custom/conf/app.ini").write_text(_SETTINGS.format(port=port))
    # It will not run as root.
    gitea = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--uid",
        "65534",
        "--die-with-parent",
        program,
    ]
    env = {"HOME": str(folder), "USER": "nobody", "PATH": "/usr/bin:/bin", "GITEA_WORK_DIR": str(folder)}
    subprocess.run([*gitea, "migrate"], env=env, check=True, capture_output=True)
    tokens = {}
    for user in ("acme", "reviewer"):
        flags = ["--username", user, "--email", f"{user}@example.com", "--random-password", "--access-token"]
        made = subprocess.check_output(
            [*gitea, "admin", "user", "create", "--must-change-password=false", *flags], env=env, text=True
        )
        tokens[user] = re.search(r"\b[0-9a-f]{40}\b", made)[0]

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([*gitea, "web"], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            until(is_up)
            yield f"http://127.0.0.1:{port}", tokens
        finally:
            process.kill()


class Gitea:
    def __init__(self, project, url, tokens, name):
        self.project, self.url, self.tokens, self.path = project, url, tokens, f"repos/acme/{name}"
        self.settings, self._session = {"forge": "gitea"}, requests.Session()
        self._session.trust_env = False
        self.call("POST", "/user/repos", name=name, default_branch="main")
        project.world.env["GITEA_TOKEN"] = tokens["acme"]
        project.git("config", "--global", f"http.{url}.extraHeader", f"Authorization: token {tokens['acme']}")
        project.git("remote", "add", "origin", f"{url}/acme/{name}.git")

    def call(self, method, path, user="acme", accept=(), **body):
        where = path[1:] if path.startswith("/") else f"{self.path}/{path}".rstrip("/")
        headers = {"Authorization": f"token {self.tokens[user]}"}
        reply = self._session.request(
            method, f"{self.url}/api/v1/{where}", json=body or None, headers=headers
        )
        if reply.status_code in accept:
            return None
        assert reply.ok, reply.text
        return reply.json() if reply.content else True

    def pull(self, number):
        found = self.call("GET", f"pulls/{number}")
        return {"base": found["base"]["label"], "body": found["body"], "title": found["title"]}

    def head(self, number):
        branch = self.call("GET", f"pulls/{number}")["head"]["label"]
        pushed = self.project.git("ls-remote", "origin", f"refs/heads/{branch}").split()[0]
        until(lambda: self.call("GET", f"pulls/{number}")["head"]["sha"] == pushed)
        return pushed

    def report(self, commit, context, state):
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
        """Plays a runner: takes jobs until it has the one of that name, and fails that one with this log."""
        runner = self.runner()
        while True:
            task = self.take_job(runner)
            failed = task["context"]["job"] == name
            self.finish_job(runner, task, log if failed else "all is well", failed=failed)
            if failed:
                return

    def runner(self):
        token = self.call("POST", "actions/runners/registration-token")["token"]
        runner = self._as_runner("Register", {}, name="runner", token=token, labels=["any"])["runner"]
        return {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def take_job(self, runner):
        return until(lambda: self._as_runner("FetchTask", runner).get("task"))

    def finish_job(self, runner, task, log, *, failed):
        now = "2026-01-01T00:00:00Z"
        self._as_runner(
            "UpdateLog", runner, taskId=task["id"], rows=[{"time": now, "content": log}], noMore=True
        )
        result = "RESULT_FAILURE" if failed else "RESULT_SUCCESS"
        self._as_runner("UpdateTask", runner, state={"id": task["id"], "result": result, "stoppedAt": now})

    def _as_runner(self, method, headers, **body):
        url = f"{self.url}/api/actions/runner.v1.RunnerService/{method}"
        reply = self._session.post(url, json=body, headers=headers)
        assert reply.ok, reply.text
        return reply.json()

    def add_issue(self, title, body="", comments=(), label=""):
        known = {one["name"]: one["id"] for one in self.call("GET", "labels")}
        labels = (
            [known.get(label) or self.call("POST", "labels", name=label, color="00aa00")["id"]]
            if label
            else []
        )
        issue = self.call("POST", "issues", title=title, body=body, labels=labels)
        for comment in comments:
            self.call("POST", f"issues/{issue['number']}/comments", "reviewer", body=comment)
        return issue["number"], issue["html_url"]


class Front(ThreadingHTTPServer):
    """A proxy before a Gitea, which counts requests and can answer them all with one status."""

    def __init__(self, gitea):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.gitea, self.url, self.calls, self.status = (
            gitea,
            f"http://127.0.0.1:{self.server_port}",
            [],
            None,
        )
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Forward(BaseHTTPRequestHandler):
    def do_GET(self):
        front, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        front.calls.append(self.path)
        behind = http.client.HTTPConnection(front.gitea.url.removeprefix("http://"))
        behind.request(self.command, self.path, body, dict(self.headers))
        reply = behind.getresponse()
        self.send_response(front.status or reply.status)
        self.send_header("X-Total-Count", reply.headers.get("X-Total-Count", ""))
        self.end_headers()
        self.wfile.write(b"{}" if front.status else reply.read())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
