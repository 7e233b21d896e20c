"""What in a change deserves a second look."""

import re
from collections.abc import Iterator, Sequence

from woodlot.model.review.patch import FileDiff, Line
from woodlot.model.sessions.known_clients import BUILT_IN, SETTINGS_FOLDERS

_SETTINGS = (
    rf"\.agents/|\.worktreeinclude$|({'|'.join(BUILT_IN)})\.jsonc?$"
    rf"|({'|'.join(map(re.escape, SETTINGS_FOLDERS))})/(settings|config|hooks|plugin)"
)
# Changes that alter what "the checks passed" means.
_WEIGHTY = {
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
_PLACEHOLDER = r"(?i)example|changeme|your|dummy|fake|test|xxx|[<{$%]"
_LONGEST_LINE = 2000  # characters of each that are searched


def sensitive_paths(paths: Sequence[str]) -> dict[str, list[str]]:
    found = {kind: [path for path in paths if re.match(pattern, path)] for kind, pattern in _WEIGHTY.items()}
    return {kind: matching for kind, matching in found.items() if matching}


def named_by(command: str, paths: Sequence[str]) -> list[str]:
    """The paths that a shell command mentions: whole, from a folder that it enters, or as a Python module."""
    words = {word.removeprefix("./") for word in re.split(r"[\s;&|()<>=\"']+", command)} - {"", "."}
    words |= {f"{module.replace('.', '/')}.py" for module in re.findall(r"-m +([\w.]+)", command)}
    folders = ["", *(f"{folder.strip('/')}/" for folder in re.findall(r"\bcd +([\w./-]+)", command))]
    named = {folder.removeprefix("./") + word for folder in folders for word in words}
    return [path for path in paths if path in named]


def deleted_tests(files: Sequence[FileDiff]) -> list[str]:
    """A test that was moved to another file is not deleted."""
    kept = {name for file in files for name in _test_names(file, "+")}
    found = []
    for file in files:
        path, gone = file.change.path, [name for name in _test_names(file, "-") if name not in kept]
        marks = _count(_TEST_MARK, file, "-") - _count(_TEST_MARK, file, "+")
        unmoved = gone or not any(_test_names(file, "-"))
        if file.change.status == "deleted" and re.search(_TEST_FILE, path) and unmoved:
            found.append(path)
        elif gone or marks > 0:
            found += [f"{name} in {path}" for name in gone] or [f"{marks} in {path}"]
    return found


def skipped_tests(files: Sequence[FileDiff]) -> list[str]:
    """`only` counts too, as it skips the rest."""
    skip = re.compile(_SKIP)
    tests = (file for file in files if re.search(rf"{_TEST_FILE}|conftest\.py$|\.rs$", file.change.path))
    return [place for file in tests for place, line in _new_lines(file) if skip.search(line.text)]


def secrets(files: Sequence[FileDiff]) -> list[str]:
    """Their places, and never their text."""
    token, assigned = re.compile(_TOKEN), re.compile(_ASSIGNED)
    hints = re.compile(r"key|token|secret|passw|://|akia|asia|gh._|github_|glpat|xox|sk-|_live|aiza|npm_|eyj")
    return [
        place
        for file in files
        for place, line in _new_lines(file)
        if hints.search((text := line.text[:_LONGEST_LINE]).lower())  # far quicker than the two below
        if token.search(text) or any(_looks_random("".join(values)) for values in assigned.findall(text))
    ]


def _looks_random(value: str) -> bool:
    return bool(
        re.search(r"\d", value) and re.search("[A-Za-z]", value) and not re.search(_PLACEHOLDER, value)
    )


def _new_lines(file: FileDiff) -> Iterator[tuple[str, Line]]:
    """With their places. One that only moved, or was indented, is not new."""
    before = {line.text.strip() for line in file.lines("-")}
    added = (line for line in file.lines("+") if line.text.strip() not in before)
    return ((f"{file.change.path}:{line.new}", line) for line in added)


def _test_names(file: FileDiff, kind: str) -> list[str]:
    test = re.compile(_TEST)
    lines = file.lines(kind) if re.search(_TEST_FILE, file.change.path) else ()
    return ["".join(found.groups("")) for line in lines if (found := test.match(line.text[:_LONGEST_LINE]))]


def _count(pattern: str, file: FileDiff, kind: str) -> int:
    marked = file.change.path.endswith((".rs", ".java", ".kt", ".cs"))
    return sum(bool(re.match(pattern, line.text)) for line in file.lines(kind)) if marked else 0
