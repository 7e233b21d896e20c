"""Finding what in a change deserves a second look: sensitive files, deleted or skipped tests, and secrets."""

import re
from collections.abc import Iterator, Sequence

from woodlot.model.review.patch import FileDiff, Line
from woodlot.model.sessions.known_clients import BUILT_IN, SETTINGS_FOLDERS

_SETTINGS = (
    rf"\.agents/|\.worktreeinclude$|({'|'.join(BUILT_IN)})\.jsonc?$"
    rf"|({'|'.join(map(re.escape, SETTINGS_FOLDERS))})/(settings|config|hooks|plugin)"
)
# Changes that alter what "the checks passed" means.
_SENSITIVE = {
    "CI": r"\.github/(workflows|actions)/|\.gitlab-ci|\.circleci/|\.ci/|\.buildkite/|Jenkinsfile|azure-pipelines",
    "test or build settings": (
        r"(.*/)?(conftest\.py|pytest\.ini|tox\.ini|noxfile\.py|setup\.cfg|pyproject\.toml|package\.json|Makefile"
        r"|[Jj]ustfile|Taskfile\.ya?ml|Rakefile|Cargo\.toml|biome\.jsonc?|\.prettier\w+|\.envrc"
        r"|(jest|vitest|playwright)\.config\.\w+|\.mocharc.*|\.pre-commit-config\.yaml|\.gitattributes)$|\.husky/"
    ),
    "woodlot's or agents' settings": _SETTINGS,
}
_TEST_FILE = r"(^|/)(tests?|__tests__|spec)/|(^|/)(test_[^/]*|tests\.\w+)$|[._](test|spec)\.\w+$|Tests?\.\w+$"
_TEST = (
    r"\s*(?:(?:async +)?def +(test\w*)|func +(Test\w*)|(?:public +)?void +(test\w*)"
    r"|(?:it|test)(?:\.\w+)?[( ] *['\"`](.+?)['\"`] *(?:,|do\b))"
)
_TEST_MARK = r"\s*(#\[(\w+::)?test\b|@Test\b|\[(Fact|Test)\])"  # the test's name is on a later line
_SKIP = (
    r"\bmark\.(skip|xfail)|\bpytest\.(skip|xfail)\(|@(unittest\.)?(skip|expectedFailure)|\bskipTest\("
    r"|\b(it|test|describe|suite)\.(skip|only|todo|fixme)\b|^\s*[xf](it|test|describe)\b[( ] *['\"`]"
    r"|\bt\.Skip(f|Now)?\(|#\[ignore\b|@(Disabled|Ignore)\b|^\s*skip +['\"]"
)
_TOKEN = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_\w{30,}|\bgithub_pat_\w{30,}"
    r"|\bglpat-[\w-]{20,}|\bxox[abprs]-[\w-]{10,}|\bsk-(?=[\w-]*\d)[\w-]{24,}|\b[sr]k_live_\w{16,}|\bAIza[\w-]{35}"
    r"|\bnpm_[A-Za-z0-9]{36}|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"
)
_ASSIGNED = (
    r"(?i:secret|passw(?:or)?d|token|api[_-]?key|access[_-]?key|private[_-]?key)\w{0,20}['\"]? *[:=] *"
    r"(?:['\"]([^'\"\s]{8,})['\"]|([\w/+=-]{16,})\s*$)|://[^\s:/@]+:([^\s/@]{6,})@"
)
# Every match of the two patterns above contains one of these in lower case, and this is far quicker to search for.
_SECRET_HINT = r"key|token|secret|passw|://|akia|asia|gh._|github_|glpat|xox|sk-|_live|aiza|npm_|eyj"
_PLACEHOLDER = r"(?i)example|changeme|your|dummy|fake|test|xxx|[<{$%]"
_LONGEST_LINE = 2000  # only this many characters of a line are searched


def sensitive_paths(paths: Sequence[str]) -> dict[str, list[str]]:
    """Return the paths that affect CI, the tests or agents' settings, grouped by a description of their kind."""
    by_kind = {}
    for kind, pattern in _SENSITIVE.items():
        matching = [path for path in paths if re.match(pattern, path)]
        if matching:
            by_kind[kind] = matching
    return by_kind


