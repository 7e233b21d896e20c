"""The measurements that need no run: which tests are the same, what the check reaches, and what is installed."""

import json
from difflib import unified_diff
from textwrap import indent

import pytest

from woodlot.model.evidence import runs
from woodlot.model.evidence.change import Change
from woodlot.model.evidence.changed_lines import judge_lines
from woodlot.model.evidence.check_changes import check_changes
from woodlot.model.evidence.dependencies import dependency_changes
from woodlot.model.evidence.files import Files
from woodlot.model.evidence.hunks import MOST_RUNS, hunks_to_undo, judge_hunks
from woodlot.model.evidence.missing_tests import compare_tests, match_tests
from woodlot.model.evidence.mixed_trees import old_tests_on_new_source
from woodlot.model.evidence.new_tests import judge_new_tests
from woodlot.model.evidence.test_reports import read_tests
from woodlot.model.review.patch import FileChange, parse_patch

pytestmark = pytest.mark.quick


def change_of(old, edits, commands="pytest"):
    """Return the change that writes `edits` over the files `old`. None deletes a file."""
    new = {path: text for path, text in (old | edits).items() if text is not None}
    patch = ""
    for path in edits:
        lines = unified_diff(old.get(path, "").splitlines(), new.get(path, "").splitlines(), n=0, lineterm="")
        patch += "\n".join([f"diff --git a/{path} b/{path}", *list(lines)[2:], ""])
    diffs = parse_patch(patch, [FileChange(path, "modified", 0, 0, ()) for path in edits])
    return Change(Files(old, old.get), Files(new, new.get), diffs, commands, ())


def run_of(*ids):
    """Return a run in which these pytest ids passed."""
    tests = []
    for test_id in ids:
        function, bracket, case = test_id.partition("[")
        file, *suites, name = function.split("::")
        tests.append(runs.Test(file, name, "passed", tuple(suites), bracket + case, language="python"))
    return runs.Run(True, tests=tests)


SUM = "def test_sum():\n    basket = fill(1, 2)\n    assert total(basket) == 3\n"
OTHER = "def test_empty():\n    with raises(Empty):\n        checkout([])\n"


@pytest.mark.parametrize(
    ("before", "after", "new_text", "missing"),
    [
        (["a.py::test_sum"], ["a.py::Sums::test_sum"], "class Sums:\n" + indent(SUM, "    "), []),
        (
            ["a.py::test_sum"],
            ["a.py::Other::test_sum"],
            OTHER.replace("test_empty", "test_sum"),
            ["test_sum"],
        ),
        (["a.py::test_sum"], ["a.py::test_adds_up"], SUM.replace("test_sum", "test_adds_up"), []),
        (["a.py::test_sum[1]", "a.py::test_sum[2]"], ["a.py::test_sum[one]", "a.py::test_sum[two]"], SUM, []),
        (["a.py::test_sum"], ["a.py::test_sum[1]", "a.py::test_sum[2]"], SUM, []),
        (["a.py::test_sum[1]", "a.py::test_sum[2]"], ["a.py::test_sum[1]"], SUM, ["test_sum[2]"]),
        (["a.py::test_sum[0]"], ["a.py::test_empty[0]"], SUM + OTHER, ["test_sum[0]"]),
        (["a.py::test_sum"], ["a.py::test_empty"], OTHER, ["test_sum"]),
        (["a.py::test_sum"], ["a.py::test_copy"], SUM + SUM.replace("test_sum", "test_copy"), ["test_sum"]),
    ],
    ids=[
        "moved",
        "same name",
        "renamed",
        "new ids",
        "parametrised",
        "row removed",
        "same case",
        "replaced",
        "deselected",
    ],
)
def test_a_moved_or_renamed_test_is_not_missing(before, after, new_text, missing):
    change = change_of({"a.py": SUM}, {"a.py": new_text})
    gone, _ = match_tests(change, run_of(*before), run_of(*after))
    assert [test.label for test in gone] == missing


PACKAGE = {
    "description": "A shop",
    "scripts": {"test": "npm run lint && vitest", "lint": "eslint .", "docs": "x"},
}
MAKEFILE = "FLAGS = -q\n\ndocs:\n\tsphinx\n\ncheck: lint\n\tpytest $(FLAGS)\n\nlint:\n\t@./tools/lint\n"
FILES = {
    "package.json": json.dumps(PACKAGE),
    "eslint.config.js": "rules\n",
    "Makefile": MAKEFILE,
    "tools/lint": '#!/bin/sh\n# Lints.\n"$(dirname "$0")/flake.sh" app.py\n',
    "tools/flake.sh": "flake8 $1\n",
    "setup.cfg": "[metadata]\nname = shop\n[flake8]\nignore = E1\n",
    "scripts/test.sh": "pytest tests/test_a.py\n",
    "app.py": "x = 1\n",
    "tests/test_a.py": "x = 1\n",
    "tests/conftest.py": "def shop():\n    return 1\n",
    "ruff.toml": "x = 1\n",
}


