"""A git repository and its features, driven through the command line as a user would."""

import json
import os
import socket
import time
from pathlib import Path

import msgspec
import tomli_w

from support.waiting import until
from woodlot.model.features.record import Review
from woodlot.model.review.request_id import request_id

CONFIG = ".agents/.worktree-config.toml"


class Folder:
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
        return self.world.run("git", *args, cwd=self.root, **options).stdout.rstrip("\n")

    def status(self):
        return self.git("status", "--porcelain", "-uall")

    def commit(self, files, message="Change things"):
        for name, text in files.items():
            self.write(name, text, executable=name.endswith(".sh"))
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def woodlot(self, *args, **options):
        return self.world.run("woodlot", *args, cwd=self.root, **options)

    def start(self, *args, **options):
        return self.world.start("woodlot", *args, cwd=self.root, **options)

    def said(self, *args, **options):
        """All that a command printed."""
        done = self.woodlot(*args, **options)
        return done.stdout + done.stderr

    def without_root(self, *args, **options):
        """Root ignores file modes, unless it gives up its capabilities."""
        drop = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"] * (os.geteuid() == 0)
        return self.world.run(*drop, "woodlot", *args, cwd=self.root, **options)

    def json(self, verb, *args, **options):
        return json.loads(self.woodlot(verb, "--json", *args, **options).stdout)

    def refuses(self, *args, **options):
        """The error, which must come with a next step."""
        error = self.woodlot(*args, code=1, **options).stderr
        assert "error: " in error and "hint: " in error, error
        return error


class Project(Folder):
    @classmethod
    def create(cls, world, root, files, branch):
        root.mkdir(parents=True)
        project = cls(world, root)
        project.git("init", "-q", "-b", branch)
        project.commit(files, "Start")
        return project

    def configure(self, **settings):
        """Checks ahead are off unless asked for, so that a test can count runs and processes.

        A script may report to its test through a file in the home. If one names such a file, it may write there.
        """
        defaults = {"check_ahead": False}
        if self.world.scripts_report_in_home and "~/" in tomli_w.dumps(settings):
            defaults["confine_writable"] = ["~"]
        self.commit({CONFIG: tomli_w.dumps(defaults | settings)}, "Configure woodlot")
        self.woodlot("trust")

    def agent(self, name, script, *flags, settings=None, **options):
        """Spawn a custom agent that is this shell script."""
        self.configure(agents={"sh": {"command": ["sh", "-c", script]}}, **settings or {})
        return self.spawn(name, "--agent", "sh", *flags, **options)

    def remote(self, name):
        """A bare repository that has main, and has been fetched."""
        bare = Folder(self.world, self.world.root / f"{name}.git")
        self.git("clone", "-q", "--bare", self.root, bare.root)
        self.git("remote", "add", name, bare.root)
        self.git("fetch", "-q", name)
        return bare

    def git_hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n", executable=True)

    def files_on(self, revision):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")) - {""}

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def lease_port(self, name):
        """Every test's fleet starts at the same port, so one that listens takes a port of the kernel's choice."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        registry = self.world.registry()
        registry["features"][name]["ports"]["server"] = port
        (self.world.fleet / "registry.json").write_text(json.dumps(registry))
        return port

    def feature(self, name):
        return Feature(self, name)

    def new(self, name, files=None, *flags, **options):
        self.woodlot("new", *flags, "--", name, **options)
        feature = self.feature(name)
        for path, text in (files or {}).items():
            feature.write(path, text)
        return feature

    def spawn(self, name, *args, **options):
        self.woodlot("spawn", name, *args, **options)
        return self.feature(name)

    def in_review(self, name, files, *flags):
        feature = self.new(name, files, *flags)
        feature.woodlot("ready", "-m", f"Add {name}")
        return feature

    def approved(self, name, files, *flags):
        feature = self.in_review(name, files, *flags)
        if self.world.runs_this_checkout:
            feature.woodlot("approve", "--request", feature.request_id)
        else:
            feature.approve()
        return feature


class Feature(Folder):
    def __init__(self, project, name):
        self.project = project
        self.name = name
        self.world = project.world
        self.root = Path(self.record["worktreePath"])

    @property
    def record(self):
        return self.world.registry()["features"][self.name]

    @property
    def phase(self):
        return self.record["lifecycle"]

    @property
    def folder(self):
        return self.world.fleet / "features" / self.record["woodlotId"]

    @property
    def saved_environment(self):
        return self.world.fleet / "environments" / self.record["woodlotId"] / "environment.json"

    def show(self):
        return self.project.json("show", "--", self.name)

    def request(self):
        return self.json("review")

    @property
    def request_id(self):
        """The id that `review` would show. This takes no command, and marks nothing as seen."""
        return request_id(msgspec.convert(self.record["review"], Review))

    def approve(self):
        request = self.request()
        by = "request" if "request" in request else "tree"  # the first release has only the tree
        self.woodlot("approve", f"--{by}", request[by])

    def ok(self):
        self.woodlot("ready")
        self.approve()

    def shown_files(self):
        return [file["path"] for file in self.request()["files"]]

    def notes(self):
        return "\n".join(self.request()["notes"])

    def saved(self, path):
        """Each version of a file that a checkpoint holds."""
        trees = [saved["tree"] for saved in self.project.json("checkpoints", self.name)]
        return {self.project.git("show", f"{tree}:{path}", code=None) for tree in trees}

    def screen(self):
        return self.world.tmux("capture-pane", "-p", "-t", self.record["tmuxSessionId"], code=None)

    def wait_for(self, **expected):
        """Until `show --json` has these values. It is asked again once a file has changed, or a second has passed."""
        watched = [self.world.fleet / "registry.json", self.folder / "activity.jsonl"]
        asked = {}

        def shown():
            stamp = (int(time.monotonic()), *(file.exists() and file.stat().st_mtime_ns for file in watched))
            if stamp not in asked:
                asked[stamp] = self.show()
            return asked[stamp] | expected == asked[stamp] and asked[stamp]

        return until(shown, self.explain)

    def explain(self):
        logs = (
            self.world.fleet / "supervisor.log",
            self.folder / "last-screen",
            self.folder / "activity.jsonl",
        )
        return "\n".join(
            [
                str({key: self.show()[key] for key in ("state", "reason", "activity", "outbox")}),
                self.screen().strip(),
                *(log.read_text() for log in logs if log.exists()),
            ]
        )
