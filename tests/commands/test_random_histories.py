"""Random commands and edits, against two rules: only approved changes land, and a removal can be undone."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from support.world import World

names = st.sampled_from(["a", "b"])
paths = st.sampled_from(["README.md", "one.py", "dir/two.py", "secret.local"])


class Fleet(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.project = self.world.project("shop", {".gitignore": "*.local\n"})
        self.edits = 0
        self.approved = set(self.blobs("main"))
        self.removed = {}

    def teardown(self):
        for name in list(self.removed):
            self.restore(name)
        self.world.close()
        self.folder.cleanup()

    def blobs(self, tree):
        return self.project.git("ls-tree", "-r", tree).split("\n")

    def attempt(self, *args):
        done = self.project.woodlot(*args, code=None)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 0

    def contents(self, name):
        feature = self.project.feature(name)
        files = (
            file
            for file in feature.root.rglob("*")
            if file.is_file() and file.name not in (".git", "worktree-status.toml")
        )
        return (
            {file: file.read_bytes() for file in files},
            feature.git("rev-parse", "HEAD"),
            feature.git("ls-files", "--stage"),
        )

    @initialize(strategy=st.sampled_from(["merge", "squash", "rebase"]), first=paths, second=paths)
    def start(self, strategy, first, second):
        self.project.write(".agents/.worktree-config.toml", f'merge_strategy = "{strategy}"\n')
        for name, path in (("a", first), ("b", second)):
            self.project.new(name)
            self.edit(name, path, "write")
            self.review(name)

    @rule(name=names, path=paths, how=st.sampled_from(["write", "write", "stage", "commit", "delete"]))
    def edit(self, name, path, how):
        if name in self.removed:
            return
        feature, self.edits = self.project.feature(name), self.edits + 1
        file = feature.write(path, f"edit {self.edits}\n")  # unique, so that an unapproved one is recognised
        if how == "delete":
            file.unlink()
        if how in ("stage", "commit"):
            feature.git("add", "-A")
        if how == "commit":
            feature.git("commit", "-qm", "By hand", code=None)

    @rule(name=names)
    def review(self, name):
        if self.attempt("ready", name):
            tree = self.project.feature(name).record["review"]["tree"]
            if self.attempt("approve", name, "--tree", tree):
                self.approved.update(self.blobs(tree))

    @rule(name=names)
    def merge(self, name):
        self.attempt("merge", name)

    @rule(name=names, verb=st.sampled_from(["revise", "update", "update"]))
    def go_on(self, name, verb):
        self.attempt(verb, name)

    @rule(name=names, verb=st.sampled_from(["clean", "abandon"]))
    def remove(self, name, verb):
        if name not in self.removed:
            held = self.contents(name)
            if self.attempt(verb, name):
                self.removed[name] = held

    @rule(name=names)
    def restore(self, name):
        if name in self.removed:
            self.project.git("gc", "-q", "--prune=now")
            self.project.woodlot("restore", name)
            assert self.contents(name) == self.removed.pop(name)
            self.project.git("fsck", "--no-dangling")

    @invariant()
    def main_holds_only_what_was_approved(self):
        assert set(self.blobs("main")) <= self.approved
        assert self.project.git("status", "--porcelain", "-uno") == ""


TestFleet = Fleet.TestCase
TestFleet.settings = settings(
    max_examples=12, stateful_step_count=14, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
