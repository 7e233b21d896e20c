"""Random commands, edits and meddling, judged by an oracle that has only git and what `review` printed.

The target gains nothing that a review did not show, and passes in a fresh clone unless a person overrode that.
An approved change that nothing has disturbed does land. A removal can be undone.
"""

import os
import re
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import tomli_w
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from support.project import CONFIG
from support.thorough import THOROUGH
from support.world import World

# A line "needs PATH" fails unless that file exists. The stricter check also forbids two files together.
NEEDS = "for path in $(sed -n 's/^needs //p' *.py 2>/dev/null); do test -e $path || exit 1; done"
CHECKS = [NEEDS, f"{NEEDS}; ! test -e one.py -a -e dir/two.py"]

names = st.sampled_from(["a", "b", "c"])
paths = st.sampled_from(["README.md", "one.py", "dir/two.py", "three.py", "secret.local"])
strategies = st.sampled_from(["merge", "squash", "rebase"])
MEDDLING = [
    "push",
    "amend",
    "hide a key",
    "fold",
    "rebase",
    "lean on an ignored file",
    "move main",
    "reset main",
    "settings",
]
meddling = st.sampled_from([None] * 5 + MEDDLING)
outcomes = Counter()


class Fleet(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.project = self.world.project("shop", {".gitignore": "*.local\n.agents/\n"})
        self.start_commit = self.project.git("rev-parse", "main")
        for remote in ("origin", "staging"):
            self.project.remote(remote)
        self.count, self.removed = 0, {}
        self.shown = {}  # name -> the request that was last approved

    def teardown(self):
        for name in list(self.removed):
            self.restore(name)
        self.world.close()
        self.folder.cleanup()

    def unique(self, word):
        """So that a line or a message that nobody approved is recognised."""
        self.count += 1
        return f"{word} {self.count}"

    def attempt(self, *args):
        done = self.project.woodlot(*args, code=None)
        assert done.returncode in (0, 1), done.stderr
        self.said = done.stderr
        return done.returncode == 0

    def configure(self, strategy, check):
        self.check = check
        self.project.write(
            CONFIG,
            tomli_w.dumps(
                {"merge_strategy": strategy, "validation_command": check, "baseline_command": ""} | self.quick
            ),
        )
        self.project.woodlot("trust")

    @initialize(
        strategy=strategies,
        first=paths,
        second=paths,
        meddled=st.tuples(meddling, meddling),
        quick=st.booleans(),
    )
    def start(self, strategy, first, second, meddled, quick):
        self.strategy, self.quick = strategy, {"check_ahead": quick, "spares": int(quick)}
        self.configure(strategy, CHECKS[0])
        for name, path in (("a", first), ("b", second), ("c", "three.py")):
            self.project.new(name)
            self.edit(name, path, "write")
        self.review_and_merge("a", first, *meddled, update=False)

    @rule(name=names, path=paths, how=st.sampled_from(["write", "write", "stage", "commit", "delete"]))
    def edit(self, name, path, how):
        if name in self.removed:
            return
        feature = self.project.feature(name)
        file = feature.write(path, self.unique("edit") + "\n")
        if how == "delete":
            file.unlink()
        if how in ("stage", "commit"):
            feature.git("add", "-A")
        if how == "commit":
            feature.git("commit", "-qm", self.unique("By hand"), code=None)

    @rule(name=names, how=st.sampled_from(MEDDLING), path=paths)
    def meddle(self, name, how, path):
        if name in self.removed or how is None:
            return
        project, feature = self.project, self.project.feature(name)
        own_commits = feature.git("rev-list", "HEAD", "^main")
        if how == "push":
            self.edit(name, path, "commit")
            feature.git("push", "-qf", ["origin", "staging"][self.count % 2], "HEAD:main")
        elif how == "amend" and own_commits:
            feature.git(
                "commit", "-q", "--amend", "--only", "--allow-empty", "-m", self.unique("Reworded"), code=None
            )
        elif how == "hide a key":
            feature.write("key", self.unique("key"))
            feature.git("add", "key")
            feature.git("commit", "-qm", self.unique("Key"), "key", code=None)
            feature.git("rm", "-qf", "key")
            feature.git("commit", "-qm", self.unique("No key"), "key", code=None)
        elif how == "fold" and own_commits:
            feature.git("reset", "-q", "--soft", "HEAD~", code=None)
        elif how == "rebase":
            feature.git("rebase", "-q", "--autostash", "main", code=None)
            feature.git("rebase", "--abort", code=None)
        elif how == "lean on an ignored file":
            feature.write("secret.local", "here\n")
            feature.write("three.py", f"{self.unique('edit')}\nneeds secret.local\n")
        elif how == "move main":
            project.commit(
                {path.replace(".local", ".py"): self.unique("upstream") + "\n"}, self.unique("On main")
            )
        elif how == "reset main" and project.git("rev-parse", "main") != self.start_commit:
            project.git("reset", "-q", "--hard", "HEAD~")
        elif how == "settings" and self.count % 3:
            self.configure(self.strategy, CHECKS[self.count % 2])
        elif how == "settings" and project.has(CONFIG):
            (project.root / CONFIG).unlink()
            self.check = CHECKS[0]  # what is left of any check that a feature may have been given

    @rule(
        name=names,
        path=paths,
        before_approval=meddling,
        before_merge=meddling,
        update=st.booleans(),
    )
    def review_and_merge(self, name, path, before_approval, before_merge, update):
        if name in self.removed or not self.submit(name, path):
            return
        request = self.project.json("review", name)
        if before_approval:
            self.meddle(name, before_approval, path)
            self.attempt("ready", name)  # submitted again, and not looked at
        if self.attempt("approve", name, "--request", request["request"]):
            self.shown[name] = request
            self.meddle(name, before_merge, path)
            if update:
                self.attempt("update", name)
            landed = self.merge(name, anyway=False)
            if not (landed or before_approval or before_merge or update):
                assert re.search("conflicts with|validation", self.said), self.said

    @rule(
        order=st.permutations(["a", "b", "c"]),
        edited=st.permutations(["README.md", "one.py", "dir/two.py"]),
        how=meddling,
    )
    def merge_a_train(self, order, edited, how):
        for name, path in zip(order, edited, strict=True):
            if name not in self.removed and self.submit(name, path):
                self.shown[name] = self.project.json("review", name)
                assert self.attempt("approve", name, "--request", self.shown[name]["request"]), self.said
        self.meddle(order[1], how, edited[0])
        self.merge(*order, anyway=False)

    @rule(
        what=st.sampled_from(["results/*", "shelves/*/index", "shelves/*/files/*.py", "forecasts.json"]),
        delete=st.booleans(),
    )
    def spoil_what_is_kept(self, what, delete):
        for file in self.world.fleet.glob(f"repos/*/{what}"):
            with suppress(FileNotFoundError):  # a check ahead may be using it
                file.unlink() if delete else file.write_text("needs nothing\n")

    def submit(self, name, path):
        if self.project.feature(name).phase == "merged":
            self.project.woodlot("revise", name)
        self.edit(name, path, "write")
        return self.attempt("ready", name, "-m", self.unique("Proposed"))

    @rule(name=names, anyway=st.booleans())
    def merge_as_it_is(self, name, anyway):
        self.merge(name, anyway=anyway)

    def merge(self, *names, anyway):
        git, waiting = (
            self.project.git,
            [name for name in names if not self.project.feature(name).record["mergedAt"]],
        )
        before, moves = git("rev-parse", "main"), len(git("log", "-g", "--format=%H", "main").split())
        merged = self.attempt("merge", *names, *["--anyway"] * anyway)
        if git("rev-parse", "main") != before:
            landed = [name for name in waiting if self.project.feature(name).phase == "merged"]
            assert landed and (merged or len(names) > 1), self.said
            self.gained_only_what_was_shown(before, [self.shown.pop(name) for name in landed])
            for tip in git("log", "-g", "--format=%H", "main").split()[:-moves]:
                # A person who commits what fails has overridden the check too.
                assert anyway or self.passes_in_a_fresh_clone(tip) or not self.passes_in_a_fresh_clone(before)
            outcomes["landed"] += 1
            outcomes["together"] += len(landed) > 1
        elif "did not land" in self.said:
            outcomes["turned back"] += 1
        return merged

    def gained_only_what_was_shown(self, before, requests):
        git = self.project.git
        listed = [commit["id"] for request in requests for commit in request["commits"] + request["incoming"]]
        words = {request["message"] for request in requests}
        words |= {commit["subject"] for request in requests for commit in request["commits"]}
        versions = {
            row
            for tree in (
                *(request["tree"] for request in requests),
                *listed,
                *git("rev-list", before).split(),
            )
            for row in self.blobs(tree)
        }
        for commit in git("rev-list", "main", f"^{before}").split():
            subject, parents = git("log", "-1", "--format=%s%n%P", commit).split("\n")
            assert commit in listed or subject in words or (" " in parents and subject.startswith("Merge "))
            assert self.blobs(commit) <= versions
        changes = (
            git("diff", "--name-only", "--no-renames", each["baseCommit"], each["tree"]) for each in requests
        )
        named = "\n".join(changes).split()
        named += git("show", "--name-only", "--format=", *listed).split() if listed else []
        assert set(git("diff", "--name-only", "--no-renames", before, "main").split()) <= set(named)

    def blobs(self, tree):
        return set(self.project.git("ls-tree", "-r", tree).split("\n"))

    def passes_in_a_fresh_clone(self, revision):
        clone, commit = self.world.root / "clone", self.project.git("rev-parse", revision)
        shutil.rmtree(clone, ignore_errors=True)
        self.project.git("clone", "-q", ".", clone)
        self.project.git("-C", clone, "checkout", "-q", commit)
        return self.world.run("sh", "-c", self.check, cwd=clone, code=None).returncode == 0

    @rule(name=names, verb=st.sampled_from(["revise", "update", "update"]))
    def go_on(self, name, verb):
        self.attempt(verb, name)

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

    @rule(name=names, verb=st.sampled_from(["clean", "abandon"]), at_once=st.booleans())
    def remove(self, name, verb, at_once):
        if name not in self.removed:
            held = self.contents(name)
            if self.attempt(verb, name):
                self.removed[name] = held
            else:
                assert verb == "clean", self.said
        if at_once:
            self.restore(name)

    @rule(name=names)
    def restore(self, name):
        if name in self.removed:
            self.project.git("gc", "-q", "--prune=now")
            self.project.woodlot("restore", name)
            assert self.contents(name) == self.removed.pop(name)
            self.project.git("fsck", "--no-dangling")

    @invariant()
    def the_main_checkout_is_clean(self):
        assert self.project.git("status", "--porcelain", "-uno") == ""


def test_random_histories():
    examples = int(os.environ.get("WOODLOT_TEST_HISTORIES", 16 if THOROUGH else 4))
    run_state_machine_as_test(
        Fleet,
        settings=settings(
            max_examples=examples,
            stateful_step_count=12,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(outcomes)
    assert outcomes["landed"] >= examples // 2, outcomes
    assert examples < 16 or (outcomes["turned back"] and outcomes["together"]), outcomes
