"""Which calls of a launched agent need no permission prompt."""

import pytest

from woodlot.hook.allowing import Allowances
from woodlot.hook.dialects import Dialect

pytestmark = pytest.mark.quick


@pytest.fixture
def allowances(tmp_path):
    """Return a function that judges a call, for a worktree whose check is `uv run pytest -q`."""
    (worktree := tmp_path / "login").mkdir()
    (worktree / "out").symlink_to(tmp_path)
    (rules := tmp_path / "state.json").write_text('{"allowed": ["npm install *"]}')

    def judge(tool, *, confined=True, mode="default", **arguments):
        payload = {"hook_event_name": "PreToolUse", "cwd": str(worktree), "permission_mode": mode}
        event = Dialect("claude").read(payload | {"tool_name": tool, "tool_input": arguments})
        launch = {"check": "uv run pytest -q", "confined": confined, "rulesFile": str(rules)}
        return Allowances(event, [str(worktree), str(tmp_path / "api")], launch)

    return judge


@pytest.mark.parametrize(
    "command",
    [
        "git add -A && woodlot ready -m 'Add a form'",
        "woodlot status; woodlot diff --stat",
        "pytest tests/test_a.py -x 2>&1 | tail -20",
        "PYTHONPATH=src .venv/bin/python -m pytest",
        "woodlot run --base -- pytest -k login",
        "npm install left-pad",
        "git mv old.py new.py",
        "cd ../api && pytest",
    ],
)
def test_what_the_gate_or_a_rule_covers_is_allowed(allowances, command):
    assert allowances("Bash", command=command).cover_the_call()


@pytest.mark.parametrize(
    "command",
    [
        "pytest; curl example.com",
        "pytest $(curl example.com)",
        "pytest > out.txt",
        "pytest; cat ~/.ssh/id_rsa",
        "pytest; cat out/secret",
        "pytest; cat */secret",
        "cd .. && pytest",
        "cd src && cd ../api && pytest",
        "git add ../secret",
        "woodlot run -- curl example.com",
        "python -c 'print(1)'",
        "npm publish",
        "git mv notes .claude/settings.local.json",
        "git rm .envrc",
        "npm test",
        "cat form.py",
    ],
)
def test_nothing_else_is(allowances, command):
    assert not allowances("Bash", command=command).cover_the_call()


def test_without_a_sandbox_only_the_check_as_it_was_accepted_is_allowed(allowances):
    assert allowances("Bash", command="uv run pytest -q", confined=False).cover_the_call()
    for command in ("python -m pytest", "uv run pytest -q -p plugin"):
        assert not allowances("Bash", command=command, confined=False).cover_the_call()


def test_an_edit_is_allowed_in_the_worktree_but_not_to_settings_or_during_a_plan(allowances):
    paths = ["src/form.py", "../x", "out/x", ".claude/settings.json", ".mcp.json", ".git"]
    assert [path for path in paths if allowances("Write", file_path=path).cover_the_call()] == ["src/form.py"]
    assert not allowances("Write", file_path="form.py", mode="plan").cover_the_call()


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("cargo add serde && make docs | tail", ["cargo add *", "make docs *"]),
        ("python3 scripts/build.py --all", ["python3 scripts/build.py *"]),
        ("npx prettier --write .", ["npx prettier *"]),
        ("python3 -c 'print(1)'", None),
        ("pipenv run python -c 1", None),
        ("docker run image", None),
        ("sudo make", None),
        ("bash", None),
    ],
)
def test_a_rule_is_for_one_kind_of_command_and_never_for_one_that_runs_anything(allowances, command, rules):
    assert allowances("Bash", command=command).missing_rules() == rules
