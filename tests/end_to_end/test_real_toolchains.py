"""With no config, the real package managers set up and validate tiny projects, on the worktree's own code."""

import os
import shutil
from pathlib import Path

import pytest

from support.clients import CLIENTS
from support.thorough import cases
from support.waiting import until
from support.world import VENV_BIN

NODE = {
    "package.json": '{"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}}',
    "price.js": "exports.price = 1\n",
    "price.test.js": "require('node:test')('price', () => require('assert').equal(require('./price').price, 1))\n",
}
PYTHON = {
    "price.py": "price = 1\n",
    "tests/test_price.py": (
        "import unittest, price\nclass Price(unittest.TestCase):\n    def test_it(self): assert price.price == 1\n"
    ),
}
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "const price: i32 = 1;\n#[test] fn it() { assert_eq!(price, 1); }\n",
}
PROJECTS = {
    "npm": (NODE, "price.js"),
    "pnpm": (NODE | {"pnpm-lock.yaml": "lockfileVersion: '9.0'\n"}, "price.js"),
    "uv": (PYTHON | {"pyproject.toml": PYPROJECT}, "price.py"),
    "poetry": (PYTHON | {"pyproject.toml": PYPROJECT + "[tool.poetry]\npackage-mode = false\n"}, "price.py"),
    "cargo": (RUST | {".gitignore": "target/\n"}, "src/lib.rs"),
}


@pytest.fixture
def package_managers(world):
    for name, path in {
        "node": None,
        "npm": None,
        "pnpm": CLIENTS / "pnpm",
        "uv": VENV_BIN / "uv",
        "poetry": VENV_BIN / "poetry",
    }.items():
        world.provide(name, path)
    world.env["PATH"] += f":{Path(shutil.which('cargo')).parent}"
    world.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    world.env |= {"UV_OFFLINE": "1", "npm_config_offline": "true", "npm_config_update_notifier": "false"}


@pytest.mark.parametrize("tool", cases("npm", "uv", "cargo", also=["pnpm", "poetry"]))
def test_the_baseline_passes_and_the_gate_sees_the_worktrees_code(world, package_managers, tool):
    files, source = PROJECTS[tool]
    project = world.project("shop", files)

    assert f"Running set-up (`{tool} " in project.woodlot("new", "login").stderr

    login = project.feature("login")
    assert login.record["validationSummary"] == "1 test passed"
    login.write(source, files[source].replace("= 1", "= 22", 1))
    assert "validation" in login.refuses("ready")
    assert project.status() == ""


def test_several_toolchains_in_one_repository_are_all_run(world, package_managers):
    files = {f"web/{name}": text for name, text in NODE.items()} | PROJECTS["uv"][0]
    assert world.project("shop", files).new("login").record["validationSummary"] == "2 tests passed"


def test_a_member_of_a_cargo_workspace_that_does_not_compile_has_not_passed(world, package_managers):
    member = {f"member/{name}": text.replace("shop", "member") for name, text in RUST.items()}
    top = {
        "Cargo.toml": RUST["Cargo.toml"] + '[workspace]\nmembers = ["member"]\n',
        ".gitignore": "target/\n",
    }
    login = world.project("shop", RUST | member | top).new("login", {"member/src/lib.rs": "not rust"})
    assert "could not compile `member`" in login.refuses("ready")


def test_an_agent_can_finish_where_prettier_checks_the_whole_folder(project, package_managers):
    settings = {"validation_command": f"{CLIENTS / 'prettier'} --check ."}
    login = project.agent("login", "echo 'const a = 1;' > a.js; woodlot ready", settings=settings)
    until(lambda: login.record["answer"], login.explain)
    assert login.record["answer"]["ok"], login.record["answer"]["text"]
    login.approve()
    assert "warning" not in login.output("merge")
