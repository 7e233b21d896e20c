"""A git repository and its features, driven through the command line as a user would."""

import json
import os
import time
from pathlib import Path

import msgspec
import tomli_w

from support.ports import free_port
from support.waiting import until
from woodlot.model.features.record import Review
from woodlot.model.review.request_id import request_id

CONFIG = ".agents/.worktree-config.toml"


class Folder:
    """A folder of a world, in which a test writes files and runs git and woodlot."""

    def __init__(self, world, root):
        self.world = world
        self.root = Path(root)

    def write(self, name, text, *, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.parent == self.world.bin:
            path.unlink(missing_ok=True)  # it may be a link to the machine's own program
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if executable:
            path.chmod(0o755)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return (self.root / name).exists()

    def git(self, *args, **options):
        """Run git here, and return its output without the last newline."""
        return self.world.run("git", *args, cwd=self.root, **options).stdout.rstrip("\n")

    def status(self):
        return self.git("status", "--porcelain", "-uall")

    def commit(self, files, message="Change things"):
        """Write these files and commit them. Return the commit's id."""
        self._commit(files, message)
        return self.git("rev-parse", "HEAD")

    def _commit(self, files, message):
        for name, text in files.items():
            self.write(name, text, executable=name.endswith(".sh"))
        self.git("add", "--", *files)
        self.git("-c", "maintenance.auto=false", "commit", "-q", "-m", message)  # which spares a process

    def woodlot(self, *args, **options):
        """Run woodlot here to its end. The options are those of `World.run`."""
        return self.world.run("woodlot", *args, cwd=self.root, **options)

    def start(self, *args, **options):
        """Start woodlot here, and return its `Popen` without waiting."""
        return self.world.start("woodlot", *args, cwd=self.root, **options)

    def output(self, *args, **options):
        """Run woodlot here, and return its output followed by its error output."""
        result = self.woodlot(*args, **options)
        return result.stdout + result.stderr

    def without_root(self, *args, **options):
        """Run woodlot so that file modes bind it. Root ignores them, unless it gives up its capabilities."""
        prefix = []
        if os.geteuid() == 0:
            prefix = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"]
        return self.world.run(*prefix, "woodlot", *args, cwd=self.root, **options)

    def json(self, verb, *args, **options):
        """Run a woodlot command with --json, and return what it printed, parsed."""
        return json.loads(self.woodlot(verb, "--json", *args, **options).stdout)

    def refuses(self, *args, **options):
        """Run a woodlot command that must fail with an error and a hint, and return its error output."""
        error = self.woodlot(*args, code=1, **options).stderr
        assert "error: " in error and "hint: " in error, error
        return error


class Project(Folder):
    """A repository's main checkout."""

    @classmethod
    def create(cls, world, root, files, branch):
        root.mkdir(parents=True)
        project = cls(world, root)
        project.git("init", "-q", "-b", branch)
        project._commit(files, "Start")
        return project

    def configure(self, **settings):
        """Commit these settings as the repository's config, and accept its commands.

        Checks ahead and evidence are off unless asked for, so that a test can count runs and processes. A script may
        report to its test through a file in the home, so settings that name such a file also make the home writable.
        """
        defaults = {"check_ahead": False, "evidence": False}
        if self.world.scripts_report_in_home and "~/" in tomli_w.dumps(settings):
            defaults["confine_writable"] = ["~"]
        self._commit({CONFIG: tomli_w.dumps(defaults | settings)}, "Configure woodlot")
        self.woodlot("trust")

    def agent(self, name, script, *flags, settings=None, **options):
        """Spawn a feature whose custom agent is this shell script."""
        self.configure(agents={"sh": {"command": ["sh", "-c", script]}}, **settings or {})
        return self.spawn(name, "--agent", "sh", *flags, **options)

    def remote(self, name):
        """Add a remote that is a bare clone of this repository, fetch it, and return its folder."""
        bare = Folder(self.world, self.world.root / f"{name}.git")
        self.git("clone", "-q", "--bare", self.root, bare.root)
        self.git("remote", "add", name, bare.root)
        self.git("fetch", "-q", name)
        return bare

    def git_hook(self, name, script):
        """Install a shell script as one of git's hooks."""
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n", executable=True)

    def files_on(self, revision):
        """Return the paths of the files in a revision."""
        return set(self.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")) - {""}

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def lease_port(self, name):
        """Give a feature a free server port, and return it. Otherwise every test's fleet starts at the same port."""
        port = free_port()
        registry = self.world.registry()
        registry["features"][name]["ports"]["server"] = port
        (self.world.fleet / "registry.json").write_text(json.dumps(registry))
        return port

    def feature(self, name):
        return Feature(self, name)

    def new(self, name, files=None, *flags, **options):
        """Create a feature, and write these files in its worktree."""
        self.woodlot("new", *flags, "--", name, **options)
        feature = self.feature(name)
        for path, text in (files or {}).items():
            feature.write(path, text)
        return feature

    def spawn(self, name, *args, **options):
        """Run `woodlot spawn`, and return the feature that it has started."""
        self.woodlot("spawn", name, *args, **options)
        return self.feature(name)

    def in_review(self, name, files, *flags):
        """Create a feature with these files, and submit it."""
        feature = self.new(name, files, *flags)
        feature.woodlot("ready", "-m", f"Add {name}")
        return feature

    def approved(self, name, files, *flags):
        """Create a feature with these files, submit it and approve it."""
        feature = self.in_review(name, files, *flags)
        if self.world.runs_this_checkout:
            feature.woodlot("approve", "--request", feature.request_id)
        else:
            feature.approve()
        return feature


class Feature(Folder):
    """A feature's worktree."""

    def __init__(self, project, name):
        self.project = project
        self.name = name
        self.world = project.world
        self.root = Path(self.record["worktreePath"])

    @property
    def record(self):
        """The feature's entry in the registry, as it is now."""
        return self.world.registry()["features"][self.name]

    @property
    def phase(self):
        return self.record["lifecycle"]

    @property
    def folder(self):
        """The folder in which woodlot keeps this feature's own files."""
        return self.world.fleet / "features" / self.record["woodlotId"]

    @property
    def saved_environment(self):
        return self.world.fleet / "environments" / self.record["woodlotId"] / "environment.json"

    def show(self):
        return self.project.json("show", "--", self.name)

    def request(self):
        """Open the review, and return its request."""
        return self.json("review")

    @property
    def request_id(self):
        """The id that `review` would show. Reading it runs no command, and marks nothing as seen."""
        return request_id(msgspec.convert(self.record["review"], Review))

    def approve(self):
        """Open the review, and approve the request that it shows."""
        request = self.request()
        if "request" in request:
            self.woodlot("approve", "--request", request["request"])
        else:  # the first release has no request ids
            self.woodlot("approve", "--tree", request["tree"])

    def submit_and_approve(self):
        self.woodlot("ready")
        self.approve()

    def shown_files(self):
        """Return the paths of the files that the review shows."""
        return [file["path"] for file in self.request()["files"]]

    def notes(self):
        """Return the review's notes, one to a line."""
        return "\n".join(self.request()["notes"])

    def checkpointed_versions(self, path):
        """Return each text of a file that one of the feature's checkpoints holds."""
        trees = [checkpoint["tree"] for checkpoint in self.project.json("checkpoints", self.name)]
        return {self.project.git("show", f"{tree}:{path}", code=None) for tree in trees}

    def unsent_messages(self):
        """Return the messages that wait for the feature's agent."""
        return [(self.folder / f"messages/{id}.text").read_text() for id in self.record["outbox"]]

    def screen(self):
        """Return what the agent's pane shows."""
        return self.world.tmux("capture-pane", "-p", "-t", self.record["tmuxSessionId"], code=None)

    def wait_for(self, **expected):
        """Wait until `show --json` has these values, and return all that it shows."""
        watched = [self.world.fleet / "registry.json", self.folder / "activity.jsonl"]
        shown_by_stamp = {}

        def shown_if_expected():
            # To save commands, `show` runs again only once a file has changed or a second has passed.
            stamp = (int(time.monotonic()), *map(_modified_at, watched))
            if stamp not in shown_by_stamp:
                shown_by_stamp[stamp] = self.show()
            shown = shown_by_stamp[stamp]
            if expected.items() <= shown.items():
                return shown
            return None

        return until(shown_if_expected, self.explain)

    def explain(self):
        """Return the feature's state, its agent's screen and its logs, for the message of a test that fails."""
        shown = self.show()
        state = {key: shown[key] for key in ("state", "reason", "activity", "outbox")}
        logs = [
            self.world.fleet / "supervisor.log",
            self.folder / "last-screen",
            self.folder / "activity.jsonl",
        ]
        log_texts = [log.read_text() for log in logs if log.exists()]
        return "\n".join([str(state), self.screen().strip(), *log_texts])


def _modified_at(path):
    return path.stat().st_mtime_ns if path.exists() else None
