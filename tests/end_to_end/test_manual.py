"""The manual says what the product does."""

import re
import sys
import tomllib

import pytest

from support.project import Folder
from support.scripted_model import bash, write
from support.waiting import until
from support.workers import Workers
from support.world import CHECKOUT
from woodlot.model.settings.config import Config, parse_config

_FILES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
PAGES = {path.name: path.read_text() for path in _FILES}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_command_reference_is_current(world):
    assert world.run(sys.executable, CHECKOUT / "scripts/reference.py").stdout == PAGES["commands.md"]


def test_every_setting_is_documented_and_every_example_of_one_is_valid():
    assert [
        key for key in Config.__struct_fields__ if not re.search(rf"`\[?{key}\b", PAGES["settings.md"])
    ] == []
    examples = [example for text in PAGES.values() for example in blocks("toml", text)]
    assert examples and all(
        parse_config(tomllib.loads(example), "the manual") != Config() for example in examples
    )


def example(page, word):
    [block] = [block for block in blocks("sh", PAGES[page]) if word in block]
    return block


def run_in_terminal(project, script):
    (file := project.world.root / "example.sh").write_text(script)
    return project.world.terminal(f"bash -e {file}", project.root)


def approve_on_screen(terminal):
    terminal.shows("+ v1")
    terminal.press("a")
    terminal.shows("Approve login?")
    terminal.press("y")


def test_every_shell_example_is_one_that_a_test_runs():
    # The README's others are scripts/compatibility, and this suite itself. web.md's are in tests/web, but for
    # ssh and tailscale, which need a second machine.
    counts = {page: len(found) for page, text in PAGES.items() if (found := blocks("sh", text))}
    assert counts == {
        "README.md": 3,
        "agents.md": 2,
        "backlog.md": 3,
        "web.md": 3,
        "hosts.md": 1,
        "landing.md": 1,
        "undoing.md": 1,
        "project.md": 1,
        "troubleshooting.md": 1,
        "guard.md": 1,
        "lifecycle.md": 1,
        "pull-requests.md": 1,
        "repositories.md": 1,
    }


def test_the_readmes_daily_work_runs(project, model, world):
    Folder(world, world.home).write(
        ".claude/settings.json", '{"permissions": {"defaultMode": "acceptEdits"}}'
    )
    task = model.cue(write(project.root / ".claude/worktrees/login/form.py", "v1\n"), bash("woodlot ready"))
    wait = "until woodlot list | grep -q 'needs review'; do sleep 0.2; done\n"
    script = (
        example("README.md", "spawn").replace('form"', f'form {task}"').replace(" web ", " web --port 0 ")
    )
    terminal = run_in_terminal(project, script.replace("woodlot review", f"{wait}woodlot review"))
    approve_on_screen(terminal)
    terminal.shows("#pair=")
    assert project.read("form.py") == "v1\n" and project.branches() == ["main"]


@pytest.mark.needs("bwrap")
def test_the_ways_to_start_and_to_land_run(project, model):
    project.write("task.md", "Cache the price list")
    request = 'woodlot review --json | grep -Po "request\\W+\\K\\w{40}"'
    finish = f"echo x > typo.py; woodlot ready; woodlot approve --request $({request}); cd -\n"
    landing = example("landing.md", "--clean").replace("login", "typo")
    run_in_terminal(project, example("agents.md", "spawn") + finish + landing).shows("[exit 0]")
    until(lambda: model.times_received("Add a login form") and model.times_received("Cache the price list"))
    assert any("opus" in turn["model"] for turn in model.turns) and project.has("typo.py")


def test_the_examples_of_a_days_work_run(project):
    Workers(project)
    project.write("TASKS.md", "- [ ] Mend the footer\n")
    project.in_review("api", {"api.py": "orders\n"})
    script = "".join(blocks("sh", PAGES["backlog.md"])).replace("claude,codex", "worker,worker")
    script = re.sub(r"woodlot spawn(?!.*--attempts)", r"\g<0> --agent worker", script)
    wait = "".join(f"woodlot wait cache-{n} --state needs-review\n" for n in (1, 2))
    script = script.replace("woodlot compare", f"{wait}woodlot compare", 1)
    run_in_terminal(project, script).shows("[exit 0]")
    names = {row["name"] for row in project.json("list")}
    assert names == {"add-login-form", "docs", "api", "ui", "cache-2"}


