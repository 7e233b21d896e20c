"""Each test runner gives each test's result and the lines that ran, with no configuration.

One change to each project holds every mistake: it skips a test, breaks a function and edits its test to match, and
adds a function that no test runs. The test of that edit fails without the change, as an honest one would.
"""

import json
import os
import shutil

import pytest

from support.clients import CLIENTS
from support.evidence import PRICES, PYTEST, TESTS, UNITTEST, findings, shop, text_of
from support.requirements import find_or_skip
from support.world import CHECKOUT

JAVASCRIPT = """\
export function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0);
}

export function discounted(price, percent) {
  return (price * (100 - percent)) / 100;
}
"""
JAVASCRIPT_TESTS = """\
import assert from "node:assert";
import { describe, it } from "RUNNER";
import { discounted, total } from "./prices.js";

describe("prices", () => {
  it("adds up", () => {
    assert.equal(total([1, 2]), 3);
  });
  it("takes a discount (in %)", () => {
    assert.equal(discounted(200, 10), 180);
  });
});
"""
UNUSED_JAVASCRIPT = "\nexport function unused(price) {\n  return price.missing();\n}\n"


def assert_finds_every_mistake(feature, *, source, tests, unused_line, skipped, failing):
    evidence = feature.json("evidence")
    kinds = [(kind, path) for kind, path, _ in findings(evidence)]
    assert kinds[:2] == [("tests-no-longer-run", tests), ("old-tests-fail", tests)], evidence
    assert f"Skipped: {skipped}" in text_of(evidence, "tests-no-longer-run")
    assert failing in text_of(evidence, "old-tests-fail") and "180" in text_of(evidence, "old-tests-fail")
    counts = evidence["counts"]
    assert (counts["passedBefore"], counts["passed"], counts["failWithoutChange"]) == (2, 1, 1)

    if unused_line:
        assert kinds[2:] == [("lines-not-run", source)] and not evidence["notMeasured"], evidence
        assert unused_line in evidence["linesNotRun"][source]
        assert min(evidence["linesNotRun"][source]) >= unused_line - 1
    else:
        assert kinds[2:] == [] and [gap["kind"] for gap in evidence["notMeasured"]] == ["lines-not-run"]


@pytest.mark.parametrize("command", [f"PYTHONPATH=. {UNITTEST}", f"{PYTEST} -x"], ids=["unittest", "pytest"])
def test_python(project, command):
    shop(project, command)
    tests = TESTS.replace("180", "190").replace(
        "    def test_total", "    @unittest.skip('')\n    def test_total"
    )
    source = PRICES.replace("price * (100 - percent) // 100", "price - percent")
    source += "\n\ndef unused(price):\n    return price.missing()\n"
    feature = project.new("sale", {"prices.py": source, "tests/test_prices.py": tests})
    assert_finds_every_mistake(
        feature,
        source="prices.py",
        tests="tests/test_prices.py",
        unused_line=10,
        skipped="Prices > test_total",
        failing="Prices > test_discount",
    )


def as_commonjs(source):
    for module, names in (("@jest/globals", "{ describe, it }"), ("./prices.js", "{ discounted, total }")):
        source = source.replace(f'import {names} from "{module}"', f'const {names} = require("{module}")')
    source = source.replace('import assert from "node:assert"', 'const assert = require("node:assert")')
    if "export " in source:
        source = source.replace("export ", "") + "module.exports = { total, discounted };\n"
    return source


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("node:test", "node --test --test-reporter=spec"),
        ("vitest", f"NODE_OPTIONS=--no-warnings {CLIENTS}/vitest run --bail 1"),
        ("@jest/globals", f"{CLIENTS}/jest --coverage --coverageDirectory /tmp/unused"),
    ],
    ids=["node", "vitest", "jest"],
)
def test_javascript(project, world, runner, command):
    world.provide("node")
    is_jest = "jest" in runner
    convert = as_commonjs if is_jest else str
    manifest = {"type": "commonjs" if is_jest else "module", "jest": {"transform": {}}}
    tests = convert(JAVASCRIPT_TESTS.replace("RUNNER", runner))
    project.commit(
        {"package.json": json.dumps(manifest), "prices.js": convert(JAVASCRIPT), "prices.test.js": tests}
    )
    project.configure(validation_command=command, setup_script="", baseline_command="", evidence=True)

    source = JAVASCRIPT.replace("(price * (100 - percent)) / 100", "price - percent") + UNUSED_JAVASCRIPT
    tests = tests.replace("180", "190").replace('it("adds', 'it.skip("adds')
    feature = project.new("sale", {"prices.js": convert(source), "prices.test.js": tests})
    assert_finds_every_mistake(
        feature,
        source="prices.js",
        tests="prices.test.js",
        unused_line=10,
        skipped="prices > adds up",
        failing="prices > takes a discount (in %)",
    )


