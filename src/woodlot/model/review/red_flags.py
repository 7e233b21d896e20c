"""Finding what in a change deserves a second look: sensitive files, and secrets."""

import re
from collections.abc import Iterator, Sequence

from woodlot.model.review.patch import FileDiff, Line
from woodlot.model.sessions.known_clients import BUILT_IN, SETTINGS_FOLDERS

_SETTINGS = (
    rf"\.agents/|\.worktreeinclude$|({'|'.join(BUILT_IN)})\.jsonc?$"
    rf"|({'|'.join(map(re.escape, SETTINGS_FOLDERS))})/(settings|config|hooks|plugin)"
)
_SENSITIVE = {
    "CI": r"\.github/(workflows|actions)/|\.gitlab-ci|\.circleci/|\.ci/|\.buildkite/|Jenkinsfile|azure-pipelines",
    "what runs on your machine": r"(.*/)?(\.envrc|\.gitattributes|\.pre-commit-config\.yaml)$|\.husky/",
    "woodlot's or agents' settings": _SETTINGS,
}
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
    """Return the paths that affect CI, hooks or agents' settings, grouped by a description of their kind."""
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


def secrets(files: Sequence[FileDiff]) -> list[str]:
    """Return `PATH:LINE` for each new line that seems to hold a secret. The secret itself is never returned."""
    hint = re.compile(_SECRET_HINT)
    token = re.compile(_TOKEN)
    assignment = re.compile(_ASSIGNED)

    places = []
    for file in files:
        for line in _new_lines(file):
            text = line.text[:_LONGEST_LINE]
            if not hint.search(text.lower()):
                continue
            assigned_values = ("".join(groups) for groups in assignment.findall(text))
            if token.search(text) or any(_looks_random(value) for value in assigned_values):
                places.append(f"{file.change.path}:{line.new}")
    return places


def _looks_random(value: str) -> bool:
    """Whether a value has both digits and letters, and is not a placeholder such as `changeme1`."""
    return bool(
        re.search(r"\d", value) and re.search("[A-Za-z]", value) and not re.search(_PLACEHOLDER, value)
    )


def _new_lines(file: FileDiff) -> Iterator[Line]:
    """Yield the added lines, except those that were only moved or indented."""
    before = {line.text.strip() for line in file.lines("-")}
    return (line for line in file.lines("+") if line.text.strip() not in before)
