"""What is read from a test runner's output. The samples are cut from real runs."""

import pytest

from woodlot.model.checks.test_output import failed_tests, reports_failure

pytestmark = pytest.mark.quick

PYTEST = """\
test_a.py::T::test_a FAILED                                              [ 16%]
ERROR    shop.cart:cart.py:3 a line that a test logged
=========================== short test summary info ============================
FAILED test_a.py::T::test_a - AssertionError: None
SUBFAILED(i=1) test_a.py::T::test_c - AssertionError: None
FAILED test_a.py::test_p[a - b] - AssertionError: x - [y]
ERROR test_a.py::test_e
ERROR tests/test_broken.py
===================== 3 failed, 1 passed, 2 errors in 0.21s =====================
"""
UNITTEST = f"""\
{"=" * 70}
ERROR: test_b (test_a.T.test_b)
{"=" * 70}
FAIL: test_c (test_a.T.test_c) (i=1)
{"=" * 70}
FAIL: test_c (test_a.T.test_c) (i=2)
Ran 3 tests in 0.001s

FAILED (failures=2, errors=1)
"""
JEST = """\
FAIL j/a.test.js
  ● Console

  ● cart \u203a total \u203a adds tax (20%)

FAIL j/b.test.js
  ● Test suite failed to run

Summary of all failing tests
FAIL j/a.test.js
  ● cart \u203a total \u203a adds tax (20%)

Tests:       1 failed, 1 passed, 2 total
"""
VITEST = """\
 FAIL  v/b.test.mjs [ v/b.test.mjs ]
Error: Cannot find module './nope'
 FAIL  v/a.test.mjs > cart > total > adds tax (20%)
Error: no
      Tests  1 failed | 1 passed (2)
"""
MOCHA = """\
  1) top: level
  cart
    ✔ is fine
    total
      2) adds tax (20%)

  1 passing (5ms)
  2 failing

  1) top: level:
     Error: expected:

  2) cart
       total
         adds tax (20%):
     Error: no
"""
NODE_TAP = """\
    ok 1 - is fine
    not ok 2 - adds tax (20%)
      ---
      duration_ms: 0.4
      failureType: 'testCodeFailure'
      ...
not ok 1 - cart
  ---
  duration_ms: 3.2
  type: 'suite'
  failureType: 'subtestsFailed'
  ...
not ok 2 - later # TODO
# fail 1
"""
NODE_SPEC = """\
▶ cart
  ✖ adds tax (20%) (0.436425ms)
✖ cart (3.284049ms)
\u2139 fail 1

✖ failing tests:

test at n/a.test.js:2:68
✖ adds tax (20%) (0.436425ms)

test at n/a.test.js:4:1
✖ later (0.074021ms) # TODO
"""
CARGO = """\
test t::b ... ok
test t::c - should panic ... FAILED
t::a --- FAILED
test src/lib.rs - f (line 1) ... FAILED
test result: FAILED. 1 passed; 3 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
"""
GO = """\
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/x_y (0.00s)
        a_test.go:3: no
FAIL
FAIL\tshop\t0.002s
"""
FAILING_RUNS = {
    "pytest": (
        PYTEST,
        [
            "test_a.py::T::test_a",
            "test_a.py::T::test_c",
            "test_a.py::test_p[a - b]",
            "test_a.py::test_e",
            "tests/test_broken.py",
        ],
    ),
    "unittest": (UNITTEST, ["test_b (test_a.T.test_b)", "test_c (test_a.T.test_c)"]),
    "jest": (JEST, ["cart \u203a total \u203a adds tax (20%)", "j/b.test.js"]),
    "vitest": (VITEST, ["v/b.test.mjs", "v/a.test.mjs > cart > total > adds tax (20%)"]),
    "mocha": (MOCHA, ["top: level", "cart total adds tax (20%)"]),
    "node, as TAP": (NODE_TAP, ["adds tax (20%)"]),
    "node": (NODE_SPEC, ["adds tax (20%)"]),
    "cargo": (CARGO, ["t::c", "t::a", "src/lib.rs - f (line 1)"]),
    "go": (GO, ["TestA", "TestA/x_y"]),
}


@pytest.mark.parametrize("runner", FAILING_RUNS)
def test_a_failing_run_is_recognised_and_its_failed_tests_are_named(runner):
    output, names = FAILING_RUNS[runner]
    assert failed_tests(output) == names
    assert reports_failure(output)


def test_the_failures_of_several_runners_are_named_in_order():
    assert failed_tests(GO + VITEST + GO)[:3] == ["TestA", "TestA/x_y", "v/b.test.mjs"]


@pytest.mark.parametrize(
    "output",
    [
        "3 errors fixed in 0.2s",
        "1 passed, 2 errors ignored",
        "1 passed, 2 errors ignored in 0.2s",
        "12 files checked, 3 failed lookups retried in 1.5s",
        "  2 failing links were repaired",
        "Tests: 2 failed last week, out of 9 total",
        "test result: 2 errors were expected",
        "ERROR: could not reach the cache (retrying)",
        "2 passed, 1 xfailed, 1 rerun in 0.10s",
        "Ran 2 tests in 0.1s\n\nOK (expected failures=1)",
    ],
)
def test_other_talk_of_errors_is_not_a_failure(output):
    assert not reports_failure(output)
    assert failed_tests(output) == []


@pytest.mark.parametrize(
    "output",
    [
        "1 error in 0.02s",
        "=== 1 failed, 2 passed, 3 subtests passed in 61.20s (0:01:01) ===",
        "Test Suites: 1 failed, 1 passed, 2 total\nTests:       3 passed, 3 total",
        " Test Files  1 failed | 1 passed (2)\n      Tests  3 passed (3)",
        "FAIL\tshop/b [setup failed]\nok  \tshop\t0.002s",
    ],
)
def test_a_runners_failing_totals_are_a_failure(output):
    assert reports_failure(output)