def test_the_example_of_several_repositories_runs(project, world):
    Workers(project)
    world.project("api")
    world.project("sdk")
    script = example("repositories.md", "--also").replace("spawn", "spawn --agent worker")
    assert "shop+api+sdk" in world.run("sh", "-ec", script, cwd=project.root).stdout


def test_the_example_of_a_revert_runs(project, world):
    project.approved("login", {"form.py": "v1\n"}).woodlot("merge")
    world.run("sh", "-c", example("undoing.md", "revert"), cwd=project.root)
    assert not project.has("form.py")


def test_the_example_of_a_run_on_the_base_runs(project, world):
    project.commit({"tests/test_form.py": "old\n"})
    project.new("login", {"tests/test_form.py": "new\n"})
    (world.bin / "pytest").write_text('#!/bin/sh\ncat "$1"\n')
    (world.bin / "pytest").chmod(0o755)
    assert world.run("sh", "-c", example("guard.md", "--base"), cwd=project.root).stdout == "old\n"


def test_the_pull_request_example_runs(project, github):
    login = project.in_review("login", {"form.py": "v1\n"})
    terminal = run_in_terminal(project, example("pull-requests.md", "woodlot pr"))
    approve_on_screen(terminal)
    terminal.shows("[exit 0]")
    assert login.record["pr"]["number"] == 1


def test_the_shell_examples_run(project, world):
    login = project.new("login")
    for shell, line in zip(["bash", "fish"], example("agents.md", "shell-init").splitlines(), strict=True):
        assert world.run(shell, "-c", f"{line}\nwoodlot cd login; pwd").stdout == f"{login.root}\n"


def test_the_walk_through_for_a_worktree_made_by_hand_runs(project):
    script = example("lifecycle.md", "worktree-state").replace("may edit\n", "may edit\necho x > fix.py\n")
    terminal = run_in_terminal(project, script)
    terminal.shows("Approve? [y/N]")
    terminal.answer("y")
    terminal.shows("[exit 0]")
    assert project.read("fix.py") == "x\n"


def test_the_example_of_a_host_runs(project, host):
    Folder(host.world, host.world.bin).write("claude", "#!/bin/sh\necho 9.9.9\n", executable=True)
    script = example("hosts.md", "host add").replace("devbox", "box")
    assert " of 8" in run_in_terminal(project, script).shows("[exit 0]")
    assert host.record("login")["description"] == "Add a login form"


def test_the_recipe_for_a_red_main_and_the_first_steps_in_trouble_run(project, world):
    Folder(world, world.bin).write(
        "claude", "#!/bin/sh\ntest $1 = --version || sleep 600; echo 9.9.9\n", executable=True
    )
    project.configure(validation_command="echo it is red; false")
    world.run("sh", "-ec", example("project.md", "advance"), cwd=project.root)
    assert project.feature("green").phase == "implementing"
    looks = example("troubleshooting.md", "doctor").replace("login", "green")
    assert "it is red" in world.run("sh", "-ec", looks, cwd=project.root).stdout


def test_the_recipe_for_a_database_gives_each_checkout_its_own(project, world):
    [settings] = [block for block in blocks("toml", PAGES["project.md"]) if "createdb" in block]
    for program, script in (("createdb", "mkdir ~/db-$1"), ("dropdb", "rm -rf ~/db-$2")):
        Folder(world, world.bin).write(program, f"#!/bin/sh\n{script}\n", executable=True)
    project.write(".agents/database.env", *blocks("dotenv", PAGES["project.md"]))
    check = "cd ~/db-${DATABASE_URL#postgres:///} && echo $PWD >>~/used"
    project.configure(**tomllib.loads(settings), validation_command=check)
    project.approved("login", {"form.py": "v1"})
    project.woodlot("merge", "login", "--clean")
    assert len(set((world.home / "used").read_text().split())) == 2 and not list(world.home.glob("db-*"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    links = [
        (page, page.parent / (target or page.name), anchor)
        for page in _FILES
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
    ]
    broken = [
        (page.name, target, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert len(links) > 100 and broken == []
