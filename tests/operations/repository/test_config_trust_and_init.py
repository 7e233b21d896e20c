"""The config, trust, init and uninstall."""

import json
import tomllib

import pytest

from support.project import CONFIG, Folder

SETTINGS = ".claude/settings.local.json"
THEIR_SETTINGS = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.mark.quick
def test_commands_run_only_once_accepted_and_again_when_they_change(project):
    project.write(CONFIG, 'setup_script = "touch one"\n')
    error = project.refuses("new", "login")
    assert "touch one" in error and "--yes" in error and project.branches() == ["main"]
    login = project.new("login", {"form.py": "v1\n"}, "--yes")
    assert login.has("one")

    project.write(CONFIG, 'setup_script = "touch one"\nvalidation_command = "touch two"\n')
    assert "touch two" in login.refuses("ready") and not login.has("two")
    assert project.json("trust")["accepted"] == {"validation_command": "touch two"}
    login.woodlot("ready")
    assert login.has("two")


def test_at_a_terminal_the_commands_are_shown_as_text_and_asked_about(project, world):
    project.write(CONFIG, 'setup_script = "true \\u001b[8m; touch hidden"\n')
    for answer, code in (("", 1), ("y", 0)):
        terminal = world.terminal("woodlot new login", project.root)
        assert "true \\x1b[8m; touch hidden" in terminal.shows("Accept them?")
        terminal.answer(answer)
        terminal.shows(f"[exit {code}]")


def test_the_repositorys_settings_lie_over_the_users(project, world):
    mine = 'setup_script = "touch user"\nbranch_format = "me/{name}"\n[hooks]\npost_created = "touch user-hook"\n'
    Folder(world, world.fleet).write("config.toml", mine)
    project.write(
        CONFIG, '\ufeffsetup_script = "touch repo"\r\n[hooks]\r\npost_validated = "touch repo-hook"\r\n'
    )
    login = project.new("login", {}, "--yes")
    assert login.status().split()[1::2] == ["repo", "repo-hook", "user-hook"]
    assert login.record["branch"] == "me/login"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nsetup_script = make", "line 2"),
        ("setup_script = 3", "setup_script: Expected `str`, got `int`"),
        ('validaton_command = "x"', "nearest valid key is validation_command"),
        ('[hooks]\npre_merge = "x"', "nearest valid key is pre_merged"),
        ("[hooks]\npre_merged = 1", "hooks.pre_merged: Expected `str`"),
        ('[agents.claude]\narg = ["x"]', "nearest valid key is args"),
        ('commits = "fre"', "commits: Expected one of free, review"),
        ("max_parallel_checks = 0", "max_parallel_checks"),
        ('status_file_path = "../x"', "status_file_path"),
        ('branch_format = "fixed"', "branch_format"),
        ('setup_script = "a\\u0000"', "NUL"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.quick
def test_a_bad_config_names_the_file_and_the_fault(project, text, said):
    project.write(CONFIG, text)
    error = project.refuses("new", "login")
    assert CONFIG in error and said in error


def test_list_says_once_that_the_config_has_become_invalid(project):
    project.new("login")
    project.new("search")
    assert project.woodlot("list").stderr == ""
    project.write(CONFIG, "setup_script = \n")
    assert project.woodlot("list").stderr.count("is not valid TOML") == 1
    assert all(CONFIG in row["warnings"][0] for row in project.json("list"))


def test_a_mistyped_check_is_not_blamed_on_the_feature(project):
    project.configure(validation_command="python3 -m unitest")
    error = project.refuses("new", "login")
    assert "before any work" in error and CONFIG in error


@pytest.mark.quick
def test_init_writes_what_it_detected_and_accepts_it(project):
    project.commit({"go.mod": "module shop\n"})
    assert "go test ./..." in project.woodlot("init").stdout
    assert tomllib.loads(project.read(CONFIG)) == {
        "setup_script": "go mod download",
        "validation_command": "go test ./...",
    }
    assert project.status() == f"?? {CONFIG}" and project.json("trust")["accepted"] == {}


def test_init_keeps_what_is_there_and_uninstall_takes_back_only_its_own(project, world):
    project.write(CONFIG, config := '# mine\nsetup_script = "make" # fast\n')
    project.write(SETTINGS, json.dumps(THEIR_SETTINGS))
    exclude = project.read(".git/info/exclude")
    assert "--yes" in project.refuses("init")

    for _ in range(2):
        project.woodlot("init", "--yes", "--user", "--shims")
    hooks = json.loads(project.read(SETTINGS))["hooks"]
    assert (len(hooks["Stop"]), len(hooks["PreToolUse"]), project.read(CONFIG)) == (2, 1, config)
    assert "woodlot-hook" in (world.home / ".claude/settings.json").read_text()

    project.woodlot("uninstall")
    assert json.loads(project.read(SETTINGS)) == THEIR_SETTINGS and project.read(CONFIG) == config
    assert project.read(".git/info/exclude") == exclude
    assert not project.has("skills") and not (world.home / ".claude/settings.json").exists()


def test_uninstall_after_a_plain_init_leaves_no_trace(project):
    project.woodlot("init")
    project.woodlot("uninstall")
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "README.md"]


@pytest.mark.parametrize("text", ['{\n"model": "x",\n}', '{\n\n"hooks": [}'])
def test_a_settings_file_that_does_not_parse_is_left_byte_for_byte(project, text):
    project.write(SETTINGS, text)
    for args in (["init"], ["new", "login"], ["uninstall"]):
        assert "line 3" in project.refuses(*args)
    assert project.read(SETTINGS) == text and project.branches() == ["main"]


def test_init_keeps_a_config_and_offers_the_user_hooks(project, world):
    project.commit({CONFIG: "# mine\n[hooks]\n"})
    terminal = world.terminal("woodlot init", project.root)
    terminal.shows("user settings")
    terminal.answer("n")
    terminal.shows("[exit 0]")

    assert project.read(CONFIG) == "# mine\n[hooks]\n"
