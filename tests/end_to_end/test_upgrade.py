"""What was made with the last release, and what was written against it, carries on."""

import re
import subprocess

import pytest
import tomli_w

from support.hook import HookSession
from support.project import CONFIG
from support.releases import FIRST_RELEASE, LAST_RELEASE, install_release, replace_source, switch_to
from support.sandbox import run_as_agent
from support.thorough import cases
from support.waiting import until
from support.world import CHECKOUT, World


@pytest.fixture
def forks_jobs():
    """Here each job, and each command on a host, starts a Python of its own, as it does for a user."""
    return False


@pytest.fixture
def commit():
    return LAST_RELEASE


@pytest.fixture
def release(commit, tmp_path_factory):
    return install_release(commit, tmp_path_factory.mktemp("release"))


def flags_by_command(reference):
    sections = (part.partition("\n") for part in reference.split("\n## ")[1:])
    return {
        (name, flag)
        for name, _, text in sections
        for flag in ["", *re.findall(r"--[\w-]+", " ".join(re.findall(r"(?m)^  ((?:-[\w-]+,? ?)+)", text)))]
    }


def test_every_released_command_and_flag_is_still_there_or_in_the_changelog(world):
    # Each release's tests hold its reference to its own --help.
    released = subprocess.check_output(
        ["git", "-C", CHECKOUT, "show", f"{LAST_RELEASE}:docs/commands.md"], text=True
    )
    promised = flags_by_command(released)
    assert ("woodlot spawn", "--prompt-file") in promised
    removed = promised - flags_by_command((CHECKOUT / "docs/reference/commands.md").read_text())
    changelog = (CHECKOUT / "CHANGELOG.md").read_text()
    assert [(name, flag) for name, flag in removed if f"`{name.split()[-1]} {flag}" not in changelog] == []
    for name, flag in removed:
        assert "No such option" in world.run(*name.split(), flag, code=2).stderr


def shape(value, path):
    """Each key that has a value, with its type."""
    inner = {}
    if isinstance(value, dict):
        inner = {f"{path}.{key}": [member] for key, member in value.items()}
    elif isinstance(value, list):
        inner = {f"{path}[]": value}
    yield path, "present"
    if value is not None:
        yield path, "number" if type(value) in (int, float) else type(value).__name__
    for key, members in inner.items():
        yield from (found for member in members for found in shape(member, key))


def json_of_a_days_work(world):
    project, found = world.project(), set()
    project.commit({CONFIG: 'validation_command = "true"\n'})
    project.woodlot("trust")

    def run(line, code=0):
        found.update(shape(result := project.json(*line.split(), code=code), line.split()[0]))
        return result

    for line in ("init", "trust", "new login", "new cart"):
        run(line)
    for name in ("login", "cart"):
        project.feature(name).write("README.md", name)
    run("ready login")
    run(f"approve login --request {run('review login')['request']}")
    for line in (
        "list",
        "show login",
        "diff login",
        "path login",
        "conflicts",
        "checkpoints login",
        "update login",
    ):
        run(line)
    run("merge login nothing", code=1)
    run("show nothing", code=1)
    for line in ("clean login", "abandon cart", "gc", "restore cart", "events", "doctor", "uninstall"):
        run(line, code=None)
    # A feature lists a process only if a background job happens to be at work in it.
    return {(path, kind) for path, kind in found if ".processes[]" not in path}


def test_every_released_json_key_is_still_there_with_its_type(release, world, tmp_path_factory):
    earlier = World(tmp_path_factory.mktemp("earlier"))
    try:
        switch_to(earlier, release)
        promised = json_of_a_days_work(earlier)
    finally:
        earlier.close()
    assert ("list[].approval.commit", "str") in promised and ("review.checkStatus", "dict") not in promised
    assert promised - json_of_a_days_work(world) == set()


@pytest.mark.parametrize("commit", [FIRST_RELEASE, LAST_RELEASE])
def test_features_and_an_agent_from_a_release_carry_on(commit, release, project, world):
    switch_to(world, release)
    script = "echo x > agent.py; until [ -e ~/go ]; do sleep 0.1; done; woodlot ready; cat"
    settings = {"validation_command": "test ! -e bad", "agents": {"sh": {"command": ["sh", "-c", script]}}}
    project.commit({CONFIG: tomli_w.dumps(settings)})
    running = project.spawn("running", "--agent", "sh", "--yes")
    project.approved("approved", {"a.py": "a"})
    reviewed = project.in_review("reviewed", {"b.py": "b"})
    held = project.new("held", env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    project.new("dropped", {"c.py": "c"}).woodlot("abandon")
    running.wait_for(state="running")
    hook = HookSession(project)
    assert hook.write(project.root / "stray")

    replace_source(release, CHECKOUT / "src")
    assert bool(project.json("history", "approved")) == (commit != FIRST_RELEASE)
    assert hook.write(project.root / "stray") and hook.write(held.root / "fine") is None
    (world.home / "go").touch()
    until(lambda: running.phase == "human-manual-review", running.explain)
    project.woodlot("restore", "dropped")
    project.feature("dropped").submit_and_approve()
    for feature in (reviewed, running):
        feature.approve()
    project.woodlot("merge", "--all", "--clean")
    assert {"a.py", "b.py", "c.py", "agent.py"} <= project.files_on("main")
    assert project.json("doctor")["findings"] == []

    replace_source(release, release.parent / "src")  # as a pane's runner does, which outlives an upgrade
    assert [row["name"] for row in project.json("list")] == ["held"]


@pytest.mark.parametrize("commit", cases(FIRST_RELEASE, also=[LAST_RELEASE]))
@pytest.mark.needs("bwrap")
def test_a_fleet_folder_from_a_release_becomes_private_and_confines_its_agents(release, project, world):
    switch_to(world, release)
    earlier = project.new("earlier", {"a": ""}, env={"TOKEN": "its-own-secret"})

    replace_source(release, CHECKOUT / "src")
    world.scripts_report_in_home = False
    said = run_as_agent(project, "grep -r its-own-secre[t] ~/.claude/fleet/*/earlier-*/*.json; touch ~/stray")

    assert "its-own-secret" not in said and "Read-only file system" in said
    assert [folder.stat().st_mode & 0o077 for folder in (world.fleet, earlier.root.parent)] == [0, 0]
    assert "its-own-secret" in earlier.saved_environment.read_text()


@pytest.mark.thorough
def test_the_checkouts_that_the_last_release_kept_bring_no_installs_and_can_be_deleted(
    release, project, world
):
    switch_to(world, release)
    project.commit({".gitignore": "built/\n"})
    set_up = "test -d built || { mkdir built; cp README.md built; }"
    settings = {"setup_script": set_up, "validation_command": "cmp README.md built/README.md", "spares": 1}
    project.commit({CONFIG: tomli_w.dumps(settings | {"check_ahead": False})})
    project.woodlot("trust")
    project.approved("first", {"first": ""}).woodlot("merge", "--clean")
    project.woodlot("warm")
    assert list(world.fleet.glob("repos/*/shelves/*/files/built"))

    replace_source(release, CHECKOUT / "src")
    project.commit({"README.md": "newer"})
    project.approved("second", {"second": ""}).woodlot("merge", "--clean")
    project.woodlot("gc")
    assert not list(world.fleet.glob("repos/*/shelves/woodlot-shelf-*"))
