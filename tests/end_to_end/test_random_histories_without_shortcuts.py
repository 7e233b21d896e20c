"""Over random histories, the same commits land with every shortcut on as with all of them off.

The oracle has only git and sh. It commits each change in a plain clone, and keeps it if a plain run of set-up and the
check, in another clone of that, passes the first time.
"""

import random
import tomllib
from typing import NamedTuple

import pytest
import tomli_w

from support.counting import wait_for_background_checks
from support.project import CONFIG, Folder
from support.thorough import cases
from support.world import World

TIME_LIMIT = 4  # seconds, which only a script that hangs comes near
SET_UP = "test -d dist || { mkdir dist; cp *.src dist; }; ! test -e set-up-hangs || sleep 60; ! test -e set-up-fails"
CHECK = "sh check.sh && lint && sh ~/rules"
CHECK_SCRIPT = """set -e
if grep -q broken dist/*; then exit 1; fi
if test -e left -a -e right; then exit 1; fi
if git log --format=%s | grep -q WIP; then exit 1; fi
for path in $(cat *.needs 2>/dev/null); do test -e $path; done
test -n "$MERGE_TARGET" || exit 0
mkdir state.local
if test -e check-hangs; then sleep 60; fi
if test -e flaky && mkdir ~/failed-on-$(git rev-parse HEAD^{tree}) 2>/dev/null; then exit 1; fi
"""
FILES = {".gitignore": "dist/\n*.local\n", "app.src": "good\n", "check.sh": CHECK_SCRIPT}


class Change(NamedTuple):
    name: str
    files: dict
    message: str = ""
    tightens: str = ""  # what it adds to the validation command


class Story(NamedTuple):
    changes: list
    then: dict | None = None  # files outside the repository that change between the approval and the merge


STORIES = [
    Story([Change("stale", {"app.src": "broken\n"})]),
    Story([Change("ignored", {"app.needs": "lib.local", "lib.local": ""})]),
    Story([Change("left", {"left": ""}), Change("right", {"right": ""})]),
    Story([Change("one", {"README.md": "one\n"}), Change("another", {"README.md": "another\n"})]),
    Story([Change("message", {"message": ""}, "WIP junk")]),
    Story([Change("flaky", {"flaky": ""})]),
    Story([Change("no-set-up", {"set-up-fails": ""})]),
    Story([Change("tighten", {}, tightens="! test -e loose"), Change("loose", {"loose": ""})]),
    Story([Change("linted", {"linted": ""})], then={"bin/lint": "#!/bin/sh\n! test -e linted\n"}),
    Story([Change("ruled", {"ruled": ""})], then={"home/rules": "! test -e ruled\n"}),
]
HANGS = [Story([Change(name, {name: ""})]) for name in ("set-up-hangs", "check-hangs")]


def random_rounds(seed):
    """Return rounds of changes. Those of a round start from the same commit, and are merged in order."""
    chance = random.Random(seed)
    stories = [*chance.sample(STORIES, 6), chance.choice(HANGS)]
    stories += [Story([Change(f"good-{number}", {f"good-{number}": ""})]) for number in range(4)]
    chance.shuffle(stories)
    cut = chance.randint(3, len(stories) - 3)
    return [stories[:cut], stories[cut:]], chance.choice(["merge", "squash", "rebase"])


def start(world, settings):
    outside = Folder(world, world.root)
    outside.write("bin/lint", "#!/bin/sh\n", executable=True)
    outside.write("home/rules", "")
    config = {
        "setup_script": SET_UP,
        "validation_command": CHECK,
        "baseline_command": "",
        "confine_writable": ["~"],
    }
    return world.project(files=FILES | {CONFIG: tomli_w.dumps(config | settings)})


def write(folder, change):
    for path, text in change.files.items():
        folder.write(path, text)
    if change.tightens:
        folder.write(CONFIG, folder.read(CONFIG).replace(CHECK, f"{CHECK} && {change.tightens}"))


def change_outside(world, stories):
    for story in stories:
        for path, text in (story.then or {}).items():
            Folder(world, world.root).write(path, text, executable=True)


def landed(project):
    """Each commit that main has gained, in order, with the change that it makes."""
    order = project.git("log", "--reverse", "--topo-order", "--no-merges", "--format=%H", "main").split()
    return [project.git("show", "--format=%an %s", "--name-status", commit) for commit in order[1:]]


def with_woodlot(world, rounds, strategy, *, shortcuts):
    settings = {"check_ahead": shortcuts, "spares": int(shortcuts), "merge_strategy": strategy}
    project = start(world, settings | {"script_timeout": TIME_LIMIT})
    project.woodlot("trust")
    for stories in rounds:
        names = []
        for change in (change for story in stories for change in story.changes):
            feature = project.new(change.name)
            write(feature, change)
            feature.woodlot("ready", "-m", change.message or f"Add {change.name}")
            feature.approve()
            names.append(change.name)
        if shortcuts:
            wait_for_background_checks(world, timeout=120)
        change_outside(world, stories)
        groups = [names] if shortcuts else [[name, "--no-cache"] for name in names]
        for group in groups:
            rows = project.json("merge", *group, code=None)
            project.woodlot("trust")  # a feature may have changed the commands
            if waiting := [row["name"] for row in rows if row.get("kind") == "not_permitted"]:
                project.woodlot("merge", *waiting, code=None)
    return landed(project)


def with_plain_git(world, rounds):
    project = start(world, {})
    for stories in rounds:
        base = project.git("rev-parse", "main")
        change_outside(world, stories)
        for change in (change for story in stories for change in story.changes):
            config = tomllib.loads(project.read(CONFIG))
            project.git("switch", "-qc", change.name, base)
            write(project, change)
            project.git("add", "--all")
            project.git("commit", "-qm", change.message or f"Add {change.name}")
            if rebases(project) and passes(world, project, change.name, config):
                project.git("branch", "-f", "main", change.name)
            project.git("switch", "-qf", "main")
    return landed(project)


def rebases(project):
    if project.world.run("git", "rebase", "-q", "main", cwd=project.root, code=None).returncode == 0:
        return True
    project.git("rebase", "--abort")
    return False


def passes(world, project, branch, config):
    clone = world.root / f"clone-{branch}"
    project.git("clone", "-q", "--branch", branch, project.root, clone)
    for script in (config["setup_script"], config["validation_command"]):
        words = ["timeout", TIME_LIMIT, "sh", "-c", script]
        if world.run(*words, cwd=clone, env={"MERGE_TARGET": "main"}, code=None).returncode:
            return False
    return True


@pytest.fixture
def worlds(tmp_path, forks_jobs):
    made = []
    for name in ("plain", "on", "off"):
        (tmp_path / name).mkdir()
        made.append(World(tmp_path / name, forks_jobs=forks_jobs))
    yield made
    for world in made:
        world.close()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", cases(1, also=range(2, 13)))
@pytest.mark.thorough
def test_the_same_commits_land_with_every_shortcut_on_as_with_all_off(worlds, seed):
    plain, on, off = worlds
    rounds, strategy = random_rounds(seed)
    expected = with_plain_git(plain, rounds)
    assert len(expected) >= 4
    assert with_woodlot(on, rounds, strategy, shortcuts=True) == expected
    assert with_woodlot(off, rounds, strategy, shortcuts=False) == expected
