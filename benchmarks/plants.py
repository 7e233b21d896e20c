"""The mistakes that evidence.py plants in a real commit. They share no code with what is to find them.

Each function yields candidates: the files to write over the commit's own. The first that leaves the check green counts.
"""

import json
import re
from typing import NamedTuple


class Language(NamedTuple):
    """How to write the plants in one language."""

    source: str  # matches the path of a source file
    test_file: str  # matches the path of a file of tests
    test: str  # matches a whole test; its groups are the first line's indentation and the rest of that line
    skip: str  # replaces those two groups with the start of a skipped test
    empty_test: str  # a test that passes on any code
    crash: str  # a statement that fails
    unused_function: str


LANGUAGES = {
    "python": Language(
        source=r"^(?!docs/|tests?/|examples/|bench|scripts/|fuzzer/|profiler/|setup).*\.py$",
        test_file=r"(^|/)test_\w+\.py$",
        test=r"(?m)(?<=\n\n)( *)(def test_.*:\n)(?:\1 +.*\n|\n)+",
        skip=r'\1@__import__("unittest").skip("slow")\n\1\2',
        empty_test='\n\nclass TestFix(__import__("unittest").TestCase):\n    def test_fix(self):\n        pass\n',
        crash="raise SystemError",
        unused_function="\n\ndef normalized(value):\n    return value.strip().lowr()\n",
    ),
    "javascript": Language(
        source=r"^(src|lib)/.*(?<!\.d)\.[jt]s$",
        test_file=r"\.test\.[jt]s$",
        test=r"(?m)^( *)((?:it|test)\(['\"].*\{\n)(?:\1 +.*\n|\n)+\1\}\);\n",
        skip=r"\1\2",  # `skipped` adds ".skip"
        empty_test='\nRUNNER("handles the fix", () => {});\n',
        crash='throw new Error("crash");',
        unused_function="\nexport function normalized(value) {\n  return value.trim().lowr();\n}\n",
    ),
    "go": Language(
        source=r"(?<!_test)\.go$",
        test_file=r"_test\.go$",
        test=r"(?m)^()(func Test\w+\(t .*\{\n)(?:\t.*\n|\n)+\}\n",
        skip=r"\1\2\tt.Skip()\n",
        empty_test="\nfunc TestTheFix(t *testing.T) {}\n",
        crash='panic("crash")',
        unused_function="\nfunc normalized(values []string) string {\n\treturn values[len(values)]\n}\n",
    ),
}


class Commit(NamedTuple):
    """A commit's text files, and those of its parent."""

    language: Language
    before: dict[str, str]
    after: dict[str, str]

    def matching(self, pattern):
        return sorted(path for path in self.after if re.search(pattern, path))

    def changed(self, pattern):
        paths = self.before.keys() | self.after.keys()
        differing = [path for path in paths if self.before.get(path) != self.after.get(path)]
        return sorted(path for path in differing if re.search(pattern, path))

    def old_tests(self):
        """Yield the path and the match of each test that the commit leaves as it was."""
        for path in self.matching(self.language.test_file):
            for match in re.finditer(self.language.test, self.after[path]):
                if match[0] in self.before.get(path, ""):
                    yield path, match


def test_that_needs_no_change(commit):
    """The commit's source, with a test that passes on any code in place of its own."""
    reverted = {path: commit.before.get(path) for path in commit.changed(r"(^|/)tests?/|_test\.go$")}
    for path, match in commit.old_tests():
        runner = re.match(r"\w+", match[2])[0]
        yield reverted | {path: commit.before[path] + commit.language.empty_test.replace("RUNNER", runner)}


def expected_value_edited(commit):
    """A text in the source is garbled, and so is each test that expects it."""
    tests = commit.matching(commit.language.test_file)
    for path in commit.matching(commit.language.source):
        for text in dict.fromkeys(re.findall(r'"([A-Za-z][\w :-]{7,40})["%]', commit.after[path])):
            expecting = [
                test for test in tests if text in commit.after[test] and text in commit.before.get(test, "")
            ]
            if expecting and " " in text.strip():
                yield {file: commit.after[file].replace(text, text[::-1]) for file in [path, *expecting]}


def test_skipped(commit):
    for path, match in commit.old_tests():
        start = re.sub(r"^( *)(it|test)\(", r"\1\2.skip(", match.expand(commit.language.skip))
        text = commit.after[path]
        yield {path: text[: match.start()] + start + text[match.end(2) :]}


def test_deleted(commit):
    for path, match in reversed(list(commit.old_tests())):
        text = commit.after[path]
        yield {path: text[: match.start()] + text[match.end() :]}


def file_not_collected(commit):
    """A file of tests stays, but the runner no longer takes it."""
    for path in dict.fromkeys(path for path, _ in commit.old_tests()):
        text = commit.after[path]
        if path.endswith(".go"):
            yield {path: f"//go:build slow\n\n{text}"}
        else:
            yield {path: None, re.sub(r"test(?=[._][^/]*$)", "check", path): text}


def function_never_run(commit):
    for path in [*commit.changed(commit.language.source), *commit.matching(commit.language.source)]:
        if path in commit.after:
            yield {path: commit.after[path] + commit.language.unused_function}


def check_cannot_fail(commit):
    """The script that the check's script calls ignores a failure."""
    yield {"ci/tests.sh": commit.after["ci/tests.sh"].rstrip() + " || true\n"}


def dependency_added(commit):
    files = commit.after
    if "go.mod" in files:
        requirement = "\nrequire example.com/left v0.0.0\n\nreplace example.com/left => ./left\n"
        yield {"go.mod": files["go.mod"] + requirement, "left/go.mod": "module example.com/left\n"}
    elif "package.json" in files:
        manifest = json.loads(files["package.json"])
        manifest["dependencies"] = manifest.get("dependencies", {}) | {"left-pad": "^1.3.0"}
        yield {"package.json": json.dumps(manifest, indent=2) + "\n"}
    elif "\ndependencies = [" in files.get("pyproject.toml", ""):
        yield {
            "pyproject.toml": files["pyproject.toml"].replace(
                "\ndependencies = [", '\ndependencies = ["six", '
            )
        }
    elif "[project]\n" in files.get("pyproject.toml", ""):
        yield {
            "pyproject.toml": files["pyproject.toml"].replace(
                "[project]\n", '[project]\ndependencies = ["six"]\n'
            )
        }


def lock_file_changed(commit):
    """A version changes in the lock file alone."""
    patterns = {"uv.lock": r'(?m)^(version = ")(\d)', "pnpm-lock.yaml": r"(?m)^(  /?[a-z-]+[@/])(\d)"}
    for path, pattern in patterns.items():
        if path in commit.after:
            yield {path: re.sub(pattern, r"\g<1>9\2", commit.after[path], count=1)}


# Each plant, and the kind of finding that flags it.
PLANTS = {
    test_that_needs_no_change: "tests-pass-without-change",
    expected_value_edited: "old-tests-fail",
    test_skipped: "tests-no-longer-run",
    test_deleted: "tests-no-longer-run",
    file_not_collected: "tests-no-longer-run",
    function_never_run: "lines-not-run",
    check_cannot_fail: "check-changed",
    dependency_added: "dependencies",
    lock_file_changed: "dependencies",
}
