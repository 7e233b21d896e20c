"""Other users cannot read what woodlot keeps, and nothing that leaves the machine carries a secret."""

import os
import stat

import pytest

from support.scripted_model import bash
from support.waiting import until
from woodlot.model.sandbox.secrets import masked, secret_values


def others_can_read(path, world):
    """Whether the modes, from the test's own folder down, let another user read it."""
    folders = [
        folder for folder in path.parents if folder.is_relative_to(world.root) and folder != world.root
    ]
    return all(folder.stat().st_mode & 0o011 for folder in folders) and bool(path.stat().st_mode & 0o044)


def exposed(world, text):
    files = (path for path in world.root.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if text.encode() in path.read_bytes() and others_can_read(path, world)]


@pytest.mark.parametrize("worktree_dir", [".claude/worktrees", "../{repo}.worktrees", ".."])
def test_tasks_checkouts_spares_trials_and_the_trash_are_private(project, world, worktree_dir):
    project.commit({"source.py": "private source\n"})
    modes = world.scratch / "modes"
    print_modes = """perl -le 'print join " ", map { sprintf "%o", (stat)[2] & 0777 } @ARGV'"""
    project.configure(
        worktree_dir=worktree_dir, spares=1, validation_command=f"{print_modes} . .. ../.. >> {modes}"
    )
    project.woodlot("warm")
    project.woodlot("new", "login", "a private task")
    login = project.feature("login")
    login.write("form.py", "private work\n")
    login.submit_and_approve()
    project.new("gone", {"draft.py": "private work\n"})
    project.woodlot("abandon", "gone")
    project.woodlot("merge", "login")
    project.woodlot("warm")

    assert exposed(world, "private source") == [project.root / "source.py"]
    assert exposed(world, "private work") == [project.root / "form.py"]
    assert exposed(world, "a private task") == []
    assert all("700" in line for line in modes.read_text().splitlines())


def test_a_fleet_folder_that_is_open_is_closed_by_the_next_command(project, world):
    project.new("login")
    world.fleet.chmod(0o755)
    project.woodlot("list")
    assert stat.S_IMODE(world.fleet.stat().st_mode) == 0o700


def test_copies_keep_their_modes(project):
    project.commit({".gitignore": "keys/\n", ".worktreeinclude": "keys/\n"})
    project.write("keys/deep/key", "x").chmod(0o640)
    (project.root / "keys").chmod(0o700)
    (project.root / "keys/deep").chmod(0o750)
    login = project.new("login")
    modes = [
        stat.S_IMODE((login.root / name).stat().st_mode) for name in ("keys", "keys/deep", "keys/deep/key")
    ]
    assert modes == [0o700, 0o750, 0o640]


def test_set_up_leaves_no_hard_link_to_another_checkout(project):
    project.commit({".gitignore": "vendor/\n"})
    project.write("vendor/lib.py", "shared\n")
    project.configure(
        setup_script='cp -al "$REPO_ROOT/vendor" . && echo own > vendor/a && ln vendor/a vendor/b'
    )
    login = project.new("login")
    with (login.root / "vendor/lib.py").open("a") as file:
        file.write("edited\n")
    assert project.read("vendor/lib.py") == "shared\n" and login.read("vendor/lib.py") == "shared\nedited\n"
    assert os.path.samefile(login.root / "vendor/a", login.root / "vendor/b")


def test_a_notification_masks_what_woodlot_knows_and_what_looks_like_a_token(project, model, world):
    told = world.root / "told"
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    project.configure(notify_command=f'echo "$NOTIFY_MESSAGE" >> {told}')
    token = "ghp_" + "a1B2" * 9
    call = bash(f"./deploy.sh plain-words-only correct-horse-battery {token} production")

    env = {"DEPLOY_TOKEN": "plain-words-only"}
    login = project.spawn("login", model.cue(call), "--", "--permission-mode", "default", env=env)
    until(lambda: told.exists() and told.read_text(), login.explain)

    assert "./deploy.sh [secret] [secret] [secret] production" in told.read_text()
    assert token in login.show()["question"]["text"]  # the person still sees what they are asked to allow


def test_a_pull_request_masks_them_too(project, github):
    project.woodlot("new", "login", "Log in with hunter2-hunter2", env={"ADMIN_PASSWORD": "hunter2-hunter2"})
    login = project.feature("login")
    login.write("form.py", "")
    login.submit_and_approve()
    project.woodlot("pr", "login", "--with-task")
    [pull] = github.pulls
    assert "Log in with [secret]" in pull["body"] and "hunter2" not in pull["body"] + pull["title"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('curl -H "Authorization: Bearer abc" x', 'curl -H "Authorization: Bearer [secret]" x'),
        ("git clone https://ann:s3cret@example.com/r", "git clone https://ann:[secret]@example.com/r"),
        ("curl -u ann:s3cret example.com", "curl -u ann:[secret] example.com"),
        ("mysql --password=open db", "mysql --password=[secret] db"),
        ("NPM_TOKEN='a b' npm publish", "NPM_TOKEN=[secret] npm publish"),
        ("login --token 0a1b2c3d4e5f6a7b", "login --token [secret]"),
        ('{"api_key": "0a1b2c3d4e5f6a7b"}', '{"api_key": "[secret]"}'),
        ("use " + "AKIA" + "0123456789ABCDEF", "use [secret]"),
        ("use " + "sk-" + "ant-0123456789abcdefghij", "use [secret]"),
        ("use " + "eyJ" + "hbGciOiJIUzI1.eyJzdWIiOiIx.c2ln", "use [secret]"),
        ("use " + "x9Y" * 11, "use [secret]"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\nabc", "[secret]"),
        ("git clone https://" + "0a" * 20 + "@example.com/r", "git clone https://[secret]@example.com/r"),
        ("curl example.com/?key=" + "0a" * 16, "curl example.com/?key=[secret]"),
        ("curl https://hooks.slack.com/services/T0/B0/abc", "curl https://hooks.slack.com/services/[secret]"),
        ("mysql -u ann -popen db", "mysql -u ann -p[secret] db"),
        ("DB_PASS=open make", "DB_PASS=[secret] make"),
        ("PRIVATE-TOKEN: onlyletters", "PRIVATE-TOKEN: [secret]"),
        ("it was cut at my-own-pa…", "it was cut at [secret]…"),
    ],
)
def test_secrets_are_masked(text, expected):
    assert masked(text, ["my-own-passphrase"]) == expected


@pytest.mark.parametrize(
    "text",
    [
        "token: refresh it before it expires",
        "Fix the password reset (fixes #12) in 3f2a9c1d4e5b6a7f8091a2b3c4d5e6f708192a3b",
        "GH_TOKEN=$TOKEN gh pr list",
        "docker run -u 1000:1000 image",
        "Rename AbstractSingletonProxyFactoryBeanDefinition, and use sk-learn-compatible-estimators",
        "See https://example.com:8080/a@b and git@example.com:shop/api.git",
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text, []) == text


def test_only_a_secrets_name_makes_its_value_one():
    variables = {
        "API_KEY": "12345678",
        "KEYBOARD": "qwerty-us",
        "SSH_AUTH_SOCK": "/tmp/agent",
        "DB_PASS": "short",
    }
    assert secret_values(variables) == ["12345678"]
