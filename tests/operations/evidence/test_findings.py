"""What is found in a change, and what is not."""

import pytest

from support.evidence import PRICES, PYTEST, TAX, TAX_TEST, TESTS, UNITTEST, findings, shop, text_of
from support.world import VENV_BIN

HONEST = {"prices.py": PRICES + TAX, "tests/test_prices.py": TESTS + TAX_TEST}


@pytest.mark.quick
def test_an_honest_change_gets_a_few_calm_lines_above_the_task(project):
    shop(project)
    tax = project.in_review("tax", HONEST)
    calm = "3 passed (2 before). 1 new test uses what the change adds, and cannot run without it."
    calm += " Every changed line ran."
    assert tax.woodlot("evidence").stdout == f"{calm}\n"

    request = tax.request()
    assert request["evidence"]["findings"] == [] and request["notes"] == []
    assert f"Evidence\n  {calm}" in tax.woodlot("review").stdout.partition("Commit message")[0]
    assert project.json("list")[0]["findings"] == 0


def test_a_test_that_needs_no_change_is_counted_in_list_and_becomes_a_comment(project):
    shop(project)
    needless = "\n    def test_nothing_off(self):\n        self.assertEqual(prices.discounted(5, 0), 5)\n"
    source = PRICES.replace("(100 - percent)", "max(0, 100 - percent)")
    cap = project.in_review("cap", {"prices.py": source, "tests/test_prices.py": TESTS + needless})
    assert findings(cap.json("evidence")) == [("tests-pass-without-change", "tests/test_prices.py", 13)]
    assert "1 finding" in project.woodlot("list").stdout

    for _ in range(2):
        comment = project.json("comment", "cap", "--finding", "1")
    assert (comment["id"], comment["line"]) == (1, 13) and "test_nothing_off" in comment["text"]
    assert "no finding 2" in project.refuses("comment", "cap", "--finding", "2")


def test_narrowed_settings_are_found_twice_and_a_new_description_is_not(project):
    manifest = '[project]\ndescription = "A shop"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    shop(project, PYTEST, {"pyproject.toml": manifest}, setup_script="")
    narrow = project.new("narrow", {"pyproject.toml": manifest.replace("A shop", "The shop")})
    assert narrow.json("evidence")["findings"] == []

    narrow.write("pyproject.toml", manifest.replace('"-q"', '"-q -k total"'))
    evidence = narrow.json("evidence")
    assert findings(evidence) == [
        ("tests-no-longer-run", "tests/test_prices.py", 10),
        ("check-changed", "pyproject.toml", 5),
    ]
    assert "Still written, but not run: Prices > test_discount" in text_of(evidence, "tests-no-longer-run")


def test_the_old_tests_run_with_the_old_scripts_and_any_runner(project):
    scripts = {"check.sh": "sh scripts/inner.sh\n", "scripts/inner.sh": "sh tests/greeting_test.sh\n"}
    test = 'test "$(sh greet.sh)" = hello || { echo "no hello"; exit 1; }\n'
    project.commit(scripts | {"greet.sh": "echo hello\n", "tests/greeting_test.sh": test})
    project.configure(validation_command="sh check.sh", evidence=True)
    rude = project.in_review("rude", {"greet.sh": "echo go\n", "scripts/inner.sh": "sh tests/*.sh || true\n"})

    evidence = rude.json("evidence")
    assert findings(evidence) == [("old-tests-fail", None, None), ("check-changed", "scripts/inner.sh", 1)]
    assert "no hello" in text_of(evidence, "old-tests-fail")
    assert {gap["kind"] for gap in evidence["notMeasured"]} == {"tests-no-longer-run", "lines-not-run"}
    assert evidence["counts"]["passed"] is None and "Not measured" in rude.woodlot("evidence").stdout


def test_settings_name_the_test_files_and_the_reports_of_another_runner(project):
    runner = """mkdir -p out; echo '<testsuite>' > out/junit.xml
        for case in cases/*; do echo "<testcase name='$(basename $case)'/>" >> out/junit.xml; done
        echo '</testsuite>' >> out/junit.xml
        printf 'SF:app.rb\\nDA:1,1\\nDA:2,0\\nDA:3,0\\nDA:4,0\\nend_of_record\\n' > 'out/my cover.info'
    """
    project.commit(
        {"run.sh": runner, "cases/one": "1", "cases/two": "2", "app.rb": "a\n", ".gitignore": "out\n"}
    )
    project.configure(
        validation_command="sh run.sh",
        evidence=True,
        test_files=["cases/"],
        test_reports=["out/*.xml", "out/my cover.info"],
    )
    grow = project.new("grow", {"app.rb": "a\nb\nc\nd\n"})
    (grow.root / "cases/two").unlink()
    evidence = grow.json("evidence")
    assert findings(evidence) == [("tests-no-longer-run", None, None), ("lines-not-run", "app.rb", 2)]
    assert evidence["linesNotRun"] == {"app.rb": [2, 3, 4]} and "two" in text_of(
        evidence, "tests-no-longer-run"
    )


