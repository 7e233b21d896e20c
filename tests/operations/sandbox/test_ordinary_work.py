"""With the real tools, a confined agent installs, adds a package, builds and tests, and the change lands.

The packages come from folders and servers that each test makes.
"""

import io
import json
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.clients import CLIENTS
from support.project import Folder
from support.requirements import find_or_skip
from support.sandbox import run_as_agent
from support.thorough import cases
from support.world import CHECKOUT, VENV_BIN

pytestmark = pytest.mark.timeout(400)

NODE = {
    "package.json": '{"name": "shop", "version": "1.0.0", "scripts": {"test": "node price.js"}}',
    "price.js": "\n",
    ".gitignore": "node_modules/\n",
}
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = []\n'
PYTHON = {"price.py": "\n", ".gitignore": ".venv/\n__pycache__/\n"}


@pytest.fixture
def packages(world):
    """A folder for packages, and the tools on PATH."""
    for name in ("node", "npm"):
        world.provide(name)
    for name in ("pnpm", "yarn"):
        world.provide(name, CLIENTS / name)
    for name in ("uv", "poetry"):
        world.provide(name, VENV_BIN / name)
    world.env["PATH"] += f":{Path(shutil.which('cargo')).parent}"
    world.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    world.env |= {"UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "GOFLAGS": "-mod=mod", "GONOSUMDB": "*"}
    world.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    (world.root / "packages").mkdir()
    return Folder(world, world.root / "packages")


def tarball(packages, name):
    path = packages.root / f"{name}.tgz"
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": "exports.rate = 2\n"}
    with tarfile.open(path, "w:gz") as archive:
        for file, text in files.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def wheel(packages, name):
    path = packages.root / f"{name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", "rate = 2\n")
        about = f"{name}-1.0.dist-info"
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(
            f"{about}/RECORD", f"{name}.py,,\n{about}/METADATA,,\n{about}/WHEEL,,\n{about}/RECORD,,\n"
        )
    return path


def works_and_lands(project, script, **settings):
    said = run_as_agent(project, f"set -e; {script}", **settings)
    refusal = project.world.refusal.lower()
    assert said.endswith("exit 0\n") and refusal not in said.lower(), said
    login = project.feature("login")
    login.submit_and_approve()
    project.woodlot("merge", "login")
    record = login.show()
    assert "passed" in record["landing"]["checked"] and not record["landing"]["waived"]
    assert refusal not in Path(record["log"]).read_text().lower()
    return login


@pytest.mark.parametrize("tool", cases("npm", also=["pnpm", "yarn"]))
def test_node(world, packages, tool):
    project = world.project("shop", NODE)
    add = {"npm": "npm install", "pnpm": "pnpm add", "yarn": "yarn add --offline"}[tool]
    world.run("sh", "-c", f"{add} {tarball(packages, 'first')}", cwd=project.root)
    project.git("add", ".")
    project.git("commit", "-qm", "Add a package")
    script = f"{add} {tarball(packages, 'tax')}; echo 'require(\"tax\")' > price.js; {tool} test"
    # An edit to an installed file must reach neither the store nor the main checkout.
    script += "; echo broken >> node_modules/first/index.js"

    works_and_lands(project, script)

    assert '"tax"' in project.read("package.json")
    assert project.read("node_modules/first/index.js") == "exports.rate = 2\n"


def test_uv(world, packages):
    project = world.project("shop", PYTHON | {"pyproject.toml": PYPROJECT})
    world.run("uv", "add", wheel(packages, "first"), cwd=project.root)
    project.git("add", ".")
    project.git("commit", "-qm", "Add a package")
    tax = wheel(packages, "tax")
    script = f"uv add {tax}; echo import tax > price.py; uv run price.py; uv tool run --from {tax} python -V"
    script += "; echo broken | tee -a .venv/lib/*/site-packages/first.py"

    works_and_lands(project, script, validation_command="uv run price.py")

    [installed] = project.root.glob(".venv/lib/*/site-packages/first.py")
    assert installed.read_text() == "rate = 2\n"


