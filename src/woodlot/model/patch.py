"""A patch as numbered lines, and a reviewer's comments on them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# Changes that alter what "the checks passed" means.
_WEIGHTY = {
    "CI": r"\.github/(workflows|actions)/|\.gitlab-ci|\.circleci/|\.ci/|\.buildkite/|Jenkinsfile|azure-pipelines",
    "test or build settings": (
        r"(.*/)?(conftest\.py|pytest\.ini|tox\.ini|noxfile\.py|setup\.cfg|pyproject\.toml|package\.json|Makefile"
        r"|[Jj]ustfile|Taskfile\.ya?ml|Rakefile|Cargo\.toml|biome\.jsonc?|\.prettier\w+|\.envrc"
        r"|(jest|vitest|playwright)\.config\.\w+|\.mocharc.*|\.pre-commit-config\.yaml|\.gitattributes)$|\.husky/"
    ),
    "woodlot's or agents' settings": r"\.agents/|\.worktreeinclude$|\.(claude|codex|gemini)/(settings|config|hooks)",
}


class Line(NamedTuple):
    kind: str  # "+", "-" or " " for code; "file" or "note" for the rest
    text: str
    path: str
    number: int = 0  # in the new file or, for a removed line, the old one


def patch_lines(patch: str, paths: Sequence[str]) -> list[Line]:
    """`paths` are the changed files in the patch's order, which saves unquoting git's headers."""
    lines, remaining = [], iter(paths)
    path, header, old, new, in_hunk = "", "", 0, 0, False
    for text in patch.split("\n")[:-1]:
        if text.startswith("diff --git "):
            if text != header:  # a change of type is a deletion and an addition under the same header
                lines.append(Line("file", path := next(remaining), path))
            header, in_hunk = text, False
        elif hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            lines.append(Line("note", text, path))
        elif in_hunk and not text.startswith("\\"):
            kind = text[:1] or " "
            lines.append(Line(kind, text[1:], path, old if kind == "-" else new))
            old, new = old + (kind != "+"), new + (kind != "-")
        elif not text.startswith(("index ", "--- ", "+++ ")):
            lines.append(Line("note", text, path))
    return lines


def as_feedback(general: str, comments: Mapping[Line, str]) -> str:
    parts = [general.strip()]
    for line, comment in sorted(comments.items(), key=lambda item: (item[0].path, item[0].number)):
        place = f"{line.path}:{line.number}{' (removed line)' * (line.kind == '-')}\n> {line.text[:200]}"
        parts.append(f"{place if line.number else line.path}\n{comment}")
    return "\n\n".join(filter(None, parts))


def weighty(paths: Sequence[str]) -> dict[str, list[str]]:
    found = {kind: [path for path in paths if re.match(pattern, path)] for kind, pattern in _WEIGHTY.items()}
    return {kind: matching for kind, matching in found.items() if matching}


def named_by(command: str, paths: Sequence[str]) -> list[str]:
    """The paths that a shell command mentions: whole, from a folder that it enters, or as a Python module."""
    words = {word.removeprefix("./") for word in re.split(r"[\s;&|()<>=\"']+", command)} - {"", "."}
    words |= {f"{module.replace('.', '/')}.py" for module in re.findall(r"-m +([\w.]+)", command)}
    folders = ["", *(f"{folder.strip('/')}/" for folder in re.findall(r"\bcd +([\w./-]+)", command))]
    named = {folder.removeprefix("./") + word for folder in folders for word in words}
    return [path for path in paths if path in named]
