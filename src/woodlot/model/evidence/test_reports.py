"""Reading each test's result from a test runner's report. A report is the project's output, and may hold anything."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace

from woodlot.model.evidence.runs import Language, Outcome, Test
from woodlot.model.text import plain, shortened

_MESSAGE_LINES = 6
_JEST_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_GO_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CARGO_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CARGO_TARGET = r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*/(\w+)-\w+\)|Doc-tests (\S+))$"


def read_tests(reports: Mapping[str, str], root: str) -> list[Test]:
    """Return the tests in a run's reports, which are given by file name. `root` is the checkout that it ran in."""
    tests: list[Test] = []
    for name, text in sorted(reports.items()):
        stem, _, suffix = name.rpartition(".")
        with suppress(ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError):
            if suffix == "python-tests":
                tests += _probe_tests(text, "python")
            elif suffix == "node-tests":
                tests += _probe_tests(text, "javascript")
            elif suffix == "jest-json":
                tests += _jest_tests(text)
            elif suffix == "go-test":
                tests += _go_tests(text, go_modules(reports.get(f"{stem}.go-modules", "")))
            elif suffix == "cargo-test":
                tests += _cargo_tests(text)

    junit_reports = [text for name, text in reports.items() if name.endswith(".report")]
    if not tests:  # otherwise the same tests would count twice
        tests = [test for text in junit_reports for test in _junit_tests(text)]
    tidied = [_tidied(test, root) for test in tests]
    return [test for test in tidied if not test.file.startswith("../")]


def _tidied(test: Test, root: str) -> Test:
    """Return a test without the checkout's path, which differs between runs, and with a short message."""

    def without_root(text: str) -> str:
        return text.replace(f"{root}/", "").replace(root, ".")

    lines = [line.rstrip() for line in plain(without_root(test.message)).split("\n")]
    wanted = [line for line in lines if line and not re.match(r"\s+at \S", line)]  # without a stack trace
    return replace(
        test,
        file=os.path.relpath(os.path.join(root, test.file), root),
        name=without_root(test.name),
        case=without_root(test.case),
        message="\n".join(shortened(line, 200) for line in wanted[:_MESSAGE_LINES]),
    )


def json_lines(text: str) -> Iterator[Any]:
    """Yield the value on each line that is a JSON object."""
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):  # a process was killed while it wrote
                yield json.loads(line)


def _probe_tests(text: str, language: Language) -> list[Test]:
    """Read what woodlot's own reporters for pytest, unittest and node:test write."""
    return [msgspec.convert(row | {"language": language}, Test) for row in json_lines(text)]


def _jest_tests(text: str) -> Iterator[Test]:
    """Read the JSON report of jest, which vitest writes too."""
    for file in json.loads(text)["testResults"]:
        results = file["assertionResults"]
        for result in results:
            yield Test(
                file["name"],
                result["title"],
                _JEST_OUTCOMES.get(result["status"], "skipped"),
                suites=tuple(filter(None, result["ancestorTitles"])),
                message="\n".join(result.get("failureMessages") or []),
                language="javascript",
            )
        if file["status"] == "failed" and not any(result["status"] == "failed" for result in results):
            message = re.sub(r"^.*Test suite failed to run", "", plain(file["message"])).strip()
            yield Test(file["name"], "", "unloadable", message=message, language="javascript")


def go_modules(listing: str) -> dict[str, str]:
    """Return each module's folder by its import path, from a line of `PATH FOLDER` for each."""
    return dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)


def go_path(import_path: str, modules: Mapping[str, str]) -> str:
    """Return the folder or the file that an import path names."""
    for module in sorted(modules, key=len, reverse=True):
        if f"{import_path}/".startswith(f"{module}/"):
            return modules[module] + import_path.removeprefix(module)
    return import_path


def _go_tests(text: str, modules: Mapping[str, str]) -> Iterator[Test]:
    """Read the events of `go test -json`. A test with subtests counts only if it alone failed."""
    outputs: dict[tuple[str, str], list[str]] = {}
    outcomes: dict[tuple[str, str], Outcome] = {}
    for event in json_lines(text):
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0].removesuffix("_test")
        key = (package, event.get("Test", ""))
        if event["Action"] in _GO_OUTCOMES:
            outcomes[key] = _GO_OUTCOMES[event["Action"]]
        elif not re.match(r"\s*(===|---|#|FAIL\b)", event.get("Output", "#")):
            outputs.setdefault(key, []).append(event["Output"].strip())

    parents = set()
    parents_of_failures = set()
    for (package, name), outcome in outcomes.items():
        if name:
            parent = (package, name.rpartition("/")[0])
            parents.add(parent)
            if outcome == "failed":
                parents_of_failures.add(parent)

    for key, outcome in outcomes.items():
        package, name = key
        has_own_failure = outcome == "failed" and key not in parents_of_failures
        if (key in parents or not name) and not has_own_failure:
            continue
        function, slash, subtest = name.partition("/")
        yield Test(
            go_path(package, modules),
            function,
            outcome if name else "unloadable",
            case=slash + subtest,
            message="\n".join(outputs.get(key, [])) if outcome == "failed" else "",
            language="go",
        )


def _cargo_tests(text: str) -> Iterator[Test]:
    """Read what `cargo test` prints, as its report in JSON is not stable."""
    build_output, *parts = re.split(_CARGO_TARGET, text)
    build_error = re.search(r"(?m)^(error(?:\[\w+\])?: .*)\n +--> ([^:\n]+)", build_output)
    if build_error and not parts:
        yield Test(build_error[2], "", "unloadable", message=build_error[1], language="rust")

    for start in range(0, len(parts), 4):
        file, target, documented_crate, output = parts[start : start + 4]
        messages = dict(
            re.findall(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^note: |^---- |^failures:)", output)
        )
        for name, result in re.findall(r"(?m)^test (.+?) \.\.\. (ok|FAILED|ignored)", output):
            name = name.removesuffix(" - should panic")
            outcome = _CARGO_OUTCOMES[result]
            message = messages.get(name, "")
            if documented_crate:
                source, _, item = re.sub(r" ?\(line \d+\).*", "", name).partition(" -")
                yield Test(source, item.strip(), outcome, ("doc",), message=message, language="rust")
            else:
                *modules, function = name.split("::")
                yield Test(file, function, outcome, (target, *modules), message=message, language="rust")


def _junit_tests(text: str) -> list[Test]:
    """Read a JUnit XML report. Any other text has no tests."""
    try:
        cases = ElementTree.fromstring(text).iter("testcase")
    except ElementTree.ParseError:
        return []

    tests = []
    for case in cases:
        problems = [*case.findall("failure"), *case.findall("error")]
        outcome: Outcome = "passed"
        message = ""
        if problems:
            outcome = "failed"
            message = problems[0].get("message") or problems[0].text or ""
        elif case.find("skipped") is not None:
            outcome = "skipped"
        name, bracket, parameters = case.get("name", "").partition("[")
        suites = (case.attrib["classname"],) if case.get("classname") else ()
        tests.append(Test(case.get("file", "."), name, outcome, suites, bracket + parameters, message))
    return tests