@pytest.mark.parametrize("tool", ["poetry", "pip"])
@pytest.mark.thorough
def test_pip_and_poetry(world, packages, tool):
    tax = wheel(packages, "tax")
    if tool == "pip":
        files = {"requirements.txt": f"{wheel(packages, 'first')}\n"}
        add = f"echo {tax} >> requirements.txt; pip install -r requirements.txt"
        settings = {"setup_script": "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"}
    else:
        files = {"pyproject.toml": '[tool.poetry]\npackage-mode = false\ndependencies = {python = "^3.9"}\n'}
        add, settings = f"cp {tax} .; poetry add ./{tax.name}", {}
    project = world.project("shop", PYTHON | files)
    script = f"{add}; echo import tax > price.py; python price.py"
    works_and_lands(project, script, validation_command=".venv/bin/python price.py", **settings)


def test_cargo(world, packages):
    def crate(name):
        return {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'}

    tax = world.project("tax", crate("tax") | {"src/lib.rs": "pub const RATE: i32 = 2;\n"})
    project = world.project("shop", crate("shop") | {"src/lib.rs": "\n", ".gitignore": "target/\n"})
    test = "#[test] fn it() { assert_eq!(tax::RATE, 2); }"
    works_and_lands(project, f"cargo add --git file://{tax.root} tax; echo '{test}' > src/lib.rs; cargo test")
    assert list((world.home / ".cargo/git/db").iterdir())


@pytest.mark.thorough
@pytest.mark.parametrize("tool", ["go"])
def test_go(world, packages, tool):
    world.provide(tool, Path(find_or_skip(tool, f"{CHECKOUT}/.servers/bin")).resolve())
    module = "module example.com/tax\n\ngo 1.19\n"
    packages.write("example.com/tax/@v/list", "v1.0.0\n")
    packages.write("example.com/tax/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    packages.write("example.com/tax/@v/v1.0.0.mod", module)
    with zipfile.ZipFile(packages.root / "example.com/tax/@v/v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/tax@v1.0.0/go.mod", module)
        archive.writestr("example.com/tax@v1.0.0/tax.go", "package tax\n\nconst Rate = 2\n")
    world.env["GOPROXY"] = f"file://{packages.root}"
    project = world.project("shop", {"go.mod": "module shop\n\ngo 1.19\n", "shop.go": "package shop\n"})
    test = (
        'package shop\nimport ("testing"; "example.com/tax")\nfunc TestIt(t *testing.T) { t.Log(tax.Rate) }'
    )
    works_and_lands(project, f"echo '{test}' > shop_test.go; go get example.com/tax; go build; go test ./...")


@pytest.mark.parametrize("prepare", cases("husky", also=["git config core.hooksPath .husky"]))
@pytest.mark.thorough
def test_a_prepare_script_that_sets_the_hooks_and_lint_staged_with_its_stash(world, packages, prepare):
    for name in ("husky", "lint-staged"):
        world.provide(name, CLIENTS / name)
    manifest = json.loads(NODE["package.json"])
    manifest["scripts"]["prepare"] = prepare
    manifest["lint-staged"] = {"*.js": "perl -pi -e s/var/const/"}
    project = world.project("shop", NODE | {"package.json": json.dumps(manifest)})
    project.write(".husky/pre-commit", "#!/bin/sh\nlint-staged\n", executable=True)
    project.git("add", ".husky")
    project.git("commit", "-qm", "Add a hook")
    project.write("README.md", "mine\n")
    project.git("stash", "-q")
    stash = project.git("stash", "list", "--format=%H")

    works_and_lands(project, "npm install; echo 'var a = 1' > price.js")

    assert project.read("price.js") == "const a = 1\n"
    assert project.git("stash", "list", "--format=%H") == stash


def test_set_up_may_install_hooks_in_a_trial_and_the_persons_stay(project):
    install = 'git config blame.ignoreRevsFile .revs && echo "# $PWD" > "$(git rev-parse --git-path hooks)/pre-rebase"'
    project.configure(
        setup_script=f"test ! -f new || {{ {install}; }}", validation_command="git describe --tags"
    )
    project.git("tag", "v1")
    project.approved("login", {"new": ""})
    project.woodlot("merge", "login")
    assert project.has("new") and not project.has(".git/hooks/pre-rebase")
    assert "blame" not in project.read(".git/config")


@pytest.mark.needs("git-lfs")
def test_the_first_lfs_file_is_staged_and_its_pull_request_uploads_it(project, world, github):
    project.git("lfs", "install", "--skip-repo")
    shutil.rmtree(project.root / ".git/lfs", ignore_errors=True)
    project.git("config", "lfs.url", f"file://{github.origin.root}")
    check = "test ! -f model.bin || grep payload model.bin"
    script = "git lfs track '*.bin'; echo payload > model.bin; git add .; git lfs ls-files"
    said = run_as_agent(
        project,
        f"set -e; {script}",
        land="pr",
        validation_command=check,
    )
    assert said.endswith("model.bin\nexit 0\n"), said

    project.feature("login").submit_and_approve()
    project.woodlot("pr", "login")

    uploaded = [path for path in (github.origin.root / "lfs/objects").rglob("*") if path.is_file()]
    assert [path.read_text() for path in uploaded] == ["payload\n"]


def test_a_pre_push_hook_gets_its_input_runs_confined_and_can_stop_the_push(project, world, github):
    project.git_hook("pre-push", 'sh push-check.sh "$1"')
    check = f'read line; echo "$1 $line" > {world.scratch}/input; touch ~/stray; test -f {world.scratch}/fine'
    login = project.approved("login", {"push-check.sh": check})
    assert "pre-push hook failed" in project.refuses("pr", "login")
    assert "worktree-login" not in github.origin.git("branch") and login.record["approval"]

    (world.scratch / "fine").touch()
    project.woodlot("pr", "login")
    commit = github.origin.git("rev-parse", "worktree-login")
    assert (
        world.scratch / "input"
    ).read_text() == f"origin {commit} {commit} refs/heads/worktree-login {'0' * 40}\n"
    assert not (world.home / "stray").exists()


@pytest.mark.browser
def test_a_playwright_test(project, world):
    browse = f"""\
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path="{find_or_skip("chromium")}").new_page()
    page.set_content("<button onclick='this.textContent = 6 * 7'>Go</button>")
    page.click("button")
    print(page.text_content("button"))
"""
    project.commit({"browse.py": browse})
    assert run_as_agent(project, f"{sys.executable} browse.py") == "42\nexit 0\n"


def test_a_projects_tests_can_use_git_and_tmux_of_their_own(project, world):
    script = """
        cd "$(mktemp -d)"; git init -q --bare remote; git clone -q remote clone 2>/dev/null; cd clone
        git config user.name Other; echo x > a; git add a; git commit -qm A; git tag v1
        echo y > a; git stash -q; git stash pop -q; git push -q origin HEAD v1
        TMUX= tmux new-session -d -s own 'sleep 60'; tmux list-sessions -F '#{session_name}'
    """
    assert run_as_agent(project, f"set -e; {script}") == "own\nexit 0\n"


def test_the_ssh_agent_stays_in_reach(project, world):
    socket = world.home / ".ssh/agent"
    socket.parent.mkdir()
    world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "my-key", "-f", world.home / ".ssh/key")
    world.run("sh", "-c", f"ssh-agent -a {socket} > /dev/null")
    world.env["SSH_AUTH_SOCK"] = str(socket)
    world.run("ssh-add", world.home / ".ssh/key")
    assert "my-key" in run_as_agent(project, "ssh-add -l")