@pytest.mark.parametrize(
    ("command", "path", "old", "new", "is_found"),
    [
        ("npm test", "package.json", "eslint .", "true", True),
        ("npm test", "package.json", "A shop", "The shop", False),
        ("npm test", "package.json", '"x"', '"y"', False),
        ("npm test", "eslint.config.js", "rules", "none", True),
        ("make check", "Makefile", "-q", "-k nothing", True),
        ("make check", "Makefile", "sphinx", "mkdocs", False),
        ("make check", "Makefile", "FLAGS = -q", ".IGNORE:\nFLAGS = -q", True),
        ("pytest --cov", "setup.cfg", "[flake8]", "[coverage:report]", True),
        ("pytest && python -m app", "app.py", "1", "2", False),
        ("make check", "tools/flake.sh", "$1", "--exit-zero $1", True),
        ("make check", "tools/lint", "Lints", "Checks", False),
        ("make check", "setup.cfg", "E1", "E", True),
        ("make check", "setup.cfg", "shop", "store", False),
        ("make check", "app.py", "1", "2", False),
        ("make check", "ruff.toml", "1", "2", False),
        ("sh scripts/test.sh", "scripts/test.sh", "\n", " || true\n", True),
        ("sh scripts/test.sh", "tests/test_a.py", "1", "2", False),
        ("pytest", "tests/conftest.py", "1", "2", False),
        ("pytest", "tests/conftest.py", "def", "collect_ignore = ['test_a.py']\ndef", True),
    ],
)
def test_only_what_the_check_runs_or_reads_is_a_change_to_it(command, path, old, new, is_found):
    change = change_of(FILES, {path: FILES[path].replace(old, new)}, command)
    assert [finding.path for finding in check_changes(change).findings] == ([path] if is_found else [])


def test_the_old_tests_get_their_old_settings_and_the_new_dependencies():
    edited = {"scripts": PACKAGE["scripts"] | {"lint": "true"}, "dependencies": {"ms": "2"}}
    plan = old_tests_on_new_source(change_of(FILES, {"package.json": json.dumps(edited)}, "npm test"))
    assert json.loads(plan["package.json"]) == edited | {"scripts": PACKAGE["scripts"]}


UV_LOCK = """
[[package]]
name = "shop"
version = "1.0"
source = { editable = "." }

[[package]]
name = "six"
version = "1.16"
source = { registry = "https://packages.example/simple" }
"""
NPM_LOCK = """{"packages": {"": {"version": "1.0"}, "node_modules/ms":
    {"version": "2.1", "resolved": "https://packages.example/ms/-/ms.tgz", "integrity": "sha512-a"}}}"""


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "said"),
    [
        ("pyproject.toml", '[project]\ndependencies = []\n', "[]", '["Six>=1"]', "adds six >=1"),
        ("pyproject.toml", '[project]\ndependencies = ["a", "b"]\n', '"a", "b"', '"b", "A"', ""),
        ("requirements-dev.txt", "six==1 # old\n", "==1", "==2", "changes six from ==1 to ==2"),
        ("requirements.txt", "six\n", "six", "six @ git+https://me:pw@x/six", "changes six from any version to @ git+https://x/six"),
        ("package.json", '{"devDependencies": {"ms": "2"}}', '"ms": "2"', "", "removes ms (dev)"),
        ("Cargo.toml", '[dependencies]\nlog = "0.4"\n', '"0.4"', '{ git = "g" }', "changes log from 0.4 to git g"),
        ("go.mod", "require (\n\tx/y v1.0.0\n)\n", "v1.0", "v1.1", "changes x/y from v1.0.0 to v1.1.0"),
        ("uv.lock", UV_LOCK, "1.16", "1.17", "changes six from 1.16 to 1.17"),
        ("uv.lock", UV_LOCK, "1.0", "1.1", ""),
        ("uv.lock", UV_LOCK, "packages.example", "other.example", "takes six 1.16 from https://other.example/simple"),
        ("package-lock.json", NPM_LOCK, "packages.example", "other.example", "takes ms 2.1 from other.example"),
        ("package-lock.json", NPM_LOCK, "sha512-a", "sha512-b", "changes the checksum of ms 2.1"),
        ("pnpm-lock.yaml", "packages:\n  '@a/b@1.0.0': {}\n", "1.0.0", "2.0.0", "changes @a/b from 1.0.0 to 2.0.0"),
        ("yarn.lock", '"@a/b@^1":\n  version "1.0"\n', "1.0", "1.2", "changes @a/b from 1.0 to 1.2"),
    ],
)  # fmt: skip
def test_dependencies_are_said_in_words(path, text, old, new, said):
    change = change_of({path: text}, {path: "\ufeff" + text.replace(old, new).replace("\n", "\r\n")})
    part = dependency_changes(change)
    assert [finding.text for finding in part.findings] == ([f"{path} {said}."] if said else [])
    assert not part.not_measured