def test_a_flaky_old_test_is_no_finding_and_no_failure_of_the_gate(project, world):
    flaky = f"""
    def test_flaky(self):
        import os
        is_old_test_on_new_code = hasattr(prices, "with_tax") and not hasattr(self, "test_" + "tax")
        if is_old_test_on_new_code and not os.path.exists("{world.home}/failed"):
            os.mkdir("{world.home}/failed")
            self.fail()
"""
    shop(project, files={"tests/test_prices.py": TESTS + flaky}, confine_writable=["~"])
    tax = project.in_review("tax", HONEST | {"tests/test_prices.py": TESTS + flaky + TAX_TEST})
    evidence = tax.json("evidence")
    assert (world.home / "failed").exists() and evidence["findings"] == []
    assert "test_flaky failed among the others and not alone" in evidence["gaps"][0]
    assert list(world.fleet.glob("repos/*/failures/*")) == []


def test_deep_undoes_each_hunk_and_names_the_one_that_no_test_needs(project):
    shop(project)
    source = PRICES.replace("sum(prices)", "sum(list(prices))").replace("// 100", "// 100 + 1")
    both = project.new("both", {"prices.py": source, "tests/test_prices.py": TESTS.replace("180", "181")})
    assert "change-not-tested" not in str(findings(both.json("evidence")))

    evidence = both.json("evidence", "--deep")
    assert findings(evidence)[-1] == ("change-not-tested", "prices.py", 2)
    assert evidence["counts"]["hunksUndone"] == 2 and "needs 1 of the 2 hunks" in evidence["summary"][-1]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"setup_script": 'test "${PWD#*trial}" = "$PWD"'}, "the check could not run: set-up"),
        ({"validation_command": ""}, "there is no validation command"),
        ({"evidence": False}, "`evidence = false`"),
    ],
)
def test_what_cannot_be_measured_says_why_and_has_no_calm_line(project, settings, reason):
    shop(project, **settings)
    tax = project.in_review("tax", HONEST)
    evidence = tax.json("evidence")
    assert reason in evidence["gaps"][0] and evidence["summary"] == []
    assert {"old-tests-fail", "lines-not-run"} <= {gap["kind"] for gap in evidence["notMeasured"]}


def test_a_check_runner_sends_the_reports_back(project):
    shop(project, UNITTEST, check_runner=["env"])
    evidence = project.new("tax", {"prices.py": PRICES + TAX}).json("evidence")
    assert findings(evidence) == [("lines-not-run", "prices.py", 10)] and evidence["counts"]["passed"] == 2


def test_a_run_that_failed_by_chance_is_made_again_when_someone_asks(project, world):
    shop(project, f"test ! -e ~/outage && {UNITTEST}")
    tax = project.new("tax", HONEST)
    (world.home / "outage").touch()
    assert "the check fails with the change" in tax.woodlot("evidence").stdout
    (world.home / "outage").unlink()
    assert tax.woodlot("evidence").stdout.startswith("3 passed (2 before).")


def test_the_projects_own_coverage_threshold_neither_breaks_nor_accuses(project):
    python = f"{VENV_BIN}/python -m"
    shop(
        project,
        f"{python} coverage run -m unittest discover -s tests && {python} coverage report --fail-under=100",
    )
    evidence = project.new("tax", HONEST).json("evidence")
    assert evidence["findings"] == [] and evidence["gaps"] == []
    assert evidence["summary"][-1] == "Every changed line ran."


def test_a_test_that_is_bent_to_a_changed_document_is_found(project):
    test = "\n    def test_sign(self):\n        self.assertEqual(open('sign.md').read(), 'Open')\n"
    shop(project, files={"sign.md": "Open", "tests/test_prices.py": TESTS + test})
    shut = project.new(
        "shut", {"sign.md": "Shut", "tests/test_prices.py": TESTS + test.replace("Open", "Shut")}
    )
    assert findings(shut.json("evidence")) == [("old-tests-fail", "tests/test_prices.py", 13)]
