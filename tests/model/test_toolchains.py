import pytest

from woodlot.model.checks.test_output import summarize
from woodlot.model.checks.toolchains import Folder, detect

pytestmark = pytest.mark.quick

NODE = {"package.json": '{"scripts": {"test": "jest"}}'}
PYTEST = {"tests": "def test_it(): ..."}
PROJECT = '[project]\nname = "x"\n'


def folder(files, path="", installed=True):
    return Folder(
        path, files, files.get, files.__contains__, lambda word: word in str(files), lambda _: installed
    )


@pytest.mark.parametrize(
    ("files", "setup", "validation"),
    [
        ({"README.md": ""}, "", ""),
        (NODE, "npm install", "npm test"),
        (NODE | {"pnpm-lock.yaml": ""}, "pnpm install", "pnpm test"),
        (NODE | {"yarn.lock": ""}, "yarn install", "yarn test"),
        (NODE | {"bun.lock": ""}, "bun install", "bun run test"),
        (NODE | {"bun.lockb": "", "yarn.lock": ""}, "bun install", "bun run test"),
        ({"package.json": '\ufeff{"packageManager": "yarn@4.1.0"}'}, "yarn install", ""),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, "npm install", ""),
        ({"package.json": "[not json"}, "npm install", ""),
        ({"pyproject.toml": PROJECT}, "uv sync", ""),
        ({"pyproject.toml": PROJECT + "[tool.uv.workspace]"}, "uv sync --all-packages", ""),
        (
            {"pyproject.toml": "[tool.poetry.group.test]\noptional = true\n[tool.poetry.group.dev]"},
            "poetry install --with test",
            "",
        ),
        ({"Cargo.toml": "[workspace]\ndefault-members = ['a']"}, "cargo build", "cargo test"),
        ({"pyproject.toml": PROJECT} | PYTEST, "uv sync", "uv run --with pytest python -m pytest"),
        (
            {"pyproject.toml": PROJECT + '[dependency-groups]\ntests = ["pytest>=8"]\ndocs = []'} | PYTEST,
            "uv sync --group tests",
            "uv run python -m pytest",
        ),
        (
            {"pyproject.toml": PROJECT + '[project.optional-dependencies]\ntest = ["pytest"]'} | PYTEST,
            "uv sync --extra test",
            "uv run python -m pytest",
        ),
        (
            {"pyproject.toml": "[tool.poetry]\nname = 'x'"} | PYTEST,
            "poetry install",
            "poetry run python -m pytest",
        ),
        ({"pyproject.toml": PROJECT, "poetry.lock": ""}, "poetry install", ""),
        (
            {
                "pyproject.toml": PROJECT,
                "requirements": "",
                "requirements/tests.txt": "",
                "shop": "def test_it(): ...",
            },
            "uv sync",
            "uv run --with-requirements requirements/tests.txt --with pytest python -m pytest",
        ),
        ({"pyproject.toml": "[tool.ruff]"}, "", ""),
        ({"Cargo.toml": ""}, "cargo build", "cargo test"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        (NODE | {"Cargo.toml": ""}, "npm install && cargo build", "npm test && cargo test"),
    ],
)
def test_commands_follow_the_manifest_and_the_lock_file(files, setup, validation):
    assert detect(folder(files), []) == (setup, validation, "")


@pytest.mark.parametrize(
    ("lock_file", "script", "command"),
    [
        ("package-lock.json", "next dev", "npm run dev"),
        ("package-lock.json", "vite", 'npm run dev -- --port "$PORT"'),
        ("pnpm-lock.yaml", "tsc && DEBUG=1 astro dev", 'pnpm run dev --port "$PORT"'),
        ("yarn.lock", "vite build && node server.js", "yarn run dev"),
    ],
)
def test_a_dev_script_is_given_the_port_if_it_would_not_read_it(lock_file, script, command):
    manifest = f'{{"scripts": {{"dev": "{script}"}}}}'
    assert detect(folder({"package.json": manifest, lock_file: ""}), []).dev == command


def test_without_uv_a_python_project_gets_a_plain_venv():
    found = detect(
        folder({"pyproject.toml": PROJECT, "requirements-dev.txt": ""} | PYTEST, installed=False), []
    )
    assert found.setup.endswith(".venv/bin/pip install -r requirements-dev.txt -e . pytest")
    assert found.validation == ".venv/bin/python -m pytest"


def test_projects_one_folder_down_are_found_but_examples_and_workspace_members_are_not():
    below = [folder(NODE, "web app"), folder(NODE, "examples"), folder({"Cargo.toml": ""}, "member")]
    assert detect(folder({"Cargo.toml": ""}), below).setup == "(cd 'web app' && npm install) && cargo build"


@pytest.mark.parametrize(
    ("output", "passed", "summary"),
    [
        ("===== 47 passed, 2 skipped, 1 warning in 61.20s (0:01:01) =====", True, "47 tests passed"),
        ("1 passed in 0.01s", True, "1 test passed"),
        ("=== 2 failed, 45 passed, 1 error in 1.2s ===", False, "3 tests failed, 45 passed"),
        (
            "Test Suites: 3 passed, 3 total\nTests:       1 skipped, 47 passed, 48 total",
            True,
            "47 tests passed",
        ),
        (" Test Files  3 passed (3)\n      Tests  47 passed (47)", True, "47 tests passed"),
        ("      Tests  1 failed | 46 passed (47)", False, "1 test failed, 46 passed"),
        (
            "test result: ok. 40 passed; 0 failed; finished in 0.1s\ntest result: ok. 7 passed; 0 failed",
            True,
            "47 tests passed",
        ),
        (
            "--- PASS: TestA (0.00s)\n    --- PASS: TestA/x (0.00s)\n--- PASS: TestB (0.00s)\nok  \tshop\t0.1s",
            True,
            "2 tests passed",
        ),
        (
            "ok  \tshop/a\t0.1s\n?   \tshop/b\t[no test files]\nok  \tshop/c\t(cached)",
            True,
            "tests passed in 2 packages",
        ),
        ("Ran 5 tests in 0.001s\n\nOK (skipped=1)", True, "4 tests passed"),
        ("3 passed in 1s\n  4 passing (9ms)", True, "7 tests passed"),
        ("# tests 222\n# pass  222", True, "222 tests passed"),
        ("we passed 3 cars", True, "passed"),
        ("47 passed in 1s\nlint: error", False, "failed"),
    ],
)
def test_a_runners_output_becomes_a_few_words(output, passed, summary):
    assert summarize(output, passed=passed) == summary


def test_a_check_of_the_persons_own_finds_pytest_installed():
    top = folder({"pyproject.toml": PROJECT} | PYTEST)._replace(own_check=True)
    assert detect(top, []).setup == "uv sync && uv pip install pytest"