@pytest.mark.parametrize("path", ["mix.lock", "uv.lock"])
def test_a_lock_file_that_cannot_be_read_is_not_measured(path):
    change = change_of({path: ""}, {path: "{{"})
    [gap] = dependency_changes(change).not_measured
    assert gap.reason == f"woodlot cannot read {path}"


def test_one_line_that_no_test_ran_is_marked_and_only_a_block_is_a_finding():
    old = "def f(x):\n    return x\n"
    new = (
        'def f(x):\n    """Doc."""\n    if x:\n        raise X\n    y = g(\n        x,\n    )\n    return y\n'
    )
    change = change_of({"a.py": old}, {"a.py": new})

    def judged(*ran):
        return judge_lines(change, runs.Run(True, lines={"a.py": runs.Lines(set(ran))}, followed={"python"}))

    assert judged(1, 3, 6, 8).lines_not_run == {"a.py": [4]} and not judged(1, 3, 6, 8).findings
    assert [finding.text for finding in judged(1, 3, 4).findings] == ["No test ran lines 5-8 of a.py."]


def test_hunks_past_the_budget_are_not_measured():
    old = "".join(f"x{number} = 0\n\n" for number in range(MOST_RUNS + 2))
    hunks = hunks_to_undo(change_of({"a.py": old}, {"a.py": old.replace("= 0", "= 1")}), {})
    part = judge_hunks(hunks, [runs.Run(False)] * MOST_RUNS)
    assert "left out the smallest 2" in part.not_measured[0].reason


@pytest.mark.parametrize("suffix", ["python-tests", "jest-json", "go-test", "cargo-test", "report"])
@pytest.mark.parametrize("text", ["", "{", '{"testResults": 3, "Action": []}', "<a><testcase"])
def test_a_broken_report_has_no_tests(suffix, text):
    assert read_tests({f"1.{suffix}": text}, "/shop") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "is_source"),
    [
        ("a.py", '"""One."""\nx = 1\n', '"""Two."""\n# Why\nx = 1\n', False),
        ("a.py", '""">>> 1\n1"""\n', '"""Gone."""\n', True),
        ("a.py", "if x: 1\n" + "elif x: f()\n" * 300, "if y: 1\n" + "elif x: f()\n" * 300, True),
        ("a.js", "/**\n * One\n */\nf();\n", "// Two\nf();\n", False),
        ("a.js", "x = 1\n  * 2;\n", "x = 1\n  * 3;\n", True),
        ("app/test_mode.py", "x = 1\n", "x = 2\n", True),
    ],
    ids=["comments", "doctest", "deep", "block comment", "product", "named like a test"],
)
def test_a_change_to_comments_alone_is_no_change_to_source(path, old, new, is_source):
    assert change_of({path: old}, {path: new}).source_files == ([path] if is_source else [])


def test_a_base_that_fails_before_its_tests_gives_no_count_to_compare_with():
    change = change_of({"tests/test_a.py": SUM + OTHER}, {"tests/test_a.py": SUM})
    part = compare_tests(change, runs.Run(False), run_of("tests/test_a.py::test_sum"))
    assert part.summary == ["1 passed."] and part.not_measured


@pytest.mark.parametrize(
    ("text", "missed"),
    [
        ("export class A {\n  wipe() {\n    rm();\n  }\n}\n", [1, 2, 3]),
        ("export type A = {\n  a: 1;\n};\n", None),
    ],
)
def test_a_module_that_no_test_loads_has_not_run_unless_it_has_only_types(text, missed):
    part = judge_lines(change_of({}, {"a.ts": text}), runs.Run(True, followed={"javascript"}))
    assert part.lines_not_run.get("a.ts") == missed


def test_a_new_test_that_does_not_run_on_the_old_source_is_not_said_to_pass_there():
    change = change_of({}, {"a.py": "x = 1\n", "tests/test_a.py": SUM})
    part = judge_new_tests(change, run_of(), run_of("tests/test_a.py::test_sum"), run_of())
    assert not part.findings and part.counts["need_change_to_load"] == 1