GO = """\
package shop

func Total(a, b int) int {
	return a + b
}

func Discounted(price, percent int) int {
	return price * (100 - percent) / 100
}
"""
GO_TESTS = """\
package shop

import "testing"

func TestTotal(t *testing.T) {
	if Total(1, 2) != 3 {
		t.Fail()
	}
}

func TestDiscount(t *testing.T) {
	t.Run("ten", func(t *testing.T) {
		if got := Discounted(200, 10); got != 180 {
			t.Errorf("got %d, not 180", got)
		}
	})
}
"""


@pytest.mark.toolchain
@pytest.mark.thorough
def test_go(project, world):
    world.provide("go", find_or_skip("go", f"{CHECKOUT}/.servers/bin"))
    cache = CHECKOUT / ".clients/cache/go"  # building the standard library takes a minute
    world.env |= {"GOCACHE": str(cache), "GOFLAGS": "-vet=off -trimpath", "CGO_ENABLED": "0"}
    project.commit(
        {"go.mod": "module example.com/shop\n\ngo 1.21\n", "shop.go": GO, "shop_test.go": GO_TESTS}
    )
    project.configure(setup_script="", baseline_command="", evidence=True, confine_writable=[f"{cache}/"])

    source = GO.replace("price * (100 - percent) / 100", "price - percent")
    source += "\nfunc Unused(price int) int {\n\treturn price / price\n}\n"
    tests = GO_TESTS.replace("180", "190").replace("\tif Total", "\tt.Skip()\n\tif Total")
    feature = project.new("sale", {"shop.go": source, "shop_test.go": tests})
    assert_finds_every_mistake(
        feature,
        source="shop.go",
        tests="shop_test.go",
        unused_line=12,
        skipped="TestTotal",
        failing="TestDiscount/ten",
    )


RUST = """\
pub fn discounted(price: u32, percent: u32) -> u32 {
    price * (100 - percent) / 100
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_off() {
        assert_eq!(super::discounted(200, 0), 200);
    }

    #[test]
    fn ten_off() {
        assert_eq!(super::discounted(200, 10), 180);
    }
}
"""


@pytest.mark.toolchain
def test_cargo_with_tests_in_the_source_file(project, world):
    world.env["PATH"] += f":{os.path.dirname(shutil.which('cargo'))}"
    world.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit({"Cargo.toml": manifest, "src/lib.rs": RUST, ".gitignore": "target\nCargo.lock\n"})
    project.configure(
        validation_command="cargo test -q --lib", setup_script="", baseline_command="", evidence=True
    )

    source = RUST.replace("price * (100 - percent) / 100", "price - percent").replace("180", "190")
    feature = project.new("sale", {"src/lib.rs": source.replace("#[test]", "#[test]\n    #[ignore]", 1)})
    assert_finds_every_mistake(
        feature,
        source="src/lib.rs",
        tests="src/lib.rs",
        unused_line=None,
        skipped="shop > tests > nothing_off",
        failing="shop > tests > ten_off",
    )


def test_a_doctest_that_was_edited_to_match_broken_code_is_found(project):
    docstring = '"""Halve a price in €.\n\n    >>> halved(200)\n    100\n    """'
    source = f"def halved(price):\n    {docstring}\n    return price // 2\n"
    project.commit({"prices.py": source})
    project.configure(validation_command=f"{PYTEST} --doctest-modules", evidence=True)
    broken = source.replace("// 2", "// 4").replace("100", "50")

    evidence = project.new("sale", {"prices.py": broken}).json("evidence")

    assert [(kind, path) for kind, path, _ in findings(evidence)] == [("old-tests-fail", "prices.py")]
    assert "halved" in text_of(evidence, "old-tests-fail")
