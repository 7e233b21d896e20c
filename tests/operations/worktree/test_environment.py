"""What a feature's scripts inherit, and what they must not."""

import json
import sys

import pytest

from support.project import Folder
from support.waiting import until

DUMP = "import json, os; print(json.dumps(dict(os.environ)))"


def noting_environment(project, **settings):
    """Returns a function that gives the environment of each validation so far."""
    seen = project.world.root / "seen"
    project.configure(validation_command=f'python3 -c "{DUMP}" >> {seen}', **settings)
    return lambda: [json.loads(line) for line in seen.read_text().splitlines()]


@pytest.mark.parametrize("set_in", ["the shell", "cargo's settings"])
def test_each_worktree_has_its_own_build_folder(project, world, set_in):
    seen, shared = noting_environment(project), str(world.root / "shared")
    if set_in != "the shell":
        Folder(world, world.home).write(".cargo/config.toml", f'[build]\ntarget-dir = "{shared}"\n')
    a = project.new("a", env={"CARGO_TARGET_DIR": shared} if set_in == "the shell" else {})
    assert seen()[0].get("CARGO_TARGET_DIR") == (None if set_in == "the shell" else f"{a.root}/target")


def test_a_virtual_environment_is_not_copied(project, world):
    project.commit({".gitignore": ".venv/\n.env\n", ".worktreeinclude": ".venv/\n.env\n"})
    world.run(sys.executable, "-m", "venv", "--without-pip", project.root / ".venv")
    project.write(".env", f"DATA={project.root}/data\n")
    said = project.output("new", "a")
    assert ".venv was not copied" in said and "still naming its path: .env" in said
    assert not project.feature("a").has(".venv") and project.feature("a").has(".env")


@pytest.mark.quick
def test_a_copied_link_leads_into_the_worktree(project):
    project.commit({".gitignore": "plugins\n", ".worktreeinclude": "plugins\n", "pkg/index.js": ""})
    (project.root / "plugins").mkdir()
    (project.root / "plugins/pkg").symlink_to(project.root / "pkg")
    a = project.new("a")
    assert (a.root / "plugins/pkg").resolve() == a.root / "pkg"


def test_what_leads_into_another_checkout_is_led_into_this_one_and_announced(project, world):
    seen, other = noting_environment(project), project.new("other")
    project.commit({"next": ""})
    inherited = {
        "APP_DB": f"sqlite:///{project.root}/db.sqlite",
        "CACHE": f"{other.root}/cache",
        "NEIGHBOUR": f"{project.root}-docs",
        "PATH": f"{project.root}/bin:{world.env['PATH']}",
    }
    assert "APP_DB, CACHE, PATH led into another checkout" in project.output("new", "a", env=inherited)
    a, env = project.feature("a"), seen()[-1]
    assert (env["APP_DB"], env["CACHE"]) == (f"sqlite:///{a.root}/db.sqlite", f"{a.root}/cache")
    assert env["NEIGHBOUR"] == inherited["NEIGHBOUR"] and f":{a.root}/bin:" in env["PATH"]


@pytest.mark.parametrize("allowed", [True, False])
def test_an_envrc_applies_to_the_worktree_if_the_person_allowed_it(project, world, allowed):
    seen = noting_environment(project)
    project.commit({".envrc": "export APP_DB=$PWD/db.sqlite\nPATH_add bin\n"})
    if allowed:
        world.run("direnv", "allow", cwd=project.root)
    a = project.new("a", {".envrc": "export APP_DB=edited\n"})
    a.woodlot("ready")
    assert [env.get("APP_DB") for env in seen()] == [f"{a.root}/db.sqlite" if allowed else None] * 2
    assert (f"{a.root}/bin" in seen()[0]["PATH"]) == allowed


def test_each_feature_and_each_trial_has_its_own_compose_project(project):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    project.write(".env", "A=1\r\nexport COMPOSE_PROJECT_NAME=shop\r\n")
    seen = noting_environment(project, baseline_command="")
    a, b = (project.approved(name, {name: ""}) for name in "ab")
    a.woodlot("merge")
    names = [env["COMPOSE_PROJECT_NAME"] for env in seen()]
    assert len({*names, "shop"}) == 4
    assert b.read(".env") == f"A=1\nexport COMPOSE_PROJECT_NAME={names[1]}\n"


def test_all_of_a_features_scripts_get_the_environment_that_it_was_started_with(project):
    seen = noting_environment(project)
    a = project.new("a", {"a": ""}, env={"MODE": "1"})
    a.woodlot("ready", env={"MODE": "2", "TOKEN": "x"})
    a.approve()
    project.commit({"m": ""})
    a.woodlot("merge", env={"MODE": "3", "TOKEN": "x"})
    assert [(env["MODE"], env.get("TOKEN")) for env in seen()] == [("1", None)] * 3


def test_a_person_can_give_a_feature_another_environment(project):
    project.configure(setup_script='test -n "$DATABASE"')
    project.refuses("new", "a")
    project.refuses("advance", "a", env={"DATABASE": "x"})
    assert "needs a person" in project.refuses("advance", "a", "--take-env", env={"CLAUDECODE": "1"})
    project.woodlot("advance", "a", "--take-env", env={"DATABASE": "x"})


@pytest.mark.parametrize("later", ["pr", "resume"])
def test_an_agent_never_gets_the_secrets_of_a_later_caller(project, world, github, later):
    seen = world.root / "seen"
    a = project.agent("a", f'touch a; echo "$DEPLOY_KEY,$ANTHROPIC_API_KEY" >> {seen}')
    project.git("push", "-q", "origin", "main")
    a.wait_for(state="exited")
    if later == "pr":
        a.submit_and_approve()
    a.woodlot(later, env={"DEPLOY_KEY": "x", "ANTHROPIC_API_KEY": "renewed"})
    if later == "pr":
        a.woodlot("revise", "-m", "More")
    until(lambda: seen.read_text().count("\n") >= 2, a.explain)
    assert seen.read_text().split()[:2] == [",", "," if later == "pr" else ",renewed"]


@pytest.mark.quick
def test_an_env_file_expands_the_features_own_variables(project):
    project.write(
        ".env",
        "PORT=3000\nDB=${WORKTREE_PATH}/db\nURL=\"http://localhost:${PORT}/x\"\nPASS='a${b}c'\nTWICE=${DB}-${NONE:-2}\n",
    )
    seen = noting_environment(project, env_file=".env")
    a = project.new("a")
    assert [seen()[0][name] for name in ("DB", "URL", "PASS", "TWICE")] == [
        f"{a.root}/db",
        f"http://localhost:{a.record['ports']['server']}/x",
        "a${b}c",
        f"{a.root}/db-2",
    ]


def test_an_env_file_that_leads_into_the_main_checkout_is_announced(project):
    project.write(".env", f"DB={project.root}/db\n")
    project.configure(env_file=".env")
    assert "env_file leads into the main checkout with DB" in project.in_review("a", {"a": ""}).notes()