def paths_named_by(command: str, paths: Sequence[str]) -> list[str]:
    """Return the paths that a shell command mentions: in full, from a folder that it enters, or as a Python module."""
    words = {word.removeprefix("./") for word in re.split(r"[\s;&|()<>=\"']+", command)} - {"", "."}
    words |= {f"{module.replace('.', '/')}.py" for module in re.findall(r"-m +([\w.]+)", command)}
    folders = ["", *(f"{folder.strip('/')}/" for folder in re.findall(r"\bcd +([\w./-]+)", command))]
    named = {folder.removeprefix("./") + word for folder in folders for word in words}
    return [path for path in paths if path in named]


def deleted_tests(files: Sequence[FileDiff]) -> list[str]:
    """Describe each test or test file that the change deletes. A test that moved to another file does not count."""
    added_names = {name for file in files for name in _test_names(file, "+")}
    descriptions = []
    for file in files:
        path = file.change.path
        removed_names = _test_names(file, "-")
        deleted_names = [name for name in removed_names if name not in added_names]
        deleted_marks = _count_test_marks(file, "-") - _count_test_marks(file, "+")

        is_deleted_test_file = file.change.status == "deleted" and re.search(_TEST_FILE, path) is not None
        all_tests_moved = any(removed_names) and not deleted_names
        if is_deleted_test_file and not all_tests_moved:
            descriptions.append(path)
        elif deleted_names:
            descriptions.extend(f"{name} in {path}" for name in deleted_names)
        elif deleted_marks > 0:
            descriptions.append(f"{deleted_marks} in {path}")
    return descriptions


def skipped_tests(files: Sequence[FileDiff]) -> list[str]:
    """Return `PATH:LINE` for each new line that skips a test. `only` counts too, as it skips all the others."""
    skip = re.compile(_SKIP)
    tests = (file for file in files if re.search(rf"{_TEST_FILE}|conftest\.py$|\.rs$", file.change.path))
    return [place for file in tests for place, line in _new_lines(file) if skip.search(line.text)]


def secrets(files: Sequence[FileDiff]) -> list[str]:
    """Return `PATH:LINE` for each new line that seems to hold a secret. The secret itself is never returned."""
    hint = re.compile(_SECRET_HINT)
    token = re.compile(_TOKEN)
    assignment = re.compile(_ASSIGNED)

    places = []
    for file in files:
        for place, line in _new_lines(file):
            text = line.text[:_LONGEST_LINE]
            if not hint.search(text.lower()):
                continue
            assigned_values = ("".join(groups) for groups in assignment.findall(text))
            if token.search(text) or any(_looks_random(value) for value in assigned_values):
                places.append(place)
    return places


def _looks_random(value: str) -> bool:
    """Whether a value has both digits and letters, and is not a placeholder such as `changeme1`."""
    return bool(
        re.search(r"\d", value) and re.search("[A-Za-z]", value) and not re.search(_PLACEHOLDER, value)
    )


def _new_lines(file: FileDiff) -> Iterator[tuple[str, Line]]:
    """Yield `PATH:LINE` and the line for each added line, except those that were only moved or indented."""
    before = {line.text.strip() for line in file.lines("-")}
    added = (line for line in file.lines("+") if line.text.strip() not in before)
    return ((f"{file.change.path}:{line.new}", line) for line in added)


def _test_names(file: FileDiff, kind: str) -> list[str]:
    """Return the names of the tests that a test file defines on its added ("+") or removed ("-") lines."""
    if not re.search(_TEST_FILE, file.change.path):
        return []
    definition = re.compile(_TEST)
    names = []
    for line in file.lines(kind):
        match = definition.match(line.text[:_LONGEST_LINE])
        if match:
            names.append("".join(match.groups("")))
    return names


def _count_test_marks(file: FileDiff, kind: str) -> int:
    """Count the attributes such as `#[test]` or `@Test` on a file's added ("+") or removed ("-") lines."""
    if not file.change.path.endswith((".rs", ".java", ".kt", ".cs")):
        return 0
    return sum(1 for line in file.lines(kind) if re.match(_TEST_MARK, line.text))
